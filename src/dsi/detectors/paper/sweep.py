"""Trains detectors that differ only in their loss weights.

G's training does not depend on D, so they share one G, and its first convolution of each batch.
Each ends as it would have alone.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from dsi.detectors.base import Resume
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.paper.masking import MaskingDetector
from dsi.detectors.paper.settings import MaskSettings
from dsi.detectors.training import train
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore

_WEIGHTS = {"importance_weight", "compactness_weight", "reverse_weight"}


def fit_sweep(
    kind: type[MaskingDetector[Any]],
    episodes: EpisodeStore,
    variants: Sequence[MaskSettings],
    seed: int,
    resume: Resume | None = None,
) -> list[MaskingDetector[Any]]:
    if len({each.model_dump_json(exclude=_WEIGHTS) for each in variants}) != 1:
        raise ValueError("a sweep's variants may differ only in their loss weights")
    data = DataSummary.of(episodes)
    resume = resume and Resume(resume.path, f"{resume.code} {variants}")
    sweep = train(lambda: _Sweep(kind(variants[0], data, seed), variants), episodes, seed, resume)
    for member in sweep.members.values():
        member.provenance = sweep.provenance
    return list(sweep.members.values())


class _Sweep(LearnedDetector[MaskSettings]):
    method = "sweep"

    def __init__(self, first: MaskingDetector[Any], variants: Sequence[MaskSettings]) -> None:
        super().__init__(first.settings, first.data, first.seed)
        self.first, self.clip = first, first.clip
        self.members = {}
        for number, settings in enumerate(variants):
            member = deepcopy(first, {id(first.predictor): first.predictor}) if number else first
            member.settings = settings
            self.members[f"detector {number + 1}"] = member
        self.networks = nn.ModuleDict(self.members)

    def optimisers(self) -> dict[str, Optimizer]:
        maskers = {name: self.adam(each.masker.parameters()) for name, each in self.members.items()}
        return maskers | {"predictor": self.adam(self.first.predictor.parameters())}

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        return self.first.shared_losses(batch, self.members)

    def _score(self, observations: Array) -> StepScores:
        return self.first.score(observations)
