"""The `benchmark` section of the configuration."""

from typing import Literal, get_args

from pydantic import Field, PositiveInt

from dsi.detectors.paper.settings import DsiSettings
from dsi.detectors.stable.settings import StableSettings
from dsi.pipeline.peers import ALL_PEERS, Peers
from dsi.pipeline.sizes import SplitSizes
from dsi.settings import Settings

Task = Literal[
    "planted-single-vectors",
    "planted-single-video",
    "planted-pair-vectors",
    "planted-pair-video",
    "planted-return-vectors",
    "planted-return-video",
    "planted-rare-vectors",
    "planted-rare-video",
    "gridworld-s",
    "gridworld-matched",
    "pong-s",
    "you-shall-not-pass",
    "kick-and-defend",
]


class BenchmarkConfig(Settings):
    tasks: tuple[Task, ...] = Field(get_args(Task), min_length=1)
    detectors: tuple[str, ...] | None = None
    """Shows only these of the learned methods. The blind baselines always stay."""
    episodes: SplitSizes
    """Of each planted problem, and of GridWorld-matched."""
    dsi: DsiSettings
    dsi_stable: StableSettings
    peers: Peers = ALL_PEERS
    pong_budgets: tuple[PositiveInt, ...] = Field((5, 10), min_length=1)
    mujoco_budget: PositiveInt = 30
    criticality_episodes: PositiveInt = 24
    criticality_stride: PositiveInt = 2
    ablation_tasks: tuple[Task, ...] = (
        "planted-return-video",
        "gridworld-matched",
        "pong-s",
        "kick-and-defend",
    )
    ablation_seeds: PositiveInt = 1
