"""The datasets GridWorld-S and GridWorld-M."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from dsi.agents.gridworld import detouring, explorer, optimal
from dsi.episodes.record import Episode
from dsi.episodes.writer import write_episodes
from dsi.runtime.progress import progress
from dsi.tasks.gridworld import ENVIRONMENT, Walk
from dsi.tasks.seeds import Split, episode_seed

Task = Literal["gridworld-s", "gridworld-m"]


def play(task: Task, split: Split, seed: int, count: int) -> Iterator[Episode]:
    """Episodes of the optimal policy and of the task's other policy, in turn."""
    policies = optimal, explorer if task == "gridworld-s" else detouring
    for index in range(count):
        walk = Walk(episode_seed(seed, split, index))
        # A second word keeps the policy's draws apart from those that built the maze.
        policies[index % 2](walk, np.random.default_rng([walk.seed, 1]))
        if task == "gridworld-s":
            outcome = "success" if walk.succeeded else "failure"
        else:
            outcome = "AB"[index % 2]
        yield walk.episode(outcome, f"{split}-{index}")


def main(task: Task, split: Split, seed: int, count: int, output: Path) -> None:
    """Collect one split of a GridWorld dataset."""
    provenance = {"environment": ENVIRONMENT, "task": task, "split": split, "seed": seed}
    write_episodes(output, progress(play(task, split, seed, count), "episodes", count), provenance)
