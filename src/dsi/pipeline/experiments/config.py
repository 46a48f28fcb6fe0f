"""The workflow's configuration: the base, a preset laid over it, and the user's keys over both."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import Field, PositiveInt

from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.settings import CausalSettings
from dsi.errors import DsiError
from dsi.pipeline.experiments import sections
from dsi.settings import Settings

OwnDetector = Literal["dsi", "dsi-causal", "forecast"]
_EXPERIMENTS = (
    *("gridworld", "pong", "seaquest", "doorkey", "minigrid", "minatar"),
    *("mujoco", "benchmark", "task_defaults"),
)


class Config(Settings):
    preset: str
    results: Path
    title: str = ""
    """What the tables and the report call a configuration of your own."""
    summary: str
    seeds: PositiveInt
    training_job: sections.JobSize
    cpu_job: sections.JobSize
    slurm: sections.SlurmConfig
    conda_environment: Literal["cpu", "cuda"] = "cpu"
    forecast: ForecastSettings = ForecastSettings()
    """One configuration for every task."""
    dsi_causal: CausalSettings = CausalSettings()
    detectors: tuple[OwnDetector, ...] = Field(default=get_args(OwnDetector), min_length=1)
    """Those of our own that the tables and figures show."""
    gridworld: sections.GridWorldConfig
    pong: sections.PongConfig
    seaquest: sections.RetrainingConfig | None
    doorkey: sections.RetrainingConfig | None
    minigrid: sections.RetrainingConfig | None
    minatar: sections.MinAtarConfig | None
    mujoco: sections.MujocoConfig
    benchmark: sections.BenchmarkConfig
    task_defaults: dict[str, Any]
    tasks: dict[sections.Name, dict[str, Any]]
    datasets: dict[sections.Name, sections.Dataset]
    dataset_job: sections.JobSize
    reference: tuple[str, ...] = ()
    """The targets that `reference` publishes. By default, those of `all`."""

    _changed: bool = False

    @property
    def label(self) -> str:
        """The preset as the tables name it, so that other sizes never pass for its own."""
        return self.title or self.preset + " (changed)" * self._changed

    def shows(self, method: str) -> bool:
        return method in self.detectors or method not in get_args(OwnDetector)

    def learned(self, section: sections.Detectors) -> dict[str, Settings]:
        return section.learned(self.forecast, self.dsi_causal)

    @property
    def folder(self) -> Path:
        return self.results / self.preset


def load_config(chosen: Mapping[str, Any], presets: Path) -> Config:
    _refuse_dsi_stable(chosen, [])
    files = {path.stem: path for path in sorted(presets.glob("*.yaml"))}
    base = yaml.safe_load(files.pop("base").read_bytes())
    name = str(chosen.get("preset"))
    if name not in files:
        raise DsiError(f"config: preset: unknown preset {name!r}; allowed: {', '.join(files)}")
    differences = yaml.safe_load(files[name].read_bytes())
    preset = overlay(base, differences) | {k: v for k, v in differences.items() if v is None}
    config = Config.parse(overlay(preset, chosen), "config")
    plain = Config.parse(preset | {"preset": name, "results": config.results}, name)
    entries_kept = all(config.tasks.get(key) == entry for key, entry in plain.tasks.items())
    config._changed = _deciding(config) != _deciding(plain) or not entries_kept
    return config


def _refuse_dsi_stable(value: Any, keys: list[str]) -> None:
    if value == "dsi-stable" or keys[-1:] == ["dsi_stable"]:
        raise DsiError(
            f"config: {'.'.join(keys)}: dsi-stable is no longer trained; remove it, and use"
            " dsi-causal"
        )
    if isinstance(value, Mapping):
        for key, each in value.items():
            _refuse_dsi_stable(each, [*keys, str(key)])
    elif isinstance(value, list):
        for each in value:
            _refuse_dsi_stable(each, keys)


def require_known(key: str, chosen: Iterable[str], allowed: Iterable[str]) -> None:
    if unknown := set(chosen) - set(allowed):
        cause = f"there is no {min(unknown)!r}; allowed: {', '.join(allowed)}"
        raise DsiError(f"config: {key}: {cause}")


def _deciding(config: Config) -> dict[str, Any]:
    """The settings that results depend on."""
    ignored = {name: {"source", "a3c_job", "dqn_job"} for name in _EXPERIMENTS}
    return config.model_dump(
        include={"seeds", "forecast", "dsi_causal", *_EXPERIMENTS}, exclude=ignored
    )


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), Mapping) and isinstance(value, Mapping | None):
            # A heading whose keys are all commented out reads as None.
            value = overlay(base[key], value or {})
        merged[key] = value
    return merged
