"""The `gridworld` section of the configuration."""

from pydantic import PositiveInt

from dsi.detectors.paper.settings import DsiSettings
from dsi.detectors.stable.settings import StableSettings
from dsi.pipeline.peers import ALL_PEERS, Peers
from dsi.pipeline.sizes import SplitSizes
from dsi.settings import Settings


class Sweep(Settings):
    """The values that Table 4 tries for each weight."""

    compactness_weight: tuple[float, ...] = (0.001, 0.0025, 0.005, 0.0075, 0.01)
    importance_weight: tuple[float, ...] = (0.5, 0.75, 1.0, 1.25, 1.5)
    reverse_weight: tuple[float, ...] = (1.5, 1.75, 2.0, 2.25, 2.5)


class GridWorldConfig(Settings):
    episodes_s: SplitSizes
    episodes_m: SplitSizes
    dsi: DsiSettings
    dsi_stable: StableSettings
    peers: Peers = ALL_PEERS
    epochs_3dcnn: PositiveInt
    sweep: Sweep = Sweep()
    sweep_seeds: PositiveInt
