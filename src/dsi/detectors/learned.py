"""What a learned detector supplies to the training loop."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Self, TypeVar

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from dsi.detectors.base import Detector, Resume
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.encoders import Encoder
from dsi.detectors.settings import TrainingSettings
from dsi.detectors.training import Supervisor, train
from dsi.episodes.scores import spread, warn_if_collapsed
from dsi.episodes.store import EpisodeStore

TrainingT = TypeVar("TrainingT", bound=TrainingSettings)

_EPISODES_CHECKED_FOR_COLLAPSE = 64


class LearnedDetector(Detector[TrainingT]):
    """A subclass builds its networks, and supplies `losses` and `_score`."""

    clip: int | None = None
    """If set, training sees every window of this many steps instead of whole episodes."""

    def optimisers(self) -> dict[str, Optimizer]:
        return {"network": self.adam(self.parameters())}

    def adam(self, parameters: ParamsT) -> Optimizer:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        return torch.optim.Adam(parameters, rate, weight_decay=decay, fused=True)

    @abstractmethod
    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        """Yield (optimiser, loss); the loop makes that update before it asks for the next."""

    def prepare(self, episodes: EpisodeStore) -> None:
        """Measure what the networks need to know before training, such as a mean."""
        for module in self.modules():
            if isinstance(module, Encoder):
                module.measure(episodes)

    def after_epoch(self) -> None:
        """For a subclass that watches its training."""

    def finish(self, episodes: EpisodeStore) -> None:
        """Called once the loop has left the final weights."""

    def supervisor(self, episodes: EpisodeStore) -> Supervisor:
        return Supervisor()

    @property
    def batch_size(self) -> int:
        return self.settings.batch_size

    @property
    def max_length(self) -> int:
        return self.settings.max_length or self.data.longest

    @property
    def steps(self) -> int:
        """The length to which a batch is padded."""
        return self.clip or self.max_length

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @classmethod
    def fit(
        cls, episodes: EpisodeStore, settings: TrainingT, seed: int, resume: Resume | None = None
    ) -> Self:
        detector = cls.train_for(DataSummary.of(episodes), episodes, settings, seed, resume)
        sample = range(0, len(episodes), math.ceil(len(episodes) / _EPISODES_CHECKED_FOR_COLLAPSE))
        warn_if_collapsed(spread(detector.score(episodes.observations(i)).score for i in sample))
        return detector

    @classmethod
    def train_for(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        settings: TrainingT,
        seed: int,
        resume: Resume | None,
    ) -> Self:
        data = data.model_copy(update={"stream_shapes": {}})  # it reads the observations alone
        return train(lambda: cls(settings, data, seed), episodes, seed, resume)
