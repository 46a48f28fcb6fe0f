"""The first rallies of one Pong policy."""

from pathlib import Path
from typing import TYPE_CHECKING

from dsi.pipeline.tasks.base import Task
from dsi.pipeline.tasks.pong.rules import Actions

if TYPE_CHECKING:
    from dsi.pipeline.tasks.pong.player import PongPlayer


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
