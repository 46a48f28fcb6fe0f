"""The tidy metrics file, with one number a row; the spread of scores; and measures of learning."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.scores import warn_if_collapsed
from dsi.pipeline.statistics import Estimate, over_episodes
from dsi.runtime.files import atomic_output, write_text
from dsi.settings import Settings

Metrics = dict[str, Estimate]
_SOLVED = 0.9  # of an evaluation's games


class RunName(Settings):
    """The columns that say whose number a row holds."""

    experiment: str
    task: str
    method: str
    variant: str
    seed: int


def write_metrics(path: Path, run: RunName, metrics: Metrics) -> None:
    """`low` and `high` bound the 95% interval over this run's test episodes."""
    with atomic_output(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*RunName.model_fields, "metric", *Estimate._fields])
        for metric, estimate in metrics.items():
            writer.writerow([*run.model_dump().values(), metric, *estimate])


def read_metrics(path: Path) -> Metrics:
    with path.open(encoding="utf-8", newline="") as file:
        return {
            row["metric"]: Estimate(*(float(row[field]) for field in Estimate._fields))
            for row in csv.DictReader(file)
        }


def write_curve(path: Path, games: Iterable[tuple[int, float]]) -> None:
    """A row for each game: the training steps made before it ended, and its score."""
    write_text(path, "step,score\n" + "".join(f"{step},{score:g}\n" for step, score in games))


def measure_spread(scores: Sequence[Array]) -> Estimate:
    """The mean standard deviation within an episode; a collapse goes to the log."""
    estimate = over_episodes(np.array([episode.std() for episode in scores]))
    warn_if_collapsed(estimate.value)
    return estimate


def measure_learning(scores: Mapping[int, Sequence[float]]) -> Metrics:
    """From evaluation games by step count. The area is divided by the run's length."""
    steps = sorted(scores)
    games = np.array([scores[step] for step in steps])
    return {
        "random_play": over_episodes(games[0]),
        "final_score": over_episodes(games[-1]),
        "area": over_episodes(np.trapezoid(games, steps, axis=0) / steps[-1]),
    }


def measure_success(scores: Mapping[int, Sequence[float]]) -> Metrics:
    """Where any score above 0 is a success. A run that never gets there counts as its length."""
    solved = [step for step in scores if np.mean(np.array(scores[step]) > 0) >= _SOLVED]
    return {"steps_to_solve": Estimate(min(solved, default=max(scores)) / 1000)}


def measure_lookahead(counts: Sequence[int]) -> Metrics:
    """From the number of targets with n = 1, 2 and so on: the mean n, and each one's percent."""
    shares = np.array(counts) / max(sum(counts), 1)
    return {
        "mean_n": Estimate(float(shares @ np.arange(1, len(shares) + 1))),
        **{f"n{n}": Estimate(100 * float(share)) for n, share in enumerate(shares, 1)},
    }


def at_the_best_epoch(validation: Sequence[Metrics], test: Sequence[Metrics]) -> Metrics:
    """The `test` measures of the epoch with the best F1 on `validation`, and the last F1."""
    best = int(np.argmax([each["f1"].value for each in validation]))
    return test[best] | {"epoch": Estimate(best + 1), "last_f1": test[-1]["f1"]}
