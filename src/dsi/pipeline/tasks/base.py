"""What every task supplies. The workflow imports tasks, so they import simulators only in use."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

from dsi.episodes.record import Array, Episode
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.pipeline.agents.dqn.game import Game
from dsi.pipeline.agents.replay import WIN, Player
from dsi.settings import Settings

Evaluation = Literal["hits", "strict-f1", "detour-auc", "attack"]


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
