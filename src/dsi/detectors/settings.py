"""The settings that every learned detector has. The defaults are the paper's."""

from typing import Annotated, Literal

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

    def for_a_peer(self) -> "PeerSettings":
        """What gives a peer the same frames, encoder and training as the recurrent `forecast`."""
        own = self.model_dump(include=set(TrainingSettings.model_fields))
        return PeerSettings(**own, network="small", early_stopping=True)


class OptionalStopping(TrainingSettings):
    early_stopping: bool = False
    """Stop when the predictor's held-out error does, as `forecast` does; `epochs` is the limit."""


class PeerSettings(OptionalStopping):
    network: Literal["paper", "small"] = "paper"
    """`small` is the encoder, LSTM and optimiser of `forecast` and `dsi-causal`."""
