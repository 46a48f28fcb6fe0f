"""For shaping: a state's mean discounted outcome, by regression on single steps.

For an episode of T observations, the target at step t is discount^(T - 1 - t) · payoff. The payoff
is 1 for the best class and 0 for any other, or the return less the lowest one recorded.
"""

import math
from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.base import Detector, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.live import Follower
from dsi.detectors.networks.small import SmallEncoder
from dsi.detectors.optimiser import minimise
from dsi.detectors.settings import TrainingSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import observations_of
from dsi.errors import DsiError
from dsi.runtime.device import claim_device, reproducible

_BATCH, _UPDATES, _RATE, _DECAY = 128, 800, 3e-3, 0.05
_MOST_STEPS, _MOST_BYTES = 60_000, 192 * 2**20


class DiscountedValue(Detector[ForecastSettings]):
    method = "forecast"
    settings_type = ForecastSettings

    def __init__(self, settings: ForecastSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data.observations_only(), seed)
        sizes = TrainingSettings(width=settings.width, shrink=settings.shrink)
        # Noise would blur the small differences between neighbouring states that shaping pays for.
        self.encoder = SmallEncoder(data.observation_shape, sizes, noise=0)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(self.encoder.features, 1), nn.Flatten(0))
        low, high = data.return_range
        self.largest_payoff = 1.0 if data.classes else high - low

    @classmethod
    def train_for(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None,
    ) -> Self:
        assert settings.discount is not None
        payoffs, rng = _payoffs(data, episodes), np.random.default_rng(seed)
        inputs, episode, step = _some_steps(episodes, rng)
        steps_left = episodes.lengths[episode] - 1 - step
        targets = (payoffs[episode] * settings.discount**steps_left).astype(np.float32)
        with reproducible(seed, claim_device()):
            model = cls(settings, data, seed)
            model.encoder.measure(episodes)
            model.to(claim_device())

            def loss(update: int) -> Tensor:
                rows = rng.integers(len(targets), size=_BATCH)
                logits = model._logits(inputs[rows])
                wanted = torch.as_tensor(targets[rows], device=logits.device)
                return functional.binary_cross_entropy_with_logits(logits, wanted)

            updates = settings.updates(_UPDATES, len(targets), _BATCH)
            minimise(loss, model.parameters(), updates, _RATE, _DECAY)
        return model.eval()

    @torch.no_grad()
    def values(self, observations: Array) -> Array:
        """In the payoff's units. A step's value depends on no other step."""
        return (self.largest_payoff * self._logits(observations).double().sigmoid()).cpu().numpy()

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        team = cast(Sequence[DiscountedValue], members)
        return lambda streams: StepScores(
            np.zeros(1), np.mean([each.values(observations_of(streams)) for each in team], 0)
        )

    def _score(self, observations: Array) -> StepScores:
        values, settings = self.values(observations), self.settings
        shares = values / self.largest_payoff
        turns = abs(running_turns(shares, settings.smoothing * len(values)))
        return StepScores(scores_of_turns(2 * turns, settings.lead), values)

    def _logits(self, observations: Array) -> Tensor:
        kind = torch.uint8 if self.data.has_frames else torch.float32
        inputs = torch.tensor(observations, dtype=kind, device=self.encoder.mean.device)
        logits: Tensor = self.head(self.encoder(inputs))
        return logits


def _some_steps(episodes: EpisodeStore, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Observations, with each one's episode and step. Every step is equally likely."""
    most = max(
        min(_MOST_STEPS, _MOST_BYTES // episodes.observations(0, 0, 1).nbytes), len(episodes)
    )
    share = most / episodes.lengths.sum()
    steps = [np.sort(rng.permutation(n)[: math.ceil(share * n)]) for n in episodes.lengths]
    inputs = np.concatenate([episodes.observations(n)[own] for n, own in enumerate(steps)])
    return inputs, np.arange(len(steps)).repeat(list(map(len, steps))), np.concatenate(steps)


def _payoffs(data: DataSummary, episodes: EpisodeStore) -> Array:
    """As shares of the largest."""
    if not data.classes:
        low, high = data.return_range
        return np.asarray((np.array(episodes.outcomes, float) - low) / (high - low))
    if len(data.classes) < 2 or (best := data.best) is None:
        raise DsiError(
            f"{episodes.path}: a discount needs returns, or successes and failures, not"
            f" {', '.join(map(repr, data.classes))}; name the success with --success"
        )
    return np.asarray(data.targets(episodes.outcomes) == best, float)
