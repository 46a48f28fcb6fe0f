"""Pong's datasets, and the detectors and baselines that attack them."""

import math
from itertools import cycle, pairwise
from pathlib import Path
from typing import NamedTuple

from dsi.pipeline.config import Config
from dsi.pipeline.pong.policies import PongPolicies
from dsi.pipeline.runs import Run, fitted_on
from dsi.tasks.seeds import Split

TRAINING_TASKS = {"pong-s": "Pong-S", "pong-m": "Pong-M"}
WINDOW = "fixed-window"
_WINDOW_VARIANT = "steps"


class Shard(NamedTuple):
    policy: Path
    start: int
    stop: int


class PongRuns:
    """A task is a set of episodes: pong-s, pong-m, or an attacked policy's, as pong-other-seed."""

    def __init__(self, config: Config) -> None:
        self.folder, self.config = config.folder, config.pong
        self.seeds = self.config.seeds or config.seeds
        self.policies = PongPolicies(config)
        self.learned = {"dsi": self.config.dsi, "dsi-stable": self.config.dsi_stable}
        others = [role for role in self.policies.by_role if role.startswith("other-")]
        self.attacked = {"pong-s": "main", **{f"pong-{role}": role for role in others}}

    def policy(self, task: str) -> Path:
        return self.policies.file(self.attacked[task])

    def shards(self, task: str, split: Split) -> list[Shard]:
        """Pong-M's policies take its shards in turn, and equally many each."""
        roles = self.policies.in_pong_m if task == "pong-m" else [self.attacked[task]]
        episodes: int = getattr(self.config.episodes, split)
        if split == "test" and task != "pong-s":
            episodes = self.config.attacked_episodes
        each = math.ceil(episodes / len(roles) / self.config.shard_episodes)
        count = min(each * len(roles), episodes)
        edges = pairwise(episodes * index // count for index in range(count + 1))
        return [Shard(self.policies.file(role), *span) for role, span in zip(cycle(roles), edges)]

    def trained(self) -> list[Run]:
        return [
            Run(self.folder, task, method, settings=settings)
            for task in TRAINING_TASKS
            for method, settings in self.learned.items()
        ]

    def attack(self, method: str, budget: int, task: str = "pong-s", source: str = "pong-s") -> Run:
        """The scores of `method`, fitted on `source`, for the episodes of `task`."""
        if method == WINDOW:
            return Run(self.folder, task, method, f"{_WINDOW_VARIANT}{budget}")
        if source == task:
            return Run(self.folder, task, method)
        return Run(self.folder, task, method, fitted_on(source))

    def budgets(self, task: str, variant: str) -> list[int]:
        """Those at which a run's scores are attacked. A window is chosen for only one."""
        if variant.startswith(_WINDOW_VARIANT):
            return [int(variant.removeprefix(_WINDOW_VARIANT))]
        budgets = set(self.config.transfer_budgets)
        if task == "pong-s" and variant != fitted_on("pong-m"):
            budgets.update(self.config.budgets)
        return sorted(budgets)
