"""What an A3C run can be told. The defaults are baby-a3c's."""

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from dsi.settings import Settings


class A3cSettings(Settings):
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
