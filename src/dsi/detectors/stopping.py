"""Training that ends by itself, when held-out episodes stop gaining from it."""

import logging
import math
from abc import abstractmethod
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dsi.detectors.batches import Batch, read_batch, spans
from dsi.detectors.data import minority_count
from dsi.detectors.learned import LearnedDetector, TrainingT
from dsi.detectors.paper.losses import outcome_errors
from dsi.detectors.settings import OptionalStopping
from dsi.detectors.training import Supervisor
from dsi.episodes.store import EpisodeStore

log = logging.getLogger(__name__)

_ONE_HELD_OUT_IN = 6
_MOST_HELD_OUT = 200
_AVERAGING = 0.95
_UPDATES_BETWEEN_CHECKS = 50
_GAIN = 0.01  # a smaller share of the error is noise
_LEAST_GAIN = 0.001  # an error near 0 would shrink by that share for ever
# As (updates, epochs), whichever is less. A weak signal shows only after a flat start.
_SHORTEST_RUN = 400, 30
_PATIENCE = 150, 10
_RARE_SHARE, _MOST_STRETCH = 0.15, 3  # below this share, the flat start is longer in proportion


class SelfStopping(LearnedDetector[TrainingT]):
    """`epochs` is only a limit. A subclass also supplies `held_out_errors`."""

    def supervisor(self, episodes: EpisodeStore) -> Supervisor:
        return _HeldOut(self, episodes)

    @abstractmethod
    def held_out_errors(self, batch: Batch) -> Tensor:
        """One for each episode."""


class Predicting(LearnedDetector[TrainingT]):
    """It has a network that predicts the outcome, and stops early if its settings say so."""

    @abstractmethod
    def predict(self, batch: Batch) -> Tensor:
        """(episode, output): class logits, or a standardised return."""

    def supervisor(self, episodes: EpisodeStore) -> Supervisor:
        stops = isinstance(self.settings, OptionalStopping) and self.settings.early_stopping
        return _HeldOut(self, episodes) if stops else Supervisor()

    def held_out_errors(self, batch: Batch) -> Tensor:
        return outcome_errors(self.predict(batch), batch.targets)


class _HeldOut(Supervisor):
    """Averages the weights as they are trained, and keeps the average that erred least."""

    def __init__(
        self, detector: SelfStopping[Any] | Predicting[Any], episodes: EpisodeStore
    ) -> None:
        self.detector, self.episodes = detector, episodes
        self.targets = detector.data.targets(episodes.outcomes)
        # Evenly through the sorted outcomes, so that rare ones are held out in their share.
        shuffled = np.random.default_rng(detector.seed).permutation(len(episodes))
        ordered = shuffled[np.argsort(self.targets[shuffled], kind="stable")]
        spacing = max(min(_ONE_HELD_OUT_IN, len(ordered)), len(ordered) // _MOST_HELD_OUT)
        self.held_out = np.sort(ordered[spacing // 2 :: spacing])
        self.per_epoch = math.ceil((len(episodes) - len(self.held_out)) / detector.batch_size)
        rarity = _RARE_SHARE * len(episodes) / max(minority_count(episodes.outcomes), 1)
        shortest, self.patience = (
            min(n, e * self.per_epoch) for n, e in (_SHORTEST_RUN, _PATIENCE)
        )
        self.shortest = min(max(rarity, 1), _MOST_STRETCH) * shortest
        self.average = AveragedModel(detector, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGING)).eval()
        self.best = deepcopy(detector.state_dict())
        self.least_error, self.last_gain = math.inf, (math.inf, 0)

    @property
    def updates(self) -> int:
        return int(self.average.n_averaged)

    def should_stop(self) -> bool:
        self.average.update_parameters(self.detector)
        if self.updates % min(_UPDATES_BETWEEN_CHECKS, self.per_epoch):
            return False
        self._check()
        return self.updates >= max(self.shortest, self.last_gain[1] + self.patience)

    def finish(self) -> None:
        if self.updates % min(_UPDATES_BETWEEN_CHECKS, self.per_epoch):
            self._check()
        self.detector.load_state_dict(self.best)
        log.info("stopped after %d updates; held-out error %.3f", self.updates, self.least_error)

    def state_dict(self) -> dict[str, Any]:
        kept = self.best, self.least_error, self.last_gain
        return {"average": self.average.state_dict(), "kept": kept}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.average.load_state_dict(state["average"])
        self.best, self.least_error, self.last_gain = state["kept"]

    @torch.no_grad()
    def _check(self) -> None:
        averaged = self.average.module
        assert isinstance(averaged, SelfStopping | Predicting)
        rows = spans(self.episodes.lengths.clip(max=averaged.max_length), averaged.clip)
        rows = rows[np.isin(rows[:, 0], self.held_out)]
        batches = (
            read_batch(self.episodes, part, self.targets, averaged.steps, averaged.device)
            for part in np.array_split(rows, math.ceil(len(rows) / averaged.batch_size))
        )
        error = float(torch.cat([averaged.held_out_errors(batch) for batch in batches]).mean())
        if error < self.least_error:
            self.best, self.least_error = deepcopy(averaged.state_dict()), error
        if error < min((1 - _GAIN) * self.last_gain[0], self.last_gain[0] - _LEAST_GAIN):
            self.last_gain = error, self.updates
