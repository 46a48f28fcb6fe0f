"""What a DQN run can be told. The defaults are those of the paper's code."""

from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from dsi.settings import Settings

HORIZON = 5
"""The furthest that an adaptive target looks ahead."""
STRETCH = 100
"""The steps that a detector scores at once."""
TRUTH, SHAPING = "truth", "shaping"
"""The methods of retrainings that the simulator's own events steer, and that a potential shapes."""


class DqnSettings(Settings):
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
