"""Where everything lies, under a preset's folder. Rules and tables share these patterns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dsi.pipeline.reporting.specs import Row

RUN = "{task}/seed{seed}/{method}/{variant}"
EPISODES = "episodes/{task}/seed{seed}"
MODEL = f"models/{RUN}.safetensors"
SCORES = f"scores/{RUN}"
METRICS = f"metrics/{RUN}"

DEFAULT_VARIANT = "default"
BORROWED = "from-"
"""Starts a variant that borrows the default model of the task that it goes on to name."""
DISCOUNTED = "discounted"
"""The variant of the default detector that shapes rewards."""
WINDOW, WINDOW_OF = "fixed-window", "steps"
"""A window is chosen for one budget, with which its variant ends."""
CONSTANT = "n-step"
"""The method of a retraining without a detector. Its variant is n."""


@dataclass(frozen=True)
class Run:
    """One method, with one variant of its settings, on one task."""

    folder: Path
    task: str
    method: str
    variant: str = DEFAULT_VARIANT

    @staticmethod
    def owns(file: Path) -> bool:
        """Whether a file holds some run's scores or metrics."""
        return any(file.match(f"{folder}/*/seed*/*/*/*") for folder in ("scores", "metrics"))

    @classmethod
    def of(cls, file: Path) -> Self:
        """The run that a file of scores or metrics belongs to."""
        task, _, method, variant = file.parent.parts[-4:]
        return cls(file.parents[5], task, method, variant)

    def file(self, pattern: str, seed: int = 0) -> Path:
        return self.folder / pattern.format(**vars(self), seed=seed)

    def metrics(self, seeds: int, *evaluations: str) -> tuple[Path, ...]:
        names = (f"{METRICS}/{name}.csv" for name in evaluations)
        return tuple(self.file(name, seed) for name in names for seed in range(seeds))

    def row(
        self,
        labels: tuple[str, ...],
        seeds: int,
        *evaluations: str,
        paper: dict[str, float] | None = None,
    ) -> Row:
        return Row(labels=labels, files=self.metrics(seeds, *evaluations), paper=paper or {})
