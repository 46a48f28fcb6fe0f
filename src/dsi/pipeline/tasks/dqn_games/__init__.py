"""Seaquest, DoorKey and MinAtar, played by the checkpoints of a DQN run and cut into windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from dsi.episodes.record import Episode
from dsi.pipeline.agents.settings import Game
from dsi.pipeline.tasks.base import Evaluation, Task

MinAtarGame = Literal["asterix", "breakout", "freeway", "seaquest", "space_invaders"]
_MINATAR = "minatar-"
_ENVIRONMENTS = "seaquest", "doorkey", "doorkey-6x6", *(_MINATAR + g for g in get_args(MinAtarGame))


class DqnGames(Task):
    kind: str = "dqn-games"
    environment: str = Field(pattern=f"^({'|'.join(_ENVIRONMENTS)})$")
    policies: tuple[Path, ...] = ()
    """With none, the game's scripted expert plays."""
    window: int = 200

    def evaluations(self) -> tuple[Evaluation, ...]:
        return ()

    def files(self) -> list[Path]:
        return list(self.policies)

    def origin(self) -> dict[str, str]:
        policies = " ".join(each.name for each in self.policies)
        return {"environment": self.environment, "policies": policies}

    def in_playing_order(self, seeds: Sequence[int]) -> Sequence[int]:
        from dsi.pipeline.tasks.dqn_games.dataset import turn_of

        return sorted(seeds, key=lambda seed: turn_of(seed, self.policies))

    def play(self, seeds: Sequence[int]) -> Iterator[Iterator[Episode]]:
        from dsi.pipeline.tasks.dqn_games.dataset import demonstrations, mixed_games, windows

        game = self.game()
        games = (
            mixed_games(game, self.policies, seeds)
            if self.policies
            else demonstrations(game, seeds)
        )
        return (windows(each, self.window) for each in games)

    def game(self) -> Game:
        if self.environment.startswith(_MINATAR):
            from dsi.pipeline.tasks.dqn_games.minatar import game_of

            return game_of(self.environment.removeprefix(_MINATAR))
        from dsi.pipeline.tasks.dqn_games import doorkey, seaquest

        games = seaquest.GAME, doorkey.GAME, doorkey.LARGER_GAME
        return next(each for each in games if each.name == self.environment)


TASK = DqnGames
