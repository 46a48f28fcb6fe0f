"""Training that ends by itself, when held-out episodes stop gaining from it."""

import logging
import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Generic, TypeVar, cast

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dsi.episodes.record import Array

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

ModelT = TypeVar("ModelT", bound=nn.Module)


def held_out_among(targets: Array, seed: int) -> Array:
    """Evenly through the sorted outcomes, so that rare ones are held out in their share."""
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    ordered = shuffled[np.argsort(targets[shuffled], kind="stable")]
    spacing = max(min(_ONE_HELD_OUT_IN, len(ordered)), len(ordered) // _MOST_HELD_OUT)
    return np.sort(ordered[spacing // 2 :: spacing])


class EarlyStopping(Generic[ModelT]):
    """Averages the weights as they are trained, and keeps the average that erred least.

    Args:
        model: What is trained.
        error_of: The held-out error of a copy of it.
        per_epoch: The updates in an epoch.
        rare_share: The share of the episodes that lack the commonest outcome.
    """

    def __init__(
        self, model: ModelT, error_of: Callable[[ModelT], float], per_epoch: int, rare_share: float
    ) -> None:
        self.model, self.error_of, self.per_epoch = model, error_of, per_epoch
        shortest, self.patience = (min(n, e * per_epoch) for n, e in (_SHORTEST_RUN, _PATIENCE))
        self.shortest = min(max(_RARE_SHARE / rare_share, 1), _MOST_STRETCH) * shortest
        self.average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGING)).eval()
        self.best = deepcopy(model.state_dict())
        self.least_error, self.last_gain = math.inf, (math.inf, 0)

    @property
    def updates(self) -> int:
        return int(self.average.n_averaged)

    def should_stop(self) -> bool:
        """Asked once after each update."""
        self.average.update_parameters(self.model)
        if self.updates % min(_UPDATES_BETWEEN_CHECKS, self.per_epoch):
            return False
        self._check()
        return self.updates >= max(self.shortest, self.last_gain[1] + self.patience)

    def finish(self) -> None:
        """Leave the model with its best weights."""
        if self.updates % min(_UPDATES_BETWEEN_CHECKS, self.per_epoch):
            self._check()
        self.model.load_state_dict(self.best)
        log.info("stopped after %d updates; held-out error %.3f", self.updates, self.least_error)

    def state_dict(self) -> dict[str, Any]:
        kept = self.best, self.least_error, self.last_gain
        return {"average": self.average.state_dict(), "kept": kept}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.average.load_state_dict(state["average"])
        self.best, self.least_error, self.last_gain = state["kept"]

    @torch.no_grad()
    def _check(self) -> None:
        averaged = cast(ModelT, self.average.module)
        error = self.error_of(averaged)
        if error < self.least_error:
            self.best, self.least_error = deepcopy(averaged.state_dict()), error
        if error < min((1 - _GAIN) * self.last_gain[0], self.last_gain[0] - _LEAST_GAIN):
            self.last_gain = error, self.updates
