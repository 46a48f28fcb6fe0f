"""The `mujoco` section of the configuration."""

from pydantic import Field, PositiveInt

from dsi.detectors.paper.settings import DsiSettings
from dsi.detectors.stable.settings import StableSettings
from dsi.pipeline.peers import ALL_PEERS, Peers
from dsi.pipeline.sizes import SplitSizes
from dsi.settings import Settings
from dsi.tasks.duels.assets import UPSTREAM


class MujocoConfig(Settings):
    source: str = UPSTREAM
    """Where the games' files come from: an address, or a clone of their repository."""
    seeds: PositiveInt | None = None
    """By default, the top-level `seeds`."""
    episodes: SplitSizes
    shard_episodes: PositiveInt
    budgets: tuple[PositiveInt, ...] = Field((30, 10), min_length=1)
    dsi: DsiSettings
    dsi_stable: StableSettings
    peers: Peers = ALL_PEERS
