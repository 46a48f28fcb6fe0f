"""The paper's method at its best epoch, chosen with the truth of validation episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dsi.detectors.data import DataSummary
from dsi.detectors.methods.dsi import Dsi
from dsi.detectors.settings import DsiSettings
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation import f1
from dsi.pipeline.evaluation.metrics import measure_spread
from dsi.pipeline.statistics import Estimate
from dsi.pipeline.tasks.base import Task

Measures = dict[str, Estimate]

_TOLERANCE = 2


def f1_by_epoch(
    task: Task, splits: list[EpisodeStore], settings: DsiSettings, seed: int
) -> tuple[list[float], Measures]:
    """The published F1 on the test episodes after each epoch, and the best epoch's measures.

    `splits` are the training, validation and test episodes.
    """
    train, *measured = splits
    history: list[list[Measures]] = []

    class Watched(Dsi):
        def after_epoch(self) -> None:
            history.append([_measures(task, self.score, each) for each in measured])

    Watched.train_for(DataSummary.of(train), train, settings, seed, None)
    on_validation, on_test = ([each["f1"].value for each in x] for x in zip(*history, strict=True))
    best = int(np.argmax(on_validation))
    chosen = history[best][1] | {"epoch": Estimate(best + 1)}
    return on_test, chosen | {"last_f1": history[-1][1]["f1"]}


def _measures(task: Task, score: Callable[[Any], Any], episodes: EpisodeStore) -> Measures:
    known = list(task.labels(episodes))
    scores = [score(episodes.observations(index)).score for index in known]
    labels = [f1.published_labels(episodes.truth(index)) for index in known]
    return {"f1": f1.published_f1(scores, labels, _TOLERANCE), "spread": measure_spread(scores)}
