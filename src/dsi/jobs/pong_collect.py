"""One shard of a Pong dataset."""

from dataclasses import replace
from pathlib import Path

from dsi.agents.pong import PongPlayer
from dsi.episodes.writer import write_episodes
from dsi.runtime.progress import progress
from dsi.tasks.pong_rules import Actions
from dsi.tasks.seeds import Split, episode_seed


def main(
    policy: Path, actions: Actions, split: Split, seed: int, start: int, stop: int, output: Path
) -> None:
    """Play the first rallies that are numbered from `start` to before `stop` in their split."""
    numbers = range(start, stop)
    rallies = PongPlayer(policy, actions).rallies(
        (episode_seed(seed, split, n), ()) for n in numbers
    )
    named = (replace(each, name=f"{split}-{n}") for n, each in zip(numbers, rallies, strict=True))
    provenance = {
        "environment": "ALE Pong",
        "policy": policy.name,
        "actions": actions,
        "split": split,
        "seed": seed,
    }
    write_episodes(output, progress(named, "episodes", len(numbers)), provenance)
