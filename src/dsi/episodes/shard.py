"""A numbered range of a split's episodes, which one job plays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dsi.episodes.collection import collect
from dsi.episodes.record import Episode
from dsi.tasks.replay import Player
from dsi.tasks.seeds import Split, episode_seed


def write_shard(
    path: Path,
    player: Player,
    split: Split,
    seed: int,
    numbers: range,
    origin: Mapping[str, str],
    identity: str,
) -> None:
    def play(left: Sequence[int]) -> Iterator[list[Episode]]:
        episodes = player.episodes((episode_seed(seed, split, number), ()) for number in left)
        for number, episode in zip(left, episodes, strict=True):
            yield [replace(episode, name=f"{split}-{number}")]

    collect(path, numbers, play, {**origin, "split": split, "seed": seed}, identity)
