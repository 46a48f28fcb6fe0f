"""The scores file: all that evaluation knows of a detector."""

import csv
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array, Outcome
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.runtime.files import Kind, atomic_output, require_file

log = logging.getLogger(__name__)

COLLAPSE_SPREAD = 0.02
SCORES_FILE = Kind.starting(
    "table of scores", r'episode,step,score(,(prediction|frame|time|p\([^,]*\)|"p\(.*?\)"))*\r?\n'
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


@dataclass(frozen=True, eq=False)
class StepScores:
    """One episode's scores. A higher score marks a more critical step.

    Example:
        >>> scores = dsi.fit([np.eye(3)], "first-steps").score(np.zeros((8, 3)))
        >>> scores.score.shape, scores.prediction
        ((8,), None)
    """

    score: Array
    prediction: Array | None = None
    """From detectors that forecast: the expected return, or the last of the `chances`."""
    chances: Mapping[Outcome, Array] = field(default_factory=dict)
    """From those too: each class's probability at each step, in the classes' sorted order."""

    def columns(self) -> dict[str, Array]:
        predicted = {} if self.prediction is None else {"prediction": self.prediction}
        chances = {f"p({name})": values for name, values in self.chances.items()}
        return {"score": self.score, **predicted, **chances}


def mean_scores(each: Sequence[StepScores]) -> StepScores:
    predictions = [one.prediction for one in each if one.prediction is not None]
    return StepScores(
        np.mean([one.score for one in each], axis=0),
        np.mean(predictions, axis=0) if predictions else None,
        {name: np.mean([one.chances[name] for one in each], axis=0) for name in each[0].chances},
    )


def spread(scores: Iterable[Array]) -> float:
    """The mean standard deviation within an episode. Below COLLAPSE_SPREAD nothing stands out."""
    return float(np.mean([episode.std() for episode in scores]))


def warn_if_collapsed(mean_spread: float) -> None:
    if mean_spread < COLLAPSE_SPREAD:
        log.warning(
            "warning: the scores have collapsed: their spread within an episode is %.4f"
            " (under %s), so they single out no step",
            mean_spread,
            COLLAPSE_SPREAD,
        )


def write_scores(
    path: Path,
    episodes: Iterable[tuple[str, StepScores]],
    more_columns: Callable[[int], Mapping[str, Array]] = lambda position: {},
) -> float:
    """Write (episode name, scores) pairs as they come, and return their mean spread."""
    spreads: list[float] = []
    with (
        atomic_output(path, SCORES_FILE) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        for name, scores in episodes:
            columns = {**scores.columns(), **more_columns(len(spreads))}
            if not spreads:
                writer.writerow(["episode", "step", *columns])
            cell = as_cell(name)
            for step, values in enumerate(zip(*columns.values(), strict=True)):
                writer.writerow([cell, step, *values])
            spreads.append(spread([scores.score]))
    return float(np.mean(spreads))


def read_scores(path: Path, episodes: EpisodeStore) -> list[Array]:
    """The scores of each of `episodes`, in their order, from a file that a job wrote."""
    require_file(path)
    by_name: dict[str, list[float]] = {}
    with path.open(encoding="utf-8", newline="") as file:
        try:
            for row in csv.DictReader(file):
                steps = by_name.setdefault(row["episode"], [])
                if int(row["step"]) != len(steps):
                    raise ValueError
                steps.append(float(row["score"]))
        except (KeyError, TypeError, ValueError):
            raise DsiError(f"{path}: expected rows of episode,step,score in step order") from None
    scores = [np.array(by_name.get(as_cell(name), [])) for name in episodes.names]
    for name, values, length in zip(episodes.names, scores, episodes.lengths, strict=True):
        if len(values) != length or not np.isfinite(values).all():
            raise DsiError(f"{path}: episode {name!r} of {episodes.path} needs {length} scores")
    return scores


def as_cell(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
