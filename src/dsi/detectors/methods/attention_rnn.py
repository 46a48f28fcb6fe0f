"""An attention RNN (Bahdanau et al., 2015): a step's weight in the pooling of the states."""

import torch
from torch import Tensor, nn

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.peers import Reader, stretched
from dsi.detectors.settings import PeerSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores


class AttentionRnn(LearnedDetector[PeerSettings]):
    method = "attention-rnn"
    settings_type = PeerSettings

    def __init__(self, settings: PeerSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.reader = Reader(data.observation_shape, settings)
        size = self.reader.size
        self.relevance = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, False))
        self.head = nn.Linear(size, data.outputs)

    def predict(self, batch: Batch) -> Tensor:
        states = self.reader(batch)
        pooled = (self._attention(states, batch)[..., None] * states).sum(1)
        outputs: Tensor = self.head(pooled)
        return outputs

    def _attention(self, states: Tensor, batch: Batch) -> Tensor:
        return torch.where(batch.present, self.relevance(states)[..., 0], -torch.inf).softmax(1)

    def _score(self, observations: Array) -> StepScores:
        batch = Batch.alone(observations, self.device)
        return stretched(self._attention(self.reader(batch), batch)[0])
