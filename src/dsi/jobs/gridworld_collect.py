"""The datasets GridWorld-S, GridWorld-M and GridWorld-matched."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from dsi.agents.gridworld import clumsy, detouring, explorer, optimal
from dsi.episodes.collection import collect
from dsi.episodes.record import Episode
from dsi.tasks.gridworld import ENVIRONMENT, Walk
from dsi.tasks.seeds import Split, episode_seed

Task = Literal["gridworld-s", "gridworld-m", "gridworld-matched"]

_SECOND_POLICY = {"gridworld-s": explorer, "gridworld-m": detouring, "gridworld-matched": clumsy}


def play(task: Task, split: Split, seed: int, numbers: Iterable[int]) -> Iterator[Episode]:
    """Episodes of the optimal policy and of the task's other policy, in turn."""
    policies = optimal, _SECOND_POLICY[task]
    for index in numbers:
        walk = Walk(episode_seed(seed, split, index))
        # A second word keeps the policy's draws apart from those that built the maze.
        policies[index % 2](walk, np.random.default_rng([walk.seed, 1]))
        if task == "gridworld-m":
            outcome = "AB"[index % 2]
        else:
            outcome = "success" if walk.succeeded else "failure"
        yield walk.episode(outcome, f"{split}-{index}")


def main(task: Task, split: Split, seed: int, count: int, output: Path, code: str = "") -> None:
    """Collect one split of a GridWorld dataset."""
    provenance = {"environment": ENVIRONMENT, "task": task, "split": split, "seed": seed}
    collect(
        output,
        range(count),
        lambda left: ([each] for each in play(task, split, seed, left)),
        provenance,
        code,
    )
