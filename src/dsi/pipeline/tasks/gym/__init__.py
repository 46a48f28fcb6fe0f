"""Any Gymnasium environment, with the user's policy or one that DQN learns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, NonNegativeInt

from dsi.episodes.record import Episode
from dsi.pipeline.agents.settings import Game
from dsi.pipeline.tasks.base import Evaluation, Task
from dsi.runtime.named import is_named

if TYPE_CHECKING:
    from dsi.pipeline.tasks.gym.player import GymPlayer

DQN = "dqn"
"""As a policy, one that the workflow trains."""


class GymTask(Task):
    """docs/extending.md explains each field."""

    kind: str = "gym"
    env: str
    env_arguments: dict[str, Any] = Field(default_factory=dict)
    policy: str
    weights: tuple[Path, ...] = ()
    outcome: str | None = None
    win: str = "success"
    causes: str | None = None
    tolerance: NonNegativeInt = 1
    frame_size: int = Field(96, ge=8)

    replays_checked: ClassVar[int | None] = None

    def evaluations(self) -> tuple[Evaluation, ...]:
        return ("hits", "attack") if self.causes else ("attack",)

    def files(self) -> list[Path]:
        return list(self.weights)

    def named_code(self) -> list[str]:
        named = [self.env] * is_named(self.env) + [self.policy] * (self.policy != DQN)
        return [*named, *filter(None, (self.outcome, self.causes))]

    def origin(self) -> dict[str, str]:
        return {"environment": self.env, "policy": self.policy}

    def play(self, seeds: Sequence[int]) -> Iterator[list[Episode]]:
        player = self.player()
        return ([player.with_truth(each)] for each in player.episodes((s, ()) for s in seeds))

    def player(self) -> "GymPlayer":
        from dsi.pipeline.tasks.gym.player import GymPlayer

        return GymPlayer(self)

    def has_discrete_actions(self) -> bool:
        from gymnasium.spaces import Discrete

        from dsi.pipeline.tasks.gym.environment import make_env

        env = make_env(self.env, self.env_arguments)
        env.close()
        return isinstance(env.action_space, Discrete)

    def without_policy(self) -> Self:
        kept = self.model_dump(include={"kind", "env", "env_arguments", "frame_size"})
        return type(self)(**kept, policy=DQN)

    def game(self) -> Game:
        from dsi.pipeline.tasks.gym.dqn import game_of

        return game_of(self)

    def winning_outcome(self) -> str:
        return self.win

    def steps_allowed(self) -> int:
        return self.tolerance


TASK = GymTask
