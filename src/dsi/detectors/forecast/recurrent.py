"""The design for many episodes: an LSTM, which can learn what a sequence of events means."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.optimizer import Optimizer

from dsi.detectors.base import Detector
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.learned import MAX_BATCH_BYTES, LearnedDetector
from dsi.detectors.live import Follower
from dsi.detectors.networks.lstm import remembering_lstm
from dsi.detectors.networks.small import SmallEncoder, normalising
from dsi.detectors.optimiser import clipped_adamw
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores, mean_scores
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import observations_of

_HORIZONS = (0.1, 0.2, 0.4)  # of the mean length: does the episode end within each?
_MOST_STEPS_IN_A_BATCH = 2**16
_BATCHES_IN_AN_EPOCH, _SMALL_BATCH = 40, 8  # at least
_ENDING = 0.5
_KNOTS = 32


class RecurrentForecast(LearnedDetector[ForecastSettings]):
    method = "forecast"
    settings_type = ForecastSettings
    always_stops_early = True
    blind: Tensor
    """The forecast that sees nothing: the classes' shares, or the mean return."""
    horizons: Tensor
    bias: Tensor
    """At evenly spaced steps, how far the loss, which favours short episodes, shifts an output."""
    _largest_batch = _MOST_STEPS_IN_A_BATCH

    def __init__(self, settings: ForecastSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.encoder = SmallEncoder(
            data.observation_shape, settings, settings.standardise, settings.noise
        )
        size = self.encoder.features
        self.between = normalising(size)
        self.lstm = remembering_lstm(size)
        self.outcome, self.progress = nn.Linear(size, data.outputs), nn.Linear(size, len(_HORIZONS))
        self.register_buffer("blind", torch.zeros(data.outputs))
        self.register_buffer("horizons", torch.zeros(len(_HORIZONS)))
        # Models of format version 1 have none, and name no design.
        is_stored = settings.design == "recurrent"
        self.register_buffer("bias", torch.zeros(_KNOTS, data.outputs), persistent=is_stored)

    @property
    def batch_size(self) -> int:
        """Fewer episodes, where they are long or few."""
        step_bytes = math.prod(self.data.observation_shape) * (1 if self.data.has_frames else 4)
        steps = min(_MOST_STEPS_IN_A_BATCH, MAX_BATCH_BYTES // step_bytes)
        return min(self.settings.batch_size, max(steps // self.max_length, 1), self._largest_batch)

    @torch.no_grad()
    def prepare(self, episodes: EpisodeStore) -> None:
        super().prepare(episodes)
        self._largest_batch = max(len(episodes) // _BATCHES_IN_AN_EPOCH, _SMALL_BATCH)
        self.horizons.copy_(torch.tensor(_HORIZONS) * episodes.lengths.mean())
        if self.data.classes:
            targets = torch.from_numpy(self.data.targets(episodes.outcomes))
            counts = targets.bincount(minlength=self.data.outputs).clamp(min=1)
            self.blind.copy_(counts / counts.sum())
        self.bias.copy_(torch.from_numpy(_length_bias(self.data, episodes)))
        self.outcome.weight *= 0.1  # so that training starts from the blind forecast
        self.outcome.bias.copy_(self.blind.log() if self.data.classes else self.blind)

    def optimisers(self) -> dict[str, Optimizer]:
        return {"network": clipped_adamw(self.parameters(), self.settings)}

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        states = self._states(batch)
        ends_soon = (batch.steps_left()[..., None] <= self.horizons).float()
        auxiliary = functional.binary_cross_entropy_with_logits(
            self.progress(states), ends_soon, reduction="none"
        )
        per_step = self._errors(states, batch) + self.settings.progress_weight * auxiliary.mean(2)
        yield "network", batch.mean_over_steps(per_step).mean()

    def held_out_errors(self, batch: Batch) -> Tensor:
        return batch.mean_over_steps(self._errors(self._states(batch), batch))

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        followers = [each._follower() for each in cast(Sequence[RecurrentForecast], members)]
        return lambda streams: mean_scores([each(streams) for each in followers])

    def _follower(self) -> Follower:
        memory, steps = None, count()

        def advance(streams: Mapping[str, Array]) -> StepScores:
            nonlocal memory
            batch = Batch.alone(observations_of(streams), self.device)
            states, memory = self.lstm(self.between(self.encoder(batch.observations))[None], memory)
            return self._result(np.zeros(1), self._forecasts(states[0], next(steps)))

        return advance

    def _score(self, observations: Array) -> StepScores:
        forecasts = self._forecasts(self._states(Batch.alone(observations, self.device))[0], 0)
        blind = self.blind.cpu().numpy()
        std = np.sqrt(blind @ (1 - blind)) if self.data.classes else 1
        return self._result(self._scores(forecasts / std, blind / std), forecasts)

    def _forecasts(self, states: Tensor, first_step: int) -> Array:
        """(step, output): probabilities, or the standardised return."""
        outputs = self.outcome(states).cpu()
        knots = np.linspace(0, self.data.longest - 1, _KNOTS)
        steps = first_step + np.arange(len(outputs))
        for column, bias in zip(outputs.T, self.bias.cpu().T, strict=True):
            column -= torch.from_numpy(np.interp(steps, knots, bias.numpy()))
        return np.asarray(outputs.softmax(1) if self.data.classes else outputs)

    def _result(self, scores: Array, forecasts: Array) -> StepScores:
        data = self.data
        if not data.classes:
            return StepScores(
                scores, forecasts[:, 0].astype(float) * data.return_std + data.return_mean
            )
        by_class = dict(zip(data.classes, forecasts.T, strict=True))
        return StepScores(scores, forecasts[:, -1], by_class)

    def _scores(self, forecasts: Array, blind: Array) -> Array:
        steps, settings = len(forecasts), self.settings
        turns = np.linalg.norm(running_turns(forecasts, blind, settings.smoothing * steps), axis=1)
        ending = _ENDING if settings.ending is None else settings.ending
        return scores_of_turns(turns, ending, settings.lead)

    def _states(self, batch: Batch) -> Tensor:
        features = self.between(self.encoder(batch.observations))
        states: Tensor = self.lstm(batch.spread_out(features))[0]
        return states

    def _errors(self, states: Tensor, batch: Batch) -> Tensor:
        outputs = self.outcome(states)
        targets = batch.targets[:, None].expand_as(batch.present)
        if self.data.classes:
            return functional.cross_entropy(outputs.movedim(2, 1), targets, reduction="none")
        return functional.mse_loss(outputs[..., 0], targets, reduction="none")


def _length_bias(data: DataSummary, episodes: EpisodeStore) -> Array:
    """At each knot, the lasting episodes' base rate as the loss weighs it, less the true one."""
    rows, lengths = data.rows(episodes.outcomes), episodes.lengths
    reach = lengths > np.linspace(0, data.longest - 1, _KNOTS).clip(max=lengths.max() - 1)[:, None]
    true, weighted = (each @ rows / each.sum(1, keepdims=True) for each in (reach, reach / lengths))
    bias: Array = np.log((weighted + 1e-3) / (true + 1e-3)) if data.classes else weighted - true
    return bias
