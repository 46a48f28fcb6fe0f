"""EDGE (Guo et al., 2021): a step's weight in a sparse read-out of a Gaussian process.

The process gives each step a value, from its own embedding and its episode's. The outcome is a
weighted sum of those values, with one weight for each distance from the episode's end. In
`edge-stepwise`, its authors' other read-out, a step's weight follows from its embedding.
"""

from collections.abc import Iterator
from typing import Any, Literal

import gpytorch
import torch
from gpytorch import kernels, variational
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.optim import Optimizer

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.losses import episode_l1, outcome_loss
from dsi.detectors.optimiser import clipped_adamw
from dsi.detectors.peers import Reader, stretched
from dsi.detectors.settings import PeerSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore

_EMBEDDING = 8
_DRAWS = 16


class EdgeSettings(PeerSettings):
    variant: Literal["stepwise"] | None = None
    inducing_points: int = Field(100, ge=2, le=2000)
    sparsity_weight: NonNegativeFloat = 1e-2
    process_learning_rate: PositiveFloat = 1e-2
    """Of the process and the read-out."""


class _Process(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    """Over a step's embedding joined to its episode's, with an RBF kernel on each half."""

    def __init__(self, points: int) -> None:
        inducing = torch.randn(points, 2 * _EMBEDDING) / _EMBEDDING**0.5
        # From a mean of 0, neither the embeddings nor the read-out would get a gradient.
        posterior = variational.CholeskyVariationalDistribution(points, mean_init_std=1.0)
        super().__init__(variational.VariationalStrategy(self, inducing, posterior))
        step, episode = (
            kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=_EMBEDDING, active_dims=half))
            for half in torch.arange(2 * _EMBEDDING).view(2, -1).tolist()
        )
        self.mean, self.kernel = gpytorch.means.ConstantMean(), step + episode

    def forward(self, points: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.mean(points), self.kernel(points))


class ByPosition(nn.Module):
    def __init__(self, steps: int, outputs: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.randn(outputs).repeat(steps, 1) / steps**0.5)

    def forward(self, embeddings: Tensor, present: Tensor) -> Tensor:
        """(episode, step, output). Steps further from the end than any in training get 0."""
        from_end = present.flip(1).cumsum(1).flip(1) - 1
        known = present & (from_end < len(self.weights))
        return nn.functional.embedding(from_end * known, self.weights) * known[..., None]


class ByContent(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        hidden = 4 * _EMBEDDING
        self.layers = nn.Sequential(
            nn.Linear(_EMBEDDING, hidden), nn.LeakyReLU(), nn.Linear(hidden, outputs)
        )

    def forward(self, embeddings: Tensor, present: Tensor) -> Tensor:
        return torch.where(present[..., None], self.layers(embeddings), 0)


class Edge(LearnedDetector[EdgeSettings]):
    method = "edge"
    settings_type = EdgeSettings

    def __init__(self, settings: EdgeSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        reader = Reader(data.observation_shape, settings)
        self.embed_steps = nn.Sequential(reader, nn.Linear(reader.size, _EMBEDDING))
        self.embed_episode = nn.Linear(_EMBEDDING, _EMBEDDING)
        self.process = _Process(settings.inducing_points)
        self.readout = (
            ByContent(data.outputs)
            if settings.variant
            else ByPosition(self.max_length, data.outputs)
        )

    def prepare(self, episodes: EpisodeStore) -> None:
        super().prepare(episodes)
        self._episodes = len(episodes)

    def optimisers(self) -> dict[str, Optimizer]:
        networks = [*self.embed_steps.parameters(), *self.embed_episode.parameters()]
        process: dict[str, Any] = {
            "params": [*self.process.parameters(), *self.readout.parameters()],
            "lr": self.settings.process_learning_rate,
            "weight_decay": 0.0,
        }
        if self.settings.network == "small":
            adamw = clipped_adamw(networks, self.settings)
            adamw.add_param_group(process)
            return {"network": adamw}
        return {"network": self.adam([{"params": networks}, process])}

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        """The negative evidence lower bound for each episode, and the read-out's L1 norm."""
        steps, values = self._process(batch)
        mean, deviation = batch.spread_out(values.mean), batch.spread_out(values.stddev)
        draws = mean + deviation * torch.randn(_DRAWS, *mean.shape, device=self.device)
        weights = self.readout(steps, batch.present)
        outputs = torch.einsum("des,eso->deo", draws, weights).flatten(0, 1)
        loss = outcome_loss(outputs, batch.targets.repeat(_DRAWS))
        loss += self.process.variational_strategy.kl_divergence() / self._episodes
        yield "network", loss + self.settings.sparsity_weight * episode_l1(weights.flatten(1))

    def predict(self, batch: Batch) -> Tensor:
        steps, values = self._process(batch)
        weights = self.readout(steps, batch.present)
        return torch.einsum("es,eso->eo", batch.spread_out(values.mean), weights)

    def _process(self, batch: Batch) -> tuple[Tensor, Any]:
        """The steps' embeddings, and the distribution of their values."""
        steps = self.embed_steps(batch)
        episode = self.embed_episode(batch.at_last_step(steps))[:, None].expand_as(steps)
        return steps, self.process(torch.cat([steps, episode], 2)[batch.present])

    def _score(self, observations: Array) -> StepScores:
        batch = Batch.alone(observations, self.device)
        return stretched(self.readout(self.embed_steps(batch), batch.present)[0].abs().sum(1))
