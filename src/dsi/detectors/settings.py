"""The methods' settings. They lie apart from the networks, so that checking them needs no torch."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dsi.settings import Settings

Width = Annotated[float, Field(ge=1 / 16, le=4)]


class TrainingSettings(Settings):
    """What every learned detector has. The defaults are the paper's."""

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
        """What gives a peer the same frames, encoder and training as `dsi-causal`."""
        own = self.model_dump(include=set(TrainingSettings.model_fields))
        return PeerSettings(**own, network="small", early_stopping=True)


class OptionalStopping(TrainingSettings):
    early_stopping: bool = False
    """Stop when the predictor's held-out error stops falling; `epochs` is the limit."""


class PeerSettings(OptionalStopping):
    network: Literal["paper", "small"] = "paper"
    """`small` is the encoder, LSTM and optimiser of `dsi-causal`."""


class DsiSettings(OptionalStopping):
    """The defaults are the paper's."""

    network: Literal["cnn-lstm", "3dcnn"] = "cnn-lstm"
    importance_weight: NonNegativeFloat = 1.0
    compactness_weight: NonNegativeFloat = 5e-3
    reverse_weight: NonNegativeFloat = 2.0
    orthogonal_weight: NonNegativeFloat = 0.0
    l1: Literal["matrix", "episode"] = "matrix"
    reverse_loss: Literal["outcome", "squared", "zero"] = "outcome"
    """For classes: cross-entropy to the uniform guess, or the squared distance from it.

    For returns: the distance from the mean or, with `zero`, from a return of 0.
    """


class CausalSettings(TrainingSettings):
    """Of `dsi-causal`. The defaults were chosen on validation episodes."""

    for_scoring = ("lead",)
    for_the_mask: ClassVar[tuple[str, ...]] = (
        *("importance_weight", "compactness_weight", "reverse_weight"),
        *("budget", "smooth_mask", "ending", "lead"),
    )
    """They play no part in the predictor's training."""

    epochs: PositiveInt = 100
    """At most. The predictor stops early."""
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05

    importance_weight: NonNegativeFloat = 1.0
    compactness_weight: NonNegativeFloat = 10.0
    reverse_weight: NonNegativeFloat = 0.75

    # Each of these is one change from the paper's method, and can be turned off.
    mask_changes: bool = True
    """The mask hides the change of the features since the step before, not the features."""
    random_masks: bool = True
    """The predictor also trains under random masks."""
    budget: float | None = Field(default=0.1, gt=0, lt=1)
    """The share of an episode that a sampled mask is drawn toward. None is the paper's L1 norm."""
    smooth_mask: bool = True
    """The mask's logits are averaged over budget² of the episode on either side."""
    every_step: bool = True
    """The predictor is judged at every step, not only at the last."""
    ending: float = Field(default=0.3, ge=0, le=1)
    """Over this last share of an episode, a step's weight in the detector's loss falls to 0."""
    lead: float = Field(default=0.5, ge=0, le=10)
    """A score averages the mask from its step on, fading by e in this share of the mask's size."""
