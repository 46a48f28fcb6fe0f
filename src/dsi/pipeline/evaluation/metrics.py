"""The tidy metrics file: one number a row."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.scores import warn_if_collapsed
from dsi.pipeline.statistics import Estimate, over_episodes
from dsi.runtime.files import atomic_output
from dsi.settings import Settings


class RunName(Settings):
    """The columns that say whose number a row holds."""

    experiment: str
    task: str
    method: str
    variant: str
    seed: int


def write_metrics(path: Path, run: RunName, metrics: Mapping[str, Estimate]) -> None:
    """`low` and `high` bound the 95% interval over this run's test episodes."""
    with atomic_output(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*RunName.model_fields, "metric", *Estimate._fields])
        for metric, estimate in metrics.items():
            writer.writerow([*run.model_dump().values(), metric, *estimate])


def read_metrics(path: Path) -> dict[str, Estimate]:
    with path.open(encoding="utf-8", newline="") as file:
        return {
            row["metric"]: Estimate(*(float(row[field]) for field in Estimate._fields))
            for row in csv.DictReader(file)
        }


def measure_spread(scores: Sequence[Array]) -> Estimate:
    """The mean standard deviation within an episode; a collapse goes to the log."""
    estimate = over_episodes(np.array([episode.std() for episode in scores]))
    warn_if_collapsed(estimate.value)
    return estimate
