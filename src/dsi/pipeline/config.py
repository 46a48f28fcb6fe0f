"""The workflow's configuration: a preset, with the user's keys laid over it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, PositiveInt

from dsi.detectors.paper.settings import DsiSettings
from dsi.detectors.stable.settings import StableSettings
from dsi.errors import DsiError
from dsi.settings import Settings
from dsi.tasks.seeds import MAX_EPISODES_PER_SPLIT


class SplitSizes(Settings):
    train: int = Field(ge=2, le=MAX_EPISODES_PER_SPLIT)
    validation: int = Field(ge=4, le=MAX_EPISODES_PER_SPLIT)
    test: int = Field(ge=2, le=MAX_EPISODES_PER_SPLIT)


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
    epochs_3dcnn: PositiveInt
    sweep: Sweep = Sweep()
    sweep_seeds: PositiveInt


class JobSize(Settings):
    """What a training job asks of the scheduler."""

    threads: PositiveInt
    mem_mb: PositiveInt
    runtime: PositiveInt
    """Minutes."""


class Config(Settings):
    preset: str
    results: Path
    summary: str
    seeds: PositiveInt
    training_job: JobSize
    gridworld: GridWorldConfig

    @property
    def folder(self) -> Path:
        return self.results / self.preset


def load_config(chosen: Mapping[str, Any], presets: Path) -> Config:
    files = {path.stem: path for path in sorted(presets.glob("*.yaml"))}
    name = str(chosen.get("preset"))
    if name not in files:
        raise DsiError(f"config: preset: unknown preset {name!r}; allowed: {', '.join(files)}")
    return Config.parse(_overlay(yaml.safe_load(files[name].read_bytes()), chosen), "config")


def _overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), Mapping) and isinstance(value, Mapping | None):
            # A heading whose keys are all commented out reads as None.
            value = _overlay(base[key], value or {})
        merged[key] = value
    return merged
