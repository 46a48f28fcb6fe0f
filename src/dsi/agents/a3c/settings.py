"""What an A3C run can be told. The defaults are baby-a3c's."""

from pydantic import Field, PositiveFloat, PositiveInt

from dsi.settings import Settings


class A3cSettings(Settings):
    channels: PositiveInt = 32
    workers: PositiveInt = 20
    envs_per_worker: PositiveInt = 1
    rollout_steps: PositiveInt = 20
    learning_rate: PositiveFloat = 1e-4
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(1.0, ge=0, le=1)
    entropy_weight: float = Field(0.01, ge=0)
    value_weight: PositiveFloat = 0.5
    max_gradient_norm: PositiveFloat = 40.0
