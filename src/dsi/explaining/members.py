"""Trains one detector for each seed and fold."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dsi.detectors.api import detector_class, load_model
from dsi.detectors.base import Detector, Ensemble, Resume
from dsi.detectors.data import DataSummary
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.runtime.sources import named_digest, package_digest
from dsi.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Members:
    folds: Array
    """(seed, episode): the fold that holds the episode out. Each seed has a split of its own."""
    models: list[list[Detector[Any]]]
    """By seed and fold."""
    ensemble: Ensemble

    def out_of_fold(self, episode: int) -> list[Detector[Any]]:
        """For each seed, the model that did not train on the episode."""
        return [each[fold] for each, fold in zip(self.models, self.folds[:, episode], strict=True)]


def train_members(
    method: str,
    settings: Settings,
    data: DataSummary,
    episodes: EpisodeStore,
    folds: Array,
    seed: int,
    work: Path,
) -> Members:
    """Each seed's finished models stay in `work`, so that an interrupted call goes on."""
    kind = detector_class(method)
    code = package_digest() + (named_digest(method) if ":" in method else "")
    models: list[list[Detector[Any]]] = []
    seeds = np.random.default_rng(seed).integers(2**31, size=len(folds)).tolist()
    for split, own_seed in zip(folds, seeds, strict=True):
        log.info("training %s: seed %d of %d", method, len(models) + 1, len(folds))
        identity = repr([episodes.digest, split.tolist(), settings, own_seed, code]).encode()
        file = work / f"{hashlib.sha256(identity).hexdigest()[:16]}.safetensors"
        if not file.exists():
            resume = Resume(file.with_suffix(".resume"), code)
            fitted = kind.cross_fit(data, episodes, split, settings, own_seed, resume)
            Ensemble(fitted, own_seed).save(file)
        loaded = load_model(file)
        assert isinstance(loaded, Ensemble)
        models.append(loaded.members)
    ensemble = Ensemble([model for each in models for model in each], seed)
    ensemble.provenance = {"episodes_digest": episodes.digest, **episodes.provenance}
    return Members(folds, models, ensemble)
