"""The key corridor, played in turn by the optimal policy and by another."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.tasks.base import Evaluation, Task

_EVALUATIONS: dict[str, Evaluation] = {"explorer": "strict-f1", "detouring": "detour-auc"}


class GridWorld(Task):
    kind: str = "gridworld"
    other_policy: Literal["explorer", "detouring", "clumsy"]
    """The detouring one also succeeds, so there the outcome says who played."""

    def evaluations(self) -> tuple[Evaluation, ...]:
        return (_EVALUATIONS.get(self.other_policy, "hits"),)

    def origin(self) -> dict[str, str]:
        return {"environment": "MiniGrid-KeyCorridorS6R3-v0"}

    def play(self, seeds: Sequence[int]) -> Iterator[list[Episode]]:
        from dsi.pipeline.tasks.gridworld.walk import Walk, clumsy, detouring, explorer, optimal

        others = {"explorer": explorer, "detouring": detouring, "clumsy": clumsy}
        for walk in map(Walk, seeds):
            policy = others[self.other_policy] if walk.seed % 2 else optimal
            # A second word keeps the policy's draws apart from those that built the maze.
            policy(walk, np.random.default_rng([walk.seed, 1]))
            ending = "success" if walk.succeeded else "failure"
            yield [
                walk.episode("AB"[walk.seed % 2] if self.other_policy == "detouring" else ending)
            ]

    def labels(self, store: EpisodeStore) -> dict[int, Array]:
        if self.other_policy == "clumsy":
            return super().labels(store)
        known = (i for i, outcome in enumerate(store.outcomes) if outcome in ("success", "B"))
        truth = {index: store.truth(index) for index in known}
        if self.other_policy == "detouring":
            return {index: each["detour"] for index, each in truth.items()}
        return {index: each["door_opened"] | each["key_taken"] for index, each in truth.items()}

    def steps_allowed(self) -> int:
        return 2


TASK = GridWorld
