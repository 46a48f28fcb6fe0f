"""A rationale net (Lei et al., 2016): the chance that a step's gate lets the classifier see it."""

from collections.abc import Iterator

from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.paper.losses import episode_l1, outcome_loss
from dsi.detectors.peers import Peer, Reader
from dsi.detectors.settings import PeerSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores

_OPEN = 1


class RationaleSettings(PeerSettings):
    sparsity_weight: NonNegativeFloat = 5e-3
    continuity_weight: NonNegativeFloat = 5e-3


class RationaleNet(Peer[RationaleSettings]):
    method = "rationale-net"
    settings_type = RationaleSettings

    def __init__(self, settings: RationaleSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.classifier, generator = (Reader(data.observation_shape, settings) for _ in range(2))
        self.generator = nn.Sequential(generator, nn.Linear(generator.size, 2))
        self.head = nn.Linear(self.classifier.size, data.outputs)

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        gates = functional.gumbel_softmax(self.generator(batch), hard=True)[..., _OPEN]
        gates = gates * batch.present
        outputs = self.head(batch.at_last_step(self.classifier(batch, gates)))
        penalties = self.settings.sparsity_weight * episode_l1(gates)
        penalties += self.settings.continuity_weight * episode_l1(
            gates.diff() * batch.present[:, 1:]
        )
        yield "network", outcome_loss(outputs, batch.targets) + penalties

    def predict(self, batch: Batch) -> Tensor:
        """Each gate is open by its probability."""
        gates = self.generator(batch).softmax(2)[..., _OPEN] * batch.present
        outputs: Tensor = self.head(batch.at_last_step(self.classifier(batch, gates)))
        return outputs

    def _score(self, observations: Array) -> StepScores:
        logits = self.generator(Batch.alone(observations, self.device))[0]
        return StepScores(logits.softmax(1)[:, _OPEN].cpu().numpy())


DETECTOR = RationaleNet
