"""The settings that every learned detector has. The defaults are the paper's."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dsi.settings import Settings

Width = Annotated[float, Field(ge=1 / 16, le=4)]


class TrainingSettings(Settings):
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 64
    max_length: PositiveInt | None = None
    """Training episodes are cut to this. By default, the longest one's length."""
    length_jitter: NonNegativeInt = 0
    """In each epoch an episode's length changes at random by up to this many steps."""
    width: Width = 1.0
    """Scales the number of channels and hidden units."""
    shrink: PositiveInt = 1
    """Frames are first averaged over squares of this side."""
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-4
    mixed_precision: bool = False
    """In training, the encoder computes in bfloat16."""
    compile_encoder: bool = False
    """In training, it runs through `torch.compile`."""

    def shared(self) -> "TrainingSettings":
        """What gives another method the same encoder and the same training."""
        return TrainingSettings(**self.model_dump(include=set(TrainingSettings.model_fields)))
