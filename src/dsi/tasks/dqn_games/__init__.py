"""Seaquest and DoorKey, played by the checkpoints of a DQN run and cut into windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from dsi.agents.dqn.game import Game
from dsi.episodes.record import Episode
from dsi.tasks.base import Evaluation, Task


class DqnGames(Task):
    kind: str = "dqn-games"
    environment: Literal["seaquest", "doorkey"]
    policies: tuple[Path, ...] = ()
    window: int = 200

    def evaluations(self) -> tuple[Evaluation, ...]:
        return ()

    def files(self) -> list[Path]:
        return list(self.policies)

    def origin(self) -> dict[str, str]:
        policies = " ".join(each.name for each in self.policies)
        return {"environment": self.environment, "policies": policies}

    def in_playing_order(self, seeds: Sequence[int]) -> Sequence[int]:
        from dsi.tasks.dqn_games.dataset import turn_of

        return sorted(seeds, key=lambda seed: turn_of(seed, self.policies))

    def play(self, seeds: Sequence[int]) -> Iterator[Iterator[Episode]]:
        from dsi.tasks.dqn_games.dataset import mixed_games, windows

        games = mixed_games(self.game(), self.policies, seeds)
        return (windows(each, self.window) for each in games)

    def game(self) -> Game:
        from dsi.tasks.dqn_games import doorkey, seaquest

        return seaquest.GAME if self.environment == "seaquest" else doorkey.GAME


TASK = DqnGames
