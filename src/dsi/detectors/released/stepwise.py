"""Two designs of `forecast` in model format 2, whose parts judge single steps."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.base import Detector
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.blend import Memory
from dsi.detectors.forecast.senses import History
from dsi.detectors.forecast.turns import led_back, log_odds, running_turns, sigmoid
from dsi.detectors.inputs import Observations
from dsi.detectors.live import Follower
from dsi.detectors.networks.encoders import scaled
from dsi.detectors.released.forecasts import ReleasedForecast, ReleasedSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores

_VIEWS = (1, 1, 0, 1), (0, 1, 1, 1), (0, 1, 0, 0)  # of value, change, drift and time
_MIXING = (1, 3, 2), (0, -3, 0), (0, 0, -2)  # a column for each input, from three frames
_STEPS_AT_ONCE, _MOST_EVIDENCE, _STRONG = 256, 3.0, 2.5


class _Part(nn.Module):
    """It gives evidence as (step, column, output), from the rows of one `source`."""

    def __init__(self, source: int, **buffers: Sequence[int]) -> None:
        super().__init__()
        self.source = source
        for name, shape in buffers.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def __getitem__(self, name: str) -> Tensor:
        return self.get_buffer(name)


class _SignalNetworks(_Part):
    def __init__(self, signals: int, outputs: int, width: float) -> None:
        super().__init__(0, centre=[3 * signals + 1], scale=[3 * signals + 1])
        shapes = list(pairwise([6 * signals + 2, *[scaled(32, width)] * 2, outputs]))
        self.weights = nn.ParameterList(torch.zeros(3, *shape) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(3, 1, size) for _, size in shapes)
        visible = torch.tensor(_VIEWS).repeat_interleave(torch.tensor([signals] * 3 + [1]), 1)
        self.register_buffer("visible", visible.repeat(1, 2)[:, None], persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        inputs = ((rows - self["centre"]) * self["scale"]).asinh().float()
        hidden = torch.cat([inputs, inputs.abs() - 0.6], 1) * self["visible"]
        for number, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = (hidden.relu() if number else hidden) @ weights + bias
        return hidden.transpose(0, 1)


class _Novelty(_Part):
    def __init__(
        self, source: int, describe: Callable[[Tensor], Tensor], size: int, outputs: int
    ) -> None:
        kept = min(size, 96)
        shapes = {"projection": [size, kept], "bank": [2048, kept], "direction": [outputs]}
        super().__init__(source, centre=[size], radius=[], **shapes)
        self.describe = describe

    def forward(self, rows: Tensor) -> Tensor:
        points = (self.describe(rows) - self["centre"]) @ self["projection"]
        radii = torch.cdist(points, self["bank"]).amin(1) / self["radius"]
        return _MOST_EVIDENCE * (radii - 0.5).clamp(0, 1)[:, None, None] * self["direction"]


class _LandmarkValue(_Part):
    def __init__(self, signals: int, outputs: int) -> None:
        shapes = {"landmarks": [256, signals], "weights": [256, outputs], "blind": [outputs]}
        super().__init__(0, centre=[signals], scale=[signals], width=[], resolution=[], **shapes)

    def forward(self, rows: Tensor) -> Tensor:
        if not self["resolution"]:
            return rows.new_zeros(len(rows), 1, len(self["blind"]))
        points = (rows[:, : len(self["centre"])] - self["centre"]) * self["scale"]
        closeness = (-torch.cdist(points, self["landmarks"]).square() / self["width"]).softmax(1)
        values = (self["blind"] + closeness @ self["weights"]).clamp(0.03, 0.97)
        return (values.logit() - self["blind"].logit(1e-3))[:, None]


class _FrameNetwork(_Part):
    def __init__(self, source: int, colours: int, outputs: int, width: float) -> None:
        super().__init__(source)
        sizes = [3 * colours, *(scaled(each, width) for each in (16, 24, 32))]
        self.features, self.convolutions = sizes[-1], nn.Sequential()
        for before, after in pairwise(sizes):
            convolution = nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False)
            self.convolutions.extend([convolution, nn.BatchNorm2d(after), nn.ReLU()])
        self.head = nn.Sequential(nn.Linear(sizes[-1], 32), nn.ReLU(), nn.Linear(32, outputs + 1))

    def describe(self, rows: Tensor) -> Tensor:
        """Of (step, three frames, colour, height, width)."""
        lit = rows / (rows.mean((3, 4), keepdim=True) + 4) - 1
        mixed = torch.einsum("sfchw,fi->sichw", lit, lit.new_tensor(_MIXING))
        features: Tensor = self.convolutions(mixed.flatten(1, 2)).amax((2, 3))
        return features

    def forward(self, rows: Tensor) -> Tensor:
        evidence: Tensor = self.head(self.describe(rows))[:, None, :-1]
        return evidence


class _Rows:
    """Follows one episode. Source 0 is its signals, and each camera is one more."""

    def __init__(self, shrink: int) -> None:
        self.shrink, self.history, self.kept = shrink, History(), dict[int, Tensor]()

    def __call__(self, streams: Mapping[str, Array]) -> dict[int, Tensor]:
        rows = {}
        if vectors := [each for each in streams.values() if each.ndim == 2]:
            past = self.history.past_of(values := np.hstack(vectors, dtype=float))
            columns = [values, values - past.previous, values - past.mean, past.step]
            rows[0] = torch.from_numpy(np.column_stack(columns))
        for source, film in enumerate((x for x in streams.values() if x.ndim > 2), 1):
            frames, sides = torch.from_numpy(film.copy()).movedim(3, 1), film.shape[1:3]
            if (scale := min(48 / math.sqrt(math.prod(sides)), 1 / self.shrink)) < 1:
                size = [max(round(scale * side), 1) for side in sides]
                frames = functional.interpolate(frames, size, mode="bilinear", antialias=True)
            first, last = self.kept.get(source, frames[[0, 0]])
            three = frames, torch.cat([last[None], frames[:-1]]), first.expand_as(frames)
            rows[source] = torch.stack(three, 1).float()
            self.kept[source] = torch.stack([first, frames[-1]])
        return rows


def _evidence(parts: Sequence[_Part], read: _Rows, streams: Mapping[str, Array]) -> Array:
    pieces, device = [], next(parts[0].buffers()).device
    for start in range(0, len(next(iter(streams.values()))), _STEPS_AT_ONCE):
        rows = read({key: each[start : start + _STEPS_AT_ONCE] for key, each in streams.items()})
        pieces.append(torch.cat([part(rows[part.source].to(device)).float() for part in parts], 1))
    return torch.cat(pieces).cpu().numpy()


def _sources(data: DataSummary) -> tuple[int, list[int]]:
    """The number of signals, and each camera's colours."""
    shapes = list(data.stream_shapes.values()) or [data.observation_shape]
    return sum(x[0] for x in shapes if len(x) == 1), [x[2] for x in shapes if len(x) == 3]


def _signal_novelty(signals: int, outputs: int) -> _Novelty:
    return _Novelty(0, lambda rows: rows[:, signals:-1], 2 * signals, outputs)


class StepwiseForecast(ReleasedForecast):
    blind: Tensor
    usual_ending = 0.05

    def __init__(self, settings: ReleasedSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        outputs, (signals, cameras) = data.outputs if data.outputs > 2 else 1, _sources(data)
        self.parts: list[_Part] = []
        if signals:
            networks = _SignalNetworks(signals, outputs, settings.width)
            self.parts += [networks, _signal_novelty(signals, outputs)]
        for source, colours in enumerate(cameras, 1):
            self.parts.append(_FrameNetwork(source, colours, outputs, settings.width))
        self.parts += [_LandmarkValue(signals, outputs)] if 0 < signals <= 256 else []
        self.weights, terms = (
            nn.ModuleList(self.parts),
            5 + 5 * (len(self.parts) + 2 * bool(signals)),
        )
        self.blend, self.blend_at_the_end = (_Part(0, weights=[terms, outputs]) for _ in range(2))
        self.register_buffer("blind", torch.zeros(outputs))
        for name in ("deviation", "mean_length", "foresight", "state_share"):
            self.register_buffer(name, torch.ones(()))

    def follower(self) -> Follower:
        data, read, done = self.data, _Rows(self.settings.shrink), 0
        memory = Memory(data.longest, strong=_STRONG)

        def advance(streams: Mapping[str, Array]) -> StepScores:
            nonlocal done
            evidence = _evidence(self.parts, read, streams)
            steps, done = done + np.arange(len(evidence)), done + len(evidence)
            is_blind = (steps == 0) & (data.longest > 1)
            terms = memory.terms(evidence * ~is_blind[:, None, None], steps)
            logits = np.einsum("sto,to->so", terms, self.blend["weights"].cpu().numpy())
            logits[is_blind] = log_odds(self.blind.cpu().numpy())
            return data.with_forecast(np.zeros(len(steps)), sigmoid(logits))

        return advance


class Departure(Detector[ReleasedSettings]):
    """For successes alone."""

    method = "forecast"
    settings_type = ReleasedSettings

    def __init__(self, settings: ReleasedSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        signals, cameras = _sources(data)
        parts: list[_Part] = [_signal_novelty(signals, 1)] if signals else []
        for source, colours in enumerate(cameras, 1):
            network = _FrameNetwork(source, colours, 1, settings.width)
            parts += [network, _Novelty(source, network.describe, network.features, 1)]
        self.weights = nn.ModuleList(parts)

    def score(self, observations: Observations) -> StepScores:
        measures = [part for part in self.weights if isinstance(part, _Novelty)]
        with torch.no_grad():
            evidence = _evidence(measures, _Rows(self.settings.shrink), self.streams(observations))
        farthest = np.maximum.accumulate(np.abs(evidence).max((1, 2)) / _MOST_EVIDENCE)
        turns = running_turns(farthest, self.settings.smoothing * len(farthest))
        left, ending = np.arange(len(turns), 0, -1), self.settings.ending or 0
        sizes = 2 * turns * (farthest[-1] > 0.5) * np.minimum(left / max(ending * len(left), 1), 1)
        sizes[1:][sizes[1:] < sizes[:-1]] = 0
        led = led_back(sizes, self.settings.lead)
        return StepScores(led / (1 + led))

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)
