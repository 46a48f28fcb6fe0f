"""The paper's predictor, mask and three losses, with the changes that make them work.

The predictor G is causal: G(x)[t] forecasts the outcome y from the steps up to t. Its inputs x are
the normalised features of the first step, which no mask hides, and then their changes. It learns
first, under random masks r:

    L_G = mean over t of loss(G(r·x)[t], y)

The detector D then learns a mask m ~ Concrete(D(x)) on the frozen G, with the weights w[t]:

    L_D = importance  · Σ w[t] loss(G(m·x)[t], y)
        + reverse     · Σ w[t] loss(G((1−m)·x)[t], confused)
        + compactness · (mean(m) − budget)²

The paper judges only the last step, by which the ending has shown the outcome, so any mask that
keeps the ending will do. Judged at every step, a mask gains most from the earliest telling steps.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.turns import running_mean
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.losses import episode_l1, outcome_errors
from dsi.detectors.networks.lstm import Lstm, remembering_lstm
from dsi.detectors.networks.small import SmallEncoder, normalising
from dsi.detectors.optimiser import clipped_adamw, minimise
from dsi.detectors.settings import CausalSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.runtime.device import reproducible, seed_generators

_SHARE_UNMASKED, _LONGEST_RUN = 1 / 3, 8
_DETECTOR_UPDATES = 350
_MOST_CACHED_STEPS = 2**20
_TEMPERATURE = 0.5
_USUAL_BUDGET = 0.1


class DsiCausal(LearnedDetector[CausalSettings]):
    method = "dsi-causal"
    settings_type = CausalSettings
    always_stops_early = True
    confused: Tensor
    """What a predictor says that knows nothing: the classes' shares, or the mean return."""

    def __init__(self, settings: CausalSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.encoder = SmallEncoder(data.observation_shape, settings)
        size, self.budget = self.encoder.features, settings.budget or _USUAL_BUDGET
        self.normalise = normalising(size)
        self.predictor = nn.ModuleList([remembering_lstm(size), nn.Linear(size, data.outputs)])
        self.masker = nn.ModuleList([Lstm(size, size // 2, True), nn.Linear(size // 2 * 2, 1)])
        start = math.log(self.budget / (1 - self.budget))
        nn.init.constant_(self.masker[1].get_parameter("bias"), start)
        self.register_buffer("confused", torch.zeros(data.outputs))

    # The two networks.

    def inputs(self, batch: Batch) -> Tensor:
        """x, as (episode, step, feature). A masked step is zero, like padding."""
        features = batch.spread_out(self.normalise(self.encoder(batch.observations)))
        if not self.settings.mask_changes:
            return features
        return features.diff(dim=1, prepend=0 * features[:, :1]) * batch.present[..., None]

    def forecasts(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        """G, as (episode, step, output)."""
        if mask is not None and self.settings.mask_changes:
            # A start that sets the odds is no action's doing, and would use up the mask.
            mask = functional.pad(mask[:, 1:], (1, 0), value=1)
        return _read(self.predictor, inputs if mask is None else inputs * mask[..., None])

    def mask_logits(self, inputs: Tensor, batch: Batch) -> Tensor:
        """D, as (episode, step). A large mask would scatter, so it is smoothed the more."""
        logits = _read(self.masker, inputs)[..., 0]
        return _box_mean(logits, batch, self.budget**2) if self.settings.smooth_mask else logits

    # G learns, until its held-out error stops falling.

    def optimisers(self) -> dict[str, Optimizer]:
        parts = nn.ModuleList([self.encoder, self.normalise, self.predictor])
        return {"predictor": clipped_adamw(parts.parameters(), self.settings)}

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        mask = _random_runs(batch.present) if self.settings.random_masks else None
        yield "predictor", self._predictor_errors(batch, mask).mean()

    def held_out_errors(self, batch: Batch) -> Tensor:
        return self._predictor_errors(batch, None)

    def _predictor_errors(self, batch: Batch, mask: Tensor | None) -> Tensor:
        errors = outcome_errors(self.forecasts(self.inputs(batch), mask), batch.targets)
        return (errors * self._step_weights(batch, ending=0)).sum(1)

    def _step_weights(self, batch: Batch, ending: float) -> Tensor:
        """w, which sums to 1 in each episode."""
        steps_left = batch.steps_left()
        if not self.settings.every_step:
            return (steps_left == 1).float()
        weights = (steps_left / (ending * steps_left[:, :1]).clamp(min=1)).clamp(max=1).square()
        return weights / weights.sum(1, keepdim=True)

    # Then D learns.

    def finish(self, episodes: EpisodeStore) -> None:
        settings, rng = self.settings, np.random.default_rng(self.seed)
        self.confused.copy_(torch.from_numpy(self.data.rows(episodes.outcomes).mean(0)))
        targets = self.data.targets(episodes.outcomes)

        @lru_cache(_MOST_CACHED_STEPS // self.max_length)
        @torch.no_grad()
        def encoded(index: int) -> Array:
            observations = episodes.observations(index, 0, self.max_length)
            return self.inputs(Batch.alone(observations, self.device))[0].cpu().numpy()

        def loss(update: int) -> Tensor:
            chosen = rng.integers(len(episodes), size=self.batch_size)
            inputs = list(map(encoded, chosen.tolist()))
            return self._detector_loss(Batch.of(inputs, targets[chosen], 1, self.device))

        self.eval()
        nn.ModuleList([self.predictor, self.masker]).train()  # else cuDNN gives no gradients
        updates = min(
            _DETECTOR_UPDATES, settings.epochs * math.ceil(len(episodes) / self.batch_size)
        )
        minimise(loss, self.masker.parameters(), updates, settings.learning_rate, decay=0)

    def remasked(self, episodes: EpisodeStore, settings: CausalSettings) -> Self:
        """What a fit with `settings` gives, if they differ only in those `for_the_mask`."""
        shared = {name: each for name, each in self.state_dict().items() if "masker" not in name}
        with reproducible(self.seed, self.device):
            other = type(self)(settings, self.data, self.seed).to(self.device)
            other.load_state_dict(shared, strict=False)
            seed_generators(self.seed, self.device)
            other.finish(episodes)
        return other.eval()

    def _detector_loss(self, batch: Batch) -> Tensor:
        """The batch holds x in place of observations."""
        settings, inputs = self.settings, batch.spread_out(batch.observations)
        logits = self.mask_logits(inputs, batch)
        if settings.budget:
            # G can undo a dimmed step, but not one that is sometimes gone (Maddison et al., 2017).
            logits = (logits + torch.rand_like(logits).logit(1e-6)) / _TEMPERATURE
        mask = logits.sigmoid() * batch.present
        kept, rest = self.forecasts(inputs.repeat(2, 1, 1), torch.cat([mask, 1 - mask])).chunk(2)
        weights = self._step_weights(batch, settings.ending) / len(mask)

        importance = (weights * outcome_errors(kept, batch.targets)).sum()
        reverse = (weights * self._confusion(rest)).sum()
        if settings.budget:
            compactness = (batch.mean_over_steps(mask) - settings.budget).square().mean()
        else:
            compactness = episode_l1(mask)
        return (
            settings.importance_weight * importance
            + settings.reverse_weight * reverse
            + settings.compactness_weight * compactness
        )

    def _confusion(self, outputs: Tensor) -> Tensor:
        if self.data.classes:
            return -(outputs.log_softmax(2) * self.confused).sum(2)
        return functional.smooth_l1_loss(outputs[..., 0], 0 * outputs[..., 0], reduction="none")

    # What they give.

    def mask(self, batch: Batch) -> Tensor:
        return self.mask_logits(self.inputs(batch), batch).sigmoid() * batch.present

    def predict(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        return batch.at_last_step(self.forecasts(self.inputs(batch), mask))

    def _score(self, observations: Array) -> StepScores:
        """An action precedes the change that it brings, so a step gets credit for later ones."""
        batch = Batch.alone(observations, self.device)
        logits = self.mask_logits(self.inputs(batch), batch)[0]
        mask = logits.double().sigmoid().cpu().numpy()  # in single precision, top steps would tie
        span = self.settings.lead * self.budget * len(mask)
        # Past the end the mask counts as its lowest value, so that a collapsed one scores flat.
        backwards = np.append(mask, mask.min())[::-1]
        return StepScores(running_mean(backwards, span)[:0:-1])


def _read(network: nn.ModuleList, inputs: Tensor) -> Tensor:
    lstm, head = network
    outputs: Tensor = head(lstm(inputs)[0])
    return outputs


def _box_mean(values: Tensor, batch: Batch, reach: float) -> Tensor:
    """Of (episode, step), over this share of each episode's steps on either side."""
    lengths = batch.present.sum(1, keepdim=True)
    radius, steps = (reach * lengths).long(), torch.arange(values.shape[1], device=values.device)
    start, stop = (steps - radius).clamp(min=0), (steps + radius + 1).minimum(lengths)
    totals = functional.pad(values.double().cumsum(1), (1, 0))
    sums = totals.gather(1, stop) - totals.gather(1, start)
    return (sums / (stop - start).clamp(min=1)).float()


def _random_runs(present: Tensor) -> Tensor:
    """r: each episode keeps a random share of its steps, in runs of one random length."""
    (count, steps), device = present.shape, present.device
    share, unmasked = torch.rand(2, count, 1, device=device)
    length, shift = torch.randint(1, _LONGEST_RUN + 1, (2, count, 1), device=device)
    run = (torch.arange(steps, device=device) + shift) // length
    is_kept = torch.rand(count, steps + _LONGEST_RUN, device=device) < share
    return torch.where(unmasked < _SHARE_UNMASKED, 1.0, is_kept.gather(1, run).float())
