"""A run is one method, with one set of settings, on one task. Its files follow from its name."""

from dataclasses import dataclass
from pathlib import Path

from dsi.reporting.specs import Row
from dsi.settings import Settings

DEFAULT_VARIANT = "default"
RESCORED = {"no-smoothing": {"smoothing": 0}, "no-lead": {"lead": 0}, "no-ending": {"ending": 0}}
"""Variants that apply the default model with other settings."""
_FITTED_ELSEWHERE = "from-"


def fitted_on(task: str) -> str:
    """The variant that borrows the default model of another task."""
    return _FITTED_ELSEWHERE + task


def model_source(task: str, variant: str) -> dict[str, str]:
    """The task and variant of the model that gives a run its scores."""
    if variant.startswith(_FITTED_ELSEWHERE):
        return {"task": variant.removeprefix(_FITTED_ELSEWHERE), "variant": DEFAULT_VARIANT}
    return {"task": task, "variant": DEFAULT_VARIANT if variant in RESCORED else variant}


@dataclass(frozen=True)
class Run:
    folder: Path
    task: str
    method: str
    variant: str = DEFAULT_VARIANT
    settings: Settings | None = None
    """Only learned methods have any."""

    def episodes(self, split: str, seed: int = 0) -> Path:
        return self.folder / "episodes" / self.task / f"seed{seed}" / f"{split}.h5"

    def scores(self, split: str, seed: int = 0) -> Path:
        return self._file("scores", seed, split)

    def metrics(self, evaluation: str, seed: int) -> Path:
        return self._file("metrics", seed, evaluation)

    def row(
        self,
        labels: tuple[str, ...],
        evaluations: tuple[str, ...],
        seeds: int,
        paper: dict[str, float] | None = None,
        suffix: str = "",
    ) -> Row:
        files = tuple(self.metrics(name, seed) for name in evaluations for seed in range(seeds))
        return Row(labels=labels, files=files, paper=paper or {}, suffix=suffix)

    def _file(self, kind: str, seed: int, name: str) -> Path:
        run = Path(self.task, f"seed{seed}", self.method, self.variant)
        return self.folder / kind / run / f"{name}.csv"
