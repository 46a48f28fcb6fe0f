"""Pong's datasets, and the detectors and baselines that attack them."""

from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from dsi.pipeline.attacks import WINDOW, window_budget, window_run
from dsi.pipeline.config import Config
from dsi.pipeline.peers import learned_methods
from dsi.pipeline.pong.policies import PongPolicies
from dsi.pipeline.runs import Run, fitted_on
from dsi.pipeline.sizes import shard_spans
from dsi.tasks.seeds import Split

TRAINING_TASKS = {"pong-s": "Pong-S", "pong-m": "Pong-M"}


class Shard(NamedTuple):
    policy: Path
    start: int
    stop: int


class PongRuns:
    """A task is a set of episodes: pong-s, pong-m, or an attacked policy's, as pong-other-seed."""

    def __init__(self, config: Config) -> None:
        self.folder, self.config = config.folder, config.pong
        self.seeds = self.config.seeds or config.seeds
        self._benchmark_budgets = config.benchmark.pong_budgets
        self.policies = PongPolicies(config)
        self.learned = learned_methods(config.forecast, self.config)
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
        edges = shard_spans(episodes, self.config.shard_episodes, len(roles))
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
            return window_run(self.folder, task, budget)
        if source == task:
            return Run(self.folder, task, method)
        return Run(self.folder, task, method, fitted_on(source))

    def budgets(self, task: str, variant: str) -> list[int]:
        """Those at which a run's scores are attacked."""
        budgets = {*self.config.transfer_budgets, max(self._benchmark_budgets)}
        if task == "pong-s" and variant != fitted_on("pong-m"):
            budgets.update(self.config.budgets, self._benchmark_budgets)
        return window_budget(variant) or sorted(budgets)
