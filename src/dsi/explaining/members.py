"""Trains one detector for each seed and fold."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dsi.detectors.api import load_model
from dsi.detectors.base import Detector, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.ensemble import Ensemble
from dsi.detectors.methods.forecast import Forecast
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.explaining.folds import assign_folds
from dsi.explaining.options import ExplainOptions
from dsi.runtime.sources import source_digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Members:
    folds: Array
    """(seed, episode): the fold that holds the episode out. Each seed has a split of its own."""
    models: list[list[Detector[Any]]]
    """By seed and fold."""
    ensemble: Ensemble

    def strangers_to(self, episode: int) -> list[Detector[Any]]:
        """For each seed, the model that did not train on the episode."""
        return [each[fold] for each, fold in zip(self.models, self.folds[:, episode], strict=True)]


def train_members(
    episodes: EpisodeStore, groups: Array | None, options: ExplainOptions, work: Path
) -> Members:
    """Finished models and a checkpoint stay in `work`, so that an interrupted call goes on."""
    data, rng = DataSummary.of(episodes), np.random.default_rng(options.seed)
    targets = data.targets(episodes.outcomes)
    folds = np.stack(
        [assign_folds(targets, groups, options.folds, rng) for _ in range(options.seeds)]
    )
    count, code = folds.max() + 1, source_digest(Forecast.__module__)
    models: list[list[Detector[Any]]] = [[] for _ in folds]
    for number in range(options.seeds * count):
        repeat, fold = divmod(number, count)
        log.info("training model %d of %d", number + 1, options.seeds * count)
        part, seed = (
            episodes.subset(np.flatnonzero(folds[repeat] != fold)),
            int(rng.integers(2**31)),
        )
        identity = repr([part.digest, options.settings, seed, code]).encode()
        file = work / f"{hashlib.sha256(identity).hexdigest()[:16]}.safetensors"
        if not file.exists():
            resume = Resume(file.with_suffix(".resume"), code)
            Forecast.train_for(data, part, options.settings, seed, resume).save(file)
        models[repeat].append(load_model(file))
    ensemble = Ensemble([model for each in models for model in each], options.seed)
    ensemble.provenance = {"episodes_digest": episodes.digest, **episodes.provenance}
    return Members(folds, models, ensemble)
