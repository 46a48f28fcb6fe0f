"""A rationale net (Lei et al., 2016): how likely a step's gate is to let the classifier see it."""

from collections.abc import Iterator

from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.losses import outcome_errors, outcome_loss
from dsi.detectors.peers import Reader
from dsi.detectors.settings import PeerSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores

_OPEN = 1
_HEAD_START = 6.0  # in log-odds


class RationaleSettings(PeerSettings):
    sparsity_weight: NonNegativeFloat = 5e-3
    continuity_weight: NonNegativeFloat = 5e-3


class RationaleNet(LearnedDetector[RationaleSettings]):
    method = "rationale-net"
    settings_type = RationaleSettings

    def __init__(self, settings: RationaleSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.classifier, generator = (Reader(data.observation_shape, settings) for _ in range(2))
        self.generator = nn.Sequential(generator, nn.Linear(generator.size, 2))
        # To a classifier that knows nothing yet, an open gate is only noise, so they start open.
        self.generator[1].get_parameter("bias").data[_OPEN] += _HEAD_START
        self.head = nn.Linear(self.classifier.size, data.outputs)

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        gates = functional.gumbel_softmax(self.generator(batch), hard=True)[..., _OPEN]
        gates = gates * batch.present
        outputs = self._classify(batch, gates)
        error, blind = (
            outcome_loss(each, batch.targets)
            for each in (outputs, outputs.mean(0).expand_as(outputs))
        )
        # The penalties grow with the classifier's skill, or they shut every gate before it learns.
        skill = (1 - error / blind).clamp(0, 1).nan_to_num().detach()
        yield "network", error + skill * self._penalties(batch, gates).mean()

    def held_out_errors(self, batch: Batch) -> Tensor:
        """With the penalties, or stopping would keep the gates that are all open."""
        gates = self._open_shares(batch)
        errors = outcome_errors(self._classify(batch, gates), batch.targets)
        return errors + self._penalties(batch, gates)

    def predict(self, batch: Batch) -> Tensor:
        return self._classify(batch, self._open_shares(batch))

    def _open_shares(self, batch: Batch) -> Tensor:
        shares: Tensor = self.generator(batch).softmax(2)[..., _OPEN] * batch.present
        return shares

    def _classify(self, batch: Batch, gates: Tensor) -> Tensor:
        outputs: Tensor = self.head(batch.at_last_step(self.classifier(batch, gates)))
        return outputs

    def _penalties(self, batch: Batch, gates: Tensor) -> Tensor:
        settings, switches = self.settings, (gates.diff().abs() * batch.present[:, 1:]).sum(1)
        return settings.sparsity_weight * gates.sum(1) + settings.continuity_weight * switches

    def _score(self, observations: Array) -> StepScores:
        logits = self.generator(Batch.alone(observations, self.device))[0]
        return StepScores(logits.softmax(1)[:, _OPEN].cpu().numpy())
