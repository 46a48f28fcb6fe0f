"""What the peer methods share: the paper's encoder under a causal LSTM."""

import numpy as np
from torch import Tensor, nn

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.encoders import encoder_for, scaled
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.lstm import Lstm
from dsi.detectors.settings import TrainingSettings
from dsi.episodes.scores import StepScores


class Reader(nn.Module):
    """A state for each step, from that step and those before it. So padding changes none."""

    def __init__(self, shape: tuple[int, ...], settings: TrainingSettings) -> None:
        super().__init__()
        self.encoder = encoder_for(shape, settings)
        self.size = scaled(128, settings.width)
        self.lstm = Lstm(self.encoder.features, self.size)

    def forward(self, batch: Batch, gates: Tensor | None = None) -> Tensor:
        """(episode, step, size). `gates` multiply each step's features."""
        features = batch.spread_out(self.encoder(batch.observations))
        states: Tensor = self.lstm(features if gates is None else features * gates[..., None])[0]
        return states


class PredictingPeer(LearnedDetector[TrainingSettings]):
    """Its only network predicts the outcome from a state."""

    settings_type = TrainingSettings

    def __init__(self, settings: TrainingSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.reader = Reader(data.observation_shape, settings)
        self.head = nn.Linear(self.reader.size, data.outputs)


def stretched(importance: Tensor) -> StepScores:
    """From 0 to 1 within the episode, since these methods' own units mean nothing."""
    values = importance.detach().float().cpu().numpy()
    return StepScores((values - values.min()) / (np.ptp(values) or 1))


def belief(outputs: Tensor, final: Tensor) -> Tensor:
    """How strongly `outputs` (..., output) favour the outcome that the `final` ones predict.

    That is its class's probability, or the distance from the mean return to its side.
    """
    if len(final) == 1:
        return outputs[..., 0] * final.sign()
    return outputs.softmax(-1)[..., final.argmax()]
