"""A game as DQN plays it, with the shape of its network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dsi.episodes.record import Array

if TYPE_CHECKING:
    import gymnasium as gym


@dataclass(frozen=True)
class Game:
    name: str
    make: Callable[[bool], "gym.Env[Array, int]"]
    """Told whether it is for training."""
    stack: int
    """An observation is this many frames or, if 1, one frame in colour or a vector."""
    frame: Callable[[Array], Array]
    """What a detector sees of an observation."""
    convolutions: tuple[tuple[int, int, int], ...]
    """Channels, kernel and stride."""
    hidden: int
    depth: int = 1
    """The number of hidden layers."""
    pixel_mean: int = 0
    pixel_scale: int = 255
    side_by_side: int = 4
    """How many games a player runs at once. An emulator is slow to start."""
    expert: Callable[[Any], int] | None = None
    """The best action in an unwrapped environment, where a script can find it."""
    is_critical: Callable[[Any], bool] | None = None
    """Whether an unwrapped environment's last step truly mattered, where that is known."""
