"""The `seaquest` and `doorkey` sections of the configuration."""

from typing import Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from dsi.agents.dqn.settings import DqnSettings
from dsi.detectors.paper.settings import DsiSettings
from dsi.detectors.stable.settings import StableSettings
from dsi.pipeline.resources import JobSize
from dsi.settings import Settings
from dsi.tasks.seeds import MAX_EPISODES_PER_SPLIT

Lookahead = Literal[
    "1-step",
    "3-step",
    "5-step",
    "random",
    "frame-difference",
    "dsi",
    "dsi-no-orthogonal",
    "dsi-stable",
    "forecast",
]


class GameCounts(Settings):
    train: int = Field(ge=2, le=MAX_EPISODES_PER_SPLIT)
    test: int = Field(ge=2, le=MAX_EPISODES_PER_SPLIT)


class RetrainingConfig(Settings):
    seeds: PositiveInt | None = None
    """By default, the top-level `seeds`."""
    detector_seeds: PositiveInt | None = None
    """Datasets with their detectors, which the retrainings take in turn. By default, `seeds`."""
    dqn: DqnSettings
    dqn_job: JobSize
    source_steps: PositiveInt
    """Of the run whose checkpoints play the dataset."""
    games: GameCounts
    shard_games: PositiveInt
    window: int = Field(200, ge=2)
    dsi: DsiSettings
    orthogonal_weight: PositiveFloat = 5e-4
    dsi_stable: StableSettings
    steps: PositiveInt
    """Of each retraining."""
    lookaheads: tuple[Lookahead, ...] = Field(get_args(Lookahead), min_length=1)

    @model_validator(mode="after")
    def _keep_one_orthogonal_weight(self) -> Self:
        if self.dsi.orthogonal_weight:
            raise ValueError(
                "set orthogonal_weight beside dsi, which is fitted with and without it"
            )
        return self
