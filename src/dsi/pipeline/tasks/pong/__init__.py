"""The first rallies of one Pong policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dsi.pipeline.tasks.base import Task

if TYPE_CHECKING:
    from dsi.pipeline.tasks.pong.player import PongPlayer

Actions = Literal["greedy", "sampled"]


class PongRallies(Task):
    kind: str = "pong"
    policy: Path
    actions: Actions

    def files(self) -> list[Path]:
        return [self.policy]

    def origin(self) -> dict[str, str]:
        return {"environment": "ALE Pong", "policy": self.policy.name, "actions": self.actions}

    def player(self) -> "PongPlayer":
        from dsi.pipeline.tasks.pong.player import PongPlayer

        return PongPlayer(self.policy, self.actions)


TASK = PongRallies
