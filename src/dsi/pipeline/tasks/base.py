"""What every task supplies, and how one is found by the name of its kind.

The workflow imports tasks, so they import simulators only in use.
"""

import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator

from dsi.episodes.record import Array, Episode
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.pipeline.agents.replay import WIN, Player
from dsi.pipeline.agents.settings import Game
from dsi.runtime.named import load_named
from dsi.settings import Settings

Evaluation = Literal["hits", "strict-f1", "detour-auc", "attack"]

_FOLDER = str(Path(__file__).parent)


class Task(Settings):
    """Its fields are all that decides its episodes. It supplies `player`, or else `play`."""

    kind: str
    """Its module in `dsi.pipeline.tasks`, or `module:name`."""

    replays_checked: ClassVar[int | None] = 2
    """How many episodes must replay exactly before an attack. None is all."""

    def evaluations(self) -> tuple[Evaluation, ...]:
        """The measures that apply. The leaderboard shows the first."""
        return ("attack",)

    def files(self) -> list[Path]:
        """What it reads, such as a policy's weights."""
        return []

    def named_code(self) -> list[str]:
        """Each `module:name` that it loads, so that an edit there reruns its jobs."""
        return []

    def origin(self) -> dict[str, str]:
        """What its episode files say of it."""
        return {}

    def in_playing_order(self, seeds: Sequence[int]) -> Sequence[int]:
        return seeds

    def play(self, seeds: Sequence[int]) -> Iterable[Iterable[Episode]]:
        """The episodes of each seed's game, which must follow from the seed alone."""
        return ([each] for each in self.player().episodes((seed, ()) for seed in seeds))

    def player(self) -> Player:
        """Plays and replays episodes, with or without an attack."""
        raise DsiError(f"a task of the kind {self.kind} cannot replay its episodes")

    def has_discrete_actions(self) -> bool:
        """Whether it has a `game`."""
        return False

    def without_policy(self) -> Self:
        """With only the fields that `game` depends on."""
        return self

    def game(self) -> Game:
        raise DsiError(f"DQN cannot play a task of the kind {self.kind}")

    def winning_outcome(self) -> str:
        return WIN

    def labels(self, store: EpisodeStore) -> dict[int, Array]:
        """The steps that truly mattered, by the index of each episode for which they are known."""
        causes = {index: store.truth(index)["cause"] for index in range(len(store))}
        if not (found := {index: cause for index, cause in causes.items() if cause.any()}):
            raise DsiError(f"{store.path}: no episode has a known cause; collect more episodes")
        return found

    def steps_allowed(self) -> int:
        """How far from a cause a top step may lie."""
        return 1


def task_class(kind: str) -> type[Task]:
    """`kind` is a module of this folder, or a class of another package as `module:name`."""
    modules = {each.name.replace("_", "-") for each in pkgutil.iter_modules([_FOLDER])}
    if ":" not in kind and kind not in (kinds := sorted(modules - {"base", "field"})):
        raise DsiError(f"unknown kind {kind!r}; allowed: {', '.join(kinds)}, or module:name")
    found = load_named(kind if ":" in kind else f"dsi.pipeline.tasks.{kind.replace('-', '_')}:TASK")
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise DsiError(f"{kind}: is no subclass of dsi.extending.Task")
    return found


def _as_task(values: Any) -> Any:
    return task_class(values["kind"])(**values) if isinstance(values, Mapping) else values


AnyTask = Annotated[Task, BeforeValidator(_as_task)]
"""For a job's argument, which arrives as plain values."""
