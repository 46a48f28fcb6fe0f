"""Tasks whose policy fails by its own mistake, long before the failure shows."""

from collections.abc import Iterator, Sequence
from typing import Literal

from dsi.episodes.record import Episode
from dsi.pipeline.tasks.base import Evaluation, Task
from dsi.pipeline.tasks.mistakes.world import World, play
from dsi.runtime.named import load_named


class Mistakes(Task):
    kind: str = "mistakes"
    world: Literal["stack", "keys", "sokoban", "courier", "ladle", "lanes"]

    def evaluations(self) -> tuple[Evaluation, ...]:
        return ("hits",)

    def named_code(self) -> list[str]:
        return [f"{__name__}.{self.world}:{self.world.title()}"]

    def origin(self) -> dict[str, str]:
        return {"task": self.world}

    def play(self, seeds: Sequence[int]) -> Iterator[list[Episode]]:
        return ([play(self._world(), seed)] for seed in seeds)

    def steps_allowed(self) -> int:
        return self._world().tolerance

    def _world(self) -> type[World]:
        found: type[World] = load_named(self.named_code()[0])
        return found


TASK = Mistakes
