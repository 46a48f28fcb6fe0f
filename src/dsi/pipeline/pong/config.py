"""The `pong` section of the configuration."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveInt,
    Tag,
    field_validator,
    model_validator,
)

from dsi.agents.a3c.settings import A3cSettings
from dsi.detectors.paper.settings import DsiSettings
from dsi.detectors.stable.settings import StableSettings
from dsi.pipeline.peers import ALL_PEERS, Peers
from dsi.pipeline.resources import JobSize
from dsi.pipeline.sizes import SplitSizes
from dsi.settings import Settings
from dsi.tasks.pong_rules import Actions


class Trained(Settings):
    """A policy that the workflow trains. Those that differ only in `steps` share one run."""

    seed: NonNegativeInt
    steps: PositiveInt
    channels: PositiveInt = 32


Policy = Annotated[
    Annotated[Trained, Tag("trained")] | Annotated[Path, Tag("file")],
    Discriminator(lambda value: "trained" if isinstance(value, Mapping | Trained) else "file"),
]


class Policies(Settings):
    """Each is a file (ours, or baby-a3c's .tar) or a training. None leaves its rows out."""

    main: Policy
    """Plays Pong-S, and its share of Pong-M."""
    pong_m: tuple[Policy, ...] = Field(min_length=1)
    """Play the rest of Pong-M."""
    other_seed: Policy | None
    other_steps: Policy | None
    other_architecture: Policy | None
    demonstration: Policy | None = None
    """Only played and plotted."""

    @model_validator(mode="after")
    def _keep_attacked_policies_unseen(self) -> Self:
        seen = [_identity(policy) for policy in (self.main, *self.pong_m)]
        for key in ("other_seed", "other_steps", "other_architecture"):
            if _identity(getattr(self, key)) in seen:
                raise ValueError(
                    f"{key} also plays training episodes, so it would test no transfer"
                )
        return self


def _identity(policy: Trained | Path | None) -> Trained | Path | None:
    return policy.resolve() if isinstance(policy, Path) else policy


class PongConfig(Settings):
    seeds: PositiveInt | None = None
    """By default, the top-level `seeds`."""
    policies: Policies
    a3c: A3cSettings
    a3c_job: JobSize
    actions: Actions
    games: PositiveInt
    """Whole games that measure each policy."""
    episodes: SplitSizes
    shard_episodes: PositiveInt
    attacked_episodes: PositiveInt
    budgets: tuple[PositiveInt, ...] = Field((5, 10, 30), min_length=1)
    transfer_budgets: tuple[PositiveInt, ...] = Field((10, 30), min_length=1)
    attack_offset: NonNegativeInt = 0
    """How many steps before a scored frame its attacked action lies. The authors' is 2."""
    dsi: DsiSettings
    dsi_stable: StableSettings
    peers: Peers = ALL_PEERS

    @field_validator("a3c", mode="before")
    @classmethod
    def _leave_channels_to_the_policies(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and "channels" in values:
            raise ValueError("set channels for each policy, under pong.policies")
        return values

    @model_validator(mode="after")
    def _attack_only_test_episodes(self) -> Self:
        if self.attacked_episodes > self.episodes.test:
            raise ValueError(
                f"attacked_episodes must be at most episodes.test ({self.episodes.test})"
            )
        return self
