"""A numbered range of a split's episodes, which one job plays."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dsi.episodes.writer import write_episodes
from dsi.runtime.progress import progress
from dsi.tasks.replay import Player
from dsi.tasks.seeds import Split, episode_seed


def write_shard(
    path: Path, player: Player, split: Split, seed: int, numbers: range, origin: Mapping[str, str]
) -> None:
    episodes = player.episodes((episode_seed(seed, split, n), ()) for n in numbers)
    named = (replace(each, name=f"{split}-{n}") for n, each in zip(numbers, episodes, strict=True))
    provenance = {**origin, "split": split, "seed": seed}
    write_episodes(path, progress(named, "episodes", len(numbers)), provenance)
