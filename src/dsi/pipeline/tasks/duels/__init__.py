"""The two MuJoCo games, played by their published policies."""

from pathlib import Path
from typing import TYPE_CHECKING

from dsi.pipeline.tasks.base import Task
from dsi.pipeline.tasks.duels.assets import ASSETS

if TYPE_CHECKING:
    from dsi.pipeline.tasks.duels.games import DuelPlayer


class Duels(Task):
    kind: str = "duels"
    environment: str
    assets: Path

    def files(self) -> list[Path]:
        return [self.assets / name for name in ASSETS]

    def origin(self) -> dict[str, str]:
        return {"environment": self.environment}

    def player(self) -> "DuelPlayer":
        from dsi.pipeline.tasks.duels.games import DuelPlayer

        return DuelPlayer(self.assets, self.environment)


TASK = Duels
