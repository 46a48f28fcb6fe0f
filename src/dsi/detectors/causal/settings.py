"""The settings of `dsi-causal`. The defaults were chosen on validation episodes."""

from typing import ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dsi.detectors.settings import TrainingSettings


class CausalSettings(TrainingSettings):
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
