"""The recurrent design of `forecast` in model formats 1 and 2: an encoder under an LSTM."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.live import Follower
from dsi.detectors.networks.lstm import Lstm
from dsi.detectors.networks.small import SmallEncoder, normalising
from dsi.detectors.released.forecasts import ReleasedForecast, ReleasedSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.streams import observations_of

_KNOTS, _HORIZONS = 32, 3


class RecurrentForecast(ReleasedForecast):
    bias: Tensor
    """At evenly spaced steps, how far the loss, which favoured short episodes, shifts an output."""
    usual_ending = 0.5

    def __init__(self, settings: ReleasedSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.encoder = SmallEncoder(data.observation_shape, settings)
        size = self.encoder.features
        self.between, self.lstm = normalising(size), Lstm(size, size)
        self.outcome, self.progress = nn.Linear(size, data.outputs), nn.Linear(size, _HORIZONS)
        self.register_buffer("blind", torch.zeros(data.outputs))
        self.register_buffer("horizons", torch.zeros(_HORIZONS))
        # Models of format 1 have none, and name no design.
        is_stored = settings.design == "recurrent"
        self.register_buffer("bias", torch.zeros(_KNOTS, data.outputs), persistent=is_stored)

    def follower(self) -> Follower:
        memory, steps, data = None, 0, self.data

        def advance(streams: Mapping[str, Array]) -> StepScores:
            nonlocal memory, steps
            batch = Batch.alone(observations_of(streams), self.bias.device)
            states, memory = self.lstm(self.between(self.encoder(batch.observations))[None], memory)
            outputs, knots = self.outcome(states[0]).cpu(), np.linspace(0, data.longest - 1, _KNOTS)
            for column, bias in zip(outputs.T, self.bias.cpu().numpy().T, strict=True):
                column -= torch.from_numpy(np.interp(steps + np.arange(len(column)), knots, bias))
            steps, flat = steps + len(outputs), np.zeros(len(outputs))
            if not data.classes:
                returns = outputs[:, 0].double().numpy() * data.return_std + data.return_mean
                return StepScores(flat, returns)
            chances = outputs.softmax(1).numpy()
            return StepScores(flat, chances[:, -1], dict(zip(data.classes, chances.T, strict=True)))

        return advance
