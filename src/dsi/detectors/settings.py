"""The settings of the training loop, which every learned detector extends."""

from pydantic import NonNegativeInt, PositiveInt

from dsi.settings import Settings


class TrainingSettings(Settings):
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 64
    max_length: PositiveInt | None = None
    """Training episodes are cut to this. By default, the longest one's length."""
    length_jitter: NonNegativeInt = 0
    """In each epoch an episode's length changes at random by up to this many steps."""
