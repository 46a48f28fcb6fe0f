"""What A3C and DQN can be told, and a game as DQN plays it. None of it needs torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from dsi.episodes.record import Array
from dsi.settings import Settings

if TYPE_CHECKING:
    import gymnasium as gym

HORIZON = 5
"""The furthest that an adaptive target looks ahead."""
STRETCH = 100
"""The steps that a detector scores at once."""
TRUTH, SHAPING = "truth", "shaping"
"""The methods of retrainings that the simulator's own events steer, and that a potential shapes."""


class A3cSettings(Settings):
    """The defaults are baby-a3c's."""

    channels: PositiveInt = 32
    workers: PositiveInt = 20
    envs_per_worker: PositiveInt = 1
    rollout_steps: PositiveInt = 20
    learning_rate: PositiveFloat = 1e-4
    warm_up: NonNegativeInt = 0
    """The steps over which the rate rises from 0. A high rate at once can freeze the GRU."""
    anneal: tuple[NonNegativeInt, PositiveInt] | None = None
    """The steps between which the learning rate falls, linearly, to a twentieth."""
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(1.0, ge=0, le=1)
    entropy_weight: float = Field(0.01, ge=0)
    value_weight: PositiveFloat = 0.5
    max_gradient_norm: PositiveFloat = 40.0

    def rate_after(self, updates: float) -> float:
        steps = updates * self.envs_per_worker * self.rollout_steps
        rising = steps / self.warm_up if steps < self.warm_up else 1
        falling = float(np.interp(steps, sorted(self.anneal), (1, 0.05))) if self.anneal else 1
        return self.learning_rate * rising * falling


class DqnSettings(Settings):
    """The defaults are those of the paper's code, but for the evaluations and the `envs`."""

    width: float = Field(1.0, ge=1 / 16, le=4)
    """Scales the network's channels and hidden units."""
    envs: PositiveInt = 10
    learning_rate: PositiveFloat = 1e-4
    batch_size: PositiveInt = 32
    buffer_size: PositiveInt = 100_000
    learning_starts: NonNegativeInt = 320
    updates_per_step: PositiveFloat = 0.1
    target_every: PositiveInt = 500
    """Updates between copies to the target network."""
    discount: float = Field(0.99, gt=0, le=1)
    exploration_share: float = Field(0.1, gt=0, le=1)
    """The share of a run over which epsilon falls from 1 to `final_epsilon`."""
    final_epsilon: float = Field(0.05, ge=0, le=1)
    evaluations: PositiveInt = 20
    evaluation_games: PositiveInt = 10
    evaluation_epsilon: float = Field(0.05, ge=0, le=1)

    @model_validator(mode="after")
    def _hold_a_stretch_for_each_env(self) -> Self:
        if self.buffer_size < self.envs * STRETCH:
            raise ValueError(f"buffer_size must be at least {STRETCH} for each of the envs")
        return self

    def epsilon(self, step: int, steps: int) -> float:
        return float(np.interp(step, (0, self.exploration_share * steps), (1, self.final_epsilon)))

    def evaluation_steps(self, steps: int) -> list[int]:
        """Evenly spaced, and the last at the run's end."""
        counts = range(1, self.evaluations + 1)
        return sorted({steps * count // self.evaluations for count in counts} - {0})


@dataclass(frozen=True)
class Game:
    """A game as DQN plays it, with the shape of its network."""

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
    playing_epsilon: float = 0.05
    """In most of a dataset's games."""
    side_by_side: int = 4
    """How many games a player runs at once. An emulator is slow to start."""
    expert: Callable[[Any], int] | None = None
    """The best action in an unwrapped environment, where a script can find it."""
    is_critical: Callable[[Any], bool] | None = None
    """Whether an unwrapped environment's last step truly mattered, where that is known."""
