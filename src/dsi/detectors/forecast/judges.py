"""Small networks that each forecast the outcome from some of one step's inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.forecast.senses import (
    CHANGE,
    DRIFT,
    GAP,
    MOVE,
    TIME,
    VALUE,
    Senses,
    inputs_in_pieces,
)
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stored import Stored
from dsi.detectors.forecast.turns import log_odds, running_mean
from dsi.detectors.networks.encoders import scaled
from dsi.detectors.optimiser import minimise
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.runtime.progress import progress

_MOST_STEPS, _MOST_VALUES = 80_000, 2**25
_HIDDEN, _ROUNDS, _ROWS_AT_ONCE = 32, 3, 2048
_MEAN_MAGNITUDE = 0.6
_MOST_EVENTFUL = 10  # times the mean change


class View(NamedTuple):
    """What a judge reads, and from which steps it learns most."""

    kinds: tuple[int, ...]
    updates: int
    eventfulness: float
    """Steps at which much changes are drawn more often, lest a brief cue be missed."""
    bootstraps: bool


STATE = View((VALUE, CHANGE, MOVE, GAP, TIME), 400, 0.5, True)
"""How things stand. Only this lasts into the next steps, so only it learns from their forecasts."""
COURSE = View((CHANGE, DRIFT, MOVE, TIME), 400, 0.5, False)
"""How they have moved. It cannot learn an episode's own levels by heart."""
EVENT = View((CHANGE,), 250, 1, False)
"""What has just happened."""


@dataclass(frozen=True)
class Sample:
    """Some steps of every episode, in their order, so that memory does not grow with the data."""

    inputs: list[Array]
    """By family, (row, input)."""
    episode: Array
    step: Array

    @classmethod
    def draw(
        cls, senses: Senses, episodes: EpisodeStore, longest: int, rng: np.random.Generator
    ) -> Self:
        kinds, lengths = (
            [each.kinds for each in senses.families],
            episodes.lengths.clip(max=longest),
        )
        share = min(_MOST_STEPS, _MOST_VALUES / sum(map(len, kinds))) / lengths.sum()
        rows, steps = [], []
        for index in progress(range(len(episodes)), "reading"):
            start = 0
            for inputs in inputs_in_pieces(senses, episodes.streams(index, 0, longest)):
                weights = sum(eventfulness(x, own) for x, own in zip(inputs, kinds, strict=True))
                order = np.argsort(rng.exponential(size=len(inputs[0])) / weights)
                kept = np.sort(order[: math.ceil(share * len(order))])
                rows.append([each[kept].astype(np.float16) for each in inputs])
                steps.append(np.column_stack([0 * kept + index, start + kept]))
                start += len(order)
        return cls([np.concatenate(each) for each in zip(*rows, strict=True)], *np.vstack(steps).T)

    def by_episode(self, rows: Array) -> list[Array]:
        return np.split(rows, np.flatnonzero(np.diff(self.episode)) + 1)


def eventfulness(inputs: Array, kinds: Array) -> Array:
    changes = np.linalg.norm(np.sinh(inputs[:, kinds == CHANGE], dtype=np.float32), axis=1)
    weights: Array = np.minimum(changes / (changes.mean() or 1), _MOST_EVENTFUL) ** 2 + 0.1
    return weights.astype(float)


class Judge(Stored):
    """Its evidence is how far it moves the log-odds of each output from the base rate."""

    columns: Array
    first: Array
    second: Array
    last: Array
    """The three layers. The last row of each is its bias."""

    def evidence(self, inputs: Array) -> Array:
        """From (step, input) to (step, output)."""
        layers = [torch.from_numpy(each)[None] for each in (self.first, self.second, self.last)]
        return _forward(torch.from_numpy(inputs[None, :, self.columns]).float(), layers)[0].numpy()


def train_judges(
    judges: Sequence[Judge],
    view: View,
    kinds: Array,
    inputs: Array,
    sample: Sample,
    targets: Array,
    trains: Array,
    settings: ForecastSettings,
    rng: np.random.Generator,
) -> None:
    """One for each fold, each as if alone, but in one pass: calling torch costs more than a step.

    Args:
        judges: One for each fold.
        view: What they read.
        kinds: Of each input.
        inputs: Those of the `sample`, for one family.
        sample: The steps to learn from.
        targets: (episode, output), between 0 and 1.
        trains: (fold, episode): which episodes each judge may see.
        settings: The model's.
        rng: Draws the batches.
    """
    columns = np.flatnonzero(np.isin(kinds, view.kinds))
    rows, outcomes = torch.from_numpy(inputs.take(columns, 1)), targets[sample.episode]
    weights = trains[:, sample.episode] * eventfulness(inputs, kinds) ** view.eventfulness
    weights /= weights.sum(1, keepdims=True)
    size = settings.batch_size
    updates = settings.updates(view.updates, len(rows), size)
    draws = np.stack([rng.choice(len(rows), (updates, size), p=each) for each in weights], 1)
    batches, folds = torch.from_numpy(draws), torch.arange(len(judges))[:, None]
    base = torch.tensor(log_odds(weights @ outcomes), dtype=torch.float32)[:, None]
    wanted = torch.tensor(outcomes, dtype=torch.float32).repeat(len(judges), 1, 1)
    hidden = scaled(_HIDDEN, settings.width)
    shapes = (2 * len(columns), hidden), (hidden, hidden), (hidden, targets.shape[1])
    layers = [_new_layer(len(judges), *shape) for shape in shapes]
    span = settings.bootstrap * view.bootstraps * len(rows) / len(targets)

    def loss(update: int) -> Tensor:
        if span and update and update % math.ceil(updates / _ROUNDS) == 0:
            forecasts = (base + _evidence_of_all(rows, layers)).sigmoid()
            wanted.copy_(_later_forecasts(forecasts, sample, targets, span))
        drawn = functional.embedding(batches[update], rows).float()
        logits, aims = base + _forward(drawn, layers), wanted[folds, batches[update]]
        # A group lasso, which drops the inputs that tell nothing.
        lasso: Tensor = layers[0][:, :-1].norm(dim=2).sum(1).mean()
        return functional.binary_cross_entropy_with_logits(logits, aims) + settings.sparsity * lasso

    minimise(loss, layers, updates, settings.learning_rate, settings.weight_decay)
    for fold, judge in enumerate(judges):
        judge.columns = columns
        judge.first, judge.second, judge.last = (x[fold].detach().numpy() for x in layers)


@torch.no_grad()
def _evidence_of_all(rows: Tensor, layers: Sequence[Tensor]) -> Tensor:
    """It fills one tensor, since small results between large temporaries fragment the heap."""
    folds, _, outputs = layers[-1].shape
    evidence = torch.empty(folds, len(rows), outputs)
    for part, some in zip(evidence.split(_ROWS_AT_ONCE, 1), rows.split(_ROWS_AT_ONCE), strict=True):
        part.copy_(_forward(some.float().expand(folds, -1, -1), layers))
    return evidence


def _later_forecasts(forecasts: Tensor, sample: Sample, targets: Array, span: float) -> Tensor:
    """The λ-return (Sutton, 1988), which is less noisy than the outcome in which it ends."""
    returns = []
    for own, outcome in zip(
        sample.by_episode(forecasts.numpy().swapaxes(0, 1)), targets, strict=True
    ):
        later = np.concatenate([np.broadcast_to(outcome, own[:1].shape), own[:0:-1]])
        returns.append(running_mean(later, span)[::-1])
    return torch.from_numpy(np.concatenate(returns).swapaxes(0, 1))


def _new_layer(folds: int, inputs: int, outputs: int) -> nn.Parameter:
    weights = 0.6 * torch.randn(folds, inputs, outputs) / math.sqrt(inputs)
    return nn.Parameter(functional.pad(weights, (0, 0, 0, 1)))


def _forward(inputs: Tensor, layers: Sequence[Tensor]) -> Tensor:
    """From (fold, step, input) to (fold, step, output)."""
    # A fault often lies on either side of the usual, so magnitudes are inputs too.
    hidden = torch.cat([inputs, inputs.abs().sub_(_MEAN_MAGNITUDE)], 2)
    for number, layer in enumerate(layers):
        weights, bias = layer.split([layer.shape[1] - 1, 1], 1)
        hidden = torch.baddbmm(bias, hidden.relu_() if number else hidden, weights)
    return hidden
