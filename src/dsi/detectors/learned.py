"""What a learned detector supplies, and the one loop that trains it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT
from tqdm import tqdm

from dsi.detectors.base import Detector, Resume
from dsi.detectors.batches import Batch, jittered, read_ahead, read_batch, spans
from dsi.detectors.data import DataSummary, minority_count
from dsi.detectors.losses import outcome_errors, outcome_loss
from dsi.detectors.networks.encoders import Encoder
from dsi.detectors.optimiser import clipped_adamw
from dsi.detectors.settings import PeerSettings, TrainingSettings
from dsi.detectors.stopping import EarlyStopping, held_out_among
from dsi.episodes.record import Array
from dsi.episodes.scores import spread, warn_if_collapsed
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.device import claim_device, hardware_name, reproducible, seed_generators
from dsi.runtime.memory import memory_shortage
from dsi.runtime.progress import counter

TrainingT = TypeVar("TrainingT", bound=TrainingSettings)
LearnedT = TypeVar("LearnedT", bound="LearnedDetector[Any]")

MAX_BATCH_BYTES = 4 * 2**30
_EPISODES_CHECKED_FOR_COLLAPSE = 64


class LearnedDetector(Detector[TrainingT]):
    """A subclass builds its networks, and supplies `_score` and either `predict` or `losses`."""

    clip: int | None = None
    """If set, training sees every window of this many steps instead of whole episodes."""
    always_stops_early: ClassVar[bool] = False
    """Otherwise it does so only with the setting `early_stopping`."""

    def predict(self, batch: Batch) -> Tensor:
        """(episode, output): class logits, or a standardised return."""
        raise NotImplementedError(f"{self.method} supplies no `predict`")

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        """Yield (optimiser, loss); the loop makes that update before it asks for the next."""
        yield "network", outcome_loss(self.predict(batch), batch.targets)

    def held_out_errors(self, batch: Batch) -> Tensor:
        """One for each episode. Early stopping watches their mean."""
        return outcome_errors(self.predict(batch), batch.targets)

    def optimisers(self) -> dict[str, Optimizer]:
        if isinstance(self.settings, PeerSettings) and self.settings.network == "small":
            return {"network": clipped_adamw(self.parameters(), self.settings)}
        return {"network": self.adam(self.parameters())}

    def adam(self, parameters: ParamsT) -> Optimizer:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        return torch.optim.Adam(parameters, rate, weight_decay=decay, fused=True)

    def prepare(self, episodes: EpisodeStore) -> None:
        """Measure what the networks need to know before training, such as a mean."""
        for module in self.modules():
            if isinstance(module, Encoder):
                module.measure(episodes)

    def after_epoch(self) -> None:
        """For a subclass that watches its training."""

    def finish(self, episodes: EpisodeStore) -> None:
        """Called once the loop has left the final weights."""

    def held_out(self, episodes: EpisodeStore) -> Array:
        """The episodes that decide when training stops; none if it runs for all its epochs."""
        if self.always_stops_early or getattr(self.settings, "early_stopping", False):
            return held_out_among(self.data.targets(episodes.outcomes), self.seed)
        return np.zeros(0, np.int64)

    @property
    def batch_size(self) -> int:
        return self.settings.batch_size

    @property
    def max_length(self) -> int:
        return self.settings.max_length or self.data.longest

    @property
    def steps(self) -> int:
        """The least length to which a batch is padded."""
        return self.clip or 1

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
        data = data.observations_only()
        return train(lambda: cls(settings, data, seed), episodes, seed, resume)


def train(
    build: Callable[[], LearnedT], episodes: EpisodeStore, seed: int, resume: Resume | None
) -> LearnedT:
    device = claim_device()
    with reproducible(seed, device):
        try:
            detector = build()
        except DsiError as error:
            raise DsiError(f"{episodes.path}: {error}") from None
        detector.prepare(episodes)
        try:
            seconds = Training(detector.to(device), episodes, resume).run()
        except (MemoryError, RuntimeError) as error:
            if not (shortage := memory_shortage(error)):
                raise
            raise DsiError(f"{shortage}. A lower batch_size or max_length needs less") from error
    detector.provenance = {
        "episodes_digest": episodes.digest,
        "training_seconds": round(seconds, 1),
        "hardware": hardware_name(device),
    }
    return detector.eval()


class Training:
    """Every random draw follows from (seed, epoch, batch), so a resumed run equals a whole one."""

    def __init__(
        self, detector: LearnedDetector[Any], episodes: EpisodeStore, resume: Resume | None
    ) -> None:
        self.detector, self.episodes, self.settings = detector, episodes, detector.settings
        self._refuse_oversized_batches()
        self.targets = detector.data.targets(episodes.outcomes)
        self.optimisers, self.held_out = detector.optimisers(), detector.held_out(episodes)
        self.stopping = self._early_stopping() if len(self.held_out) else None
        identity = [detector.method, self.settings, detector.seed, episodes.digest]
        self.checkpoint = Checkpoint(
            resume.path if resume else None, repr([*identity, resume and resume.code])
        )
        self.epoch = self.batch = 0
        self.started = time.monotonic()
        self._restore()

    def run(self) -> float:
        """Train, and return the seconds that it took over all attempts."""
        with counter("training", 100) as bar:
            self._run_epochs(bar)
            bar.update(100 - bar.n)
        if self.stopping:
            self.stopping.finish()
        seed_generators(self.detector.seed, self.detector.device)  # as in a run that was resumed
        self.detector.finish(self.episodes)
        return time.monotonic() - self.started

    def _run_epochs(self, bar: "tqdm[Any]") -> None:
        epochs = self.settings.epochs
        while self.epoch < epochs:
            plan, history = self._plan_epoch(), defaultdict(list)
            for batch in self._batches(plan[self.batch :]):
                done = (self.epoch + self.batch / len(plan)) / epochs
                for name, loss in self._update(batch):
                    history[name].append(loss)
                if self.stopping and self.stopping.should_stop():
                    return
                self.batch += 1
                bar.update(int(100 * done) - bar.n)
                if self.checkpoint.is_due():
                    self._save()
            self.epoch, self.batch = self.epoch + 1, 0
            self.detector.after_epoch()
            means = {f"{name} loss": np.mean(losses) for name, losses in history.items()}
            bar.set_postfix(means, refresh=False)

    def _plan_epoch(self) -> list[np.ndarray]:
        rng = np.random.default_rng([self.detector.seed, self.epoch])
        lengths = jittered(self.episodes.lengths, self.settings.length_jitter, rng)
        rows = spans(lengths.clip(max=self.detector.max_length), self.detector.clip)
        rows = rng.permutation(rows[~np.isin(rows[:, 0], self.held_out)])
        size = self.detector.batch_size
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _batches(self, plan: list[np.ndarray]) -> Iterator[Batch]:
        """On a CPU, a second thread would take the core of another job."""
        steps, device = self.detector.steps, self.detector.device

        def read(rows: np.ndarray) -> Batch:
            return read_batch(self.episodes, rows, self.targets, steps, device)

        return map(read, plan) if device.type == "cpu" else read_ahead(read, plan)

    def _update(self, batch: Batch) -> Iterator[tuple[str, float]]:
        detector = self.detector
        words = np.random.SeedSequence([detector.seed, self.epoch, self.batch])
        seed_generators(int(words.generate_state(1)[0]), detector.device)
        for name, loss in detector.losses(batch):
            if not math.isfinite(value := loss.item()):
                raise DsiError(
                    f"{self.episodes.path}: the {name} loss became {value} in epoch"
                    f" {self.epoch + 1}; try a lower learning_rate"
                )
            self.optimisers[name].zero_grad()
            loss.backward()
            self.optimisers[name].step()
            yield name, value

    def _early_stopping(self) -> EarlyStopping[LearnedDetector[Any]]:
        episodes, size = self.episodes, self.detector.batch_size
        per_epoch = math.ceil((len(episodes) - len(self.held_out)) / size)
        rare_share = max(minority_count(episodes.outcomes), 1) / len(episodes)
        return EarlyStopping(self.detector, self._held_out_error, per_epoch, rare_share)

    def _held_out_error(self, detector: LearnedDetector[Any]) -> float:
        rows = spans(self.episodes.lengths.clip(max=detector.max_length), detector.clip)
        rows = rows[np.isin(rows[:, 0], self.held_out)]
        batches = (
            read_batch(self.episodes, part, self.targets, detector.steps, detector.device)
            for part in np.array_split(rows, math.ceil(len(rows) / detector.batch_size))
        )
        return float(torch.cat([detector.held_out_errors(batch) for batch in batches]).mean())

    def _refuse_oversized_batches(self) -> None:
        size = min(self.detector.batch_size, len(self.episodes))
        steps = self.detector.clip or self.detector.max_length
        needed = size * steps * self.episodes.observations(0, 0, 1).nbytes
        if needed > MAX_BATCH_BYTES:
            raise DsiError(
                f"{self.episodes.path}: a batch would hold {needed / 2**30:.1f} GiB, past the limit"
                f" of {MAX_BATCH_BYTES // 2**30}; lower batch_size or max_length, or shrink frames"
            )

    def _save(self) -> None:
        self.checkpoint.save(
            {
                "position": [self.epoch, self.batch],
                "seconds": time.monotonic() - self.started,
                "weights": self.detector.state_dict(),
                "optimisers": {name: each.state_dict() for name, each in self.optimisers.items()},
                "stopping": self.stopping and self.stopping.state_dict(),
            }
        )

    def _restore(self) -> None:
        if saved := self.checkpoint.load():
            self.epoch, self.batch = saved["position"]
            self.started -= saved["seconds"]
            self.detector.load_state_dict(saved["weights"])
            if self.stopping:
                self.stopping.load_state_dict(saved["stopping"])
            for name, optimiser in self.optimisers.items():
                optimiser.load_state_dict(saved["optimisers"][name])
