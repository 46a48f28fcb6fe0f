"""The one training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from tqdm import tqdm

from dsi.detectors.base import Resume
from dsi.detectors.batches import Batch, jittered, read_ahead, read_batch, spans
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.device import claim_device, hardware_name, reproducible, seed_generators
from dsi.runtime.memory import memory_shortage
from dsi.runtime.progress import counter

if TYPE_CHECKING:
    from dsi.detectors.learned import LearnedDetector

LearnedT = TypeVar("LearnedT", bound="LearnedDetector[Any]")

MAX_BATCH_BYTES = 4 * 2**30


class Supervisor:
    """Decides which episodes are trained on, and when to stop. This one: all, for every epoch."""

    held_out = np.zeros(0, np.int64)

    def should_stop(self) -> bool:
        """Asked once after each batch."""
        return False

    def finish(self) -> None:
        """Leave the detector with its final weights."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a checkpoint."""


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
        self, detector: "LearnedDetector[Any]", episodes: EpisodeStore, resume: Resume | None
    ) -> None:
        self.detector, self.episodes, self.settings = detector, episodes, detector.settings
        self._refuse_oversized_batches()
        self.targets = detector.data.targets(episodes.outcomes)
        self.optimisers, self.supervisor = detector.optimisers(), detector.supervisor(episodes)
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
        self.supervisor.finish()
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
                if self.supervisor.should_stop():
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
        rows = rng.permutation(rows[~np.isin(rows[:, 0], self.supervisor.held_out)])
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
                "supervisor": self.supervisor.state_dict(),
            }
        )

    def _restore(self) -> None:
        if saved := self.checkpoint.load():
            self.epoch, self.batch = saved["position"]
            self.started -= saved["seconds"]
            self.detector.load_state_dict(saved["weights"])
            self.supervisor.load_state_dict(saved["supervisor"])
            for name, optimiser in self.optimisers.items():
                optimiser.load_state_dict(saved["optimisers"][name])
