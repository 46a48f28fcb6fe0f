"""The games that DQN plays, each with the shape of its network."""

from collections.abc import Callable
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from dsi.agents.dqn.settings import GameName
from dsi.episodes.record import Array
from dsi.tasks.doorkey import DoorKey
from dsi.tasks.minigrid_view import TILE_PIXELS
from dsi.tasks.seaquest import FRAME_STACK, make_seaquest, scoreless_frame


@dataclass(frozen=True)
class Game:
    make: Callable[[bool], gym.Env[Array, int]]
    """Told whether it is for training."""
    stack: int
    """An observation is this many grey frames or, if 1, one frame in colour."""
    frame: Callable[[Array], Array]
    """What a detector sees of an observation."""
    convolutions: tuple[tuple[int, int, int], ...]
    """Channels, kernel and stride."""
    hidden: int
    pixel_mean: int = 0
    pixel_scale: int = 255


GAMES: dict[GameName, Game] = {
    "seaquest": Game(
        make_seaquest,
        FRAME_STACK,
        scoreless_frame,
        convolutions=((32, 8, 4), (64, 4, 2), (64, 3, 1)),
        hidden=512,
    ),
    "doorkey": Game(
        lambda _: DoorKey(),
        stack=1,
        frame=np.array,
        convolutions=((16, TILE_PIXELS, TILE_PIXELS),),
        hidden=128,
        # Views differ in a few dim pixels, which a network is slow to notice unless standardised.
        pixel_mean=90,
        pixel_scale=50,
    ),
}
