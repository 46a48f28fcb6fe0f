"""Stretches of episodes, read from the store a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore


@dataclass(frozen=True)
class Batch:
    """Observations end to end, so that no work is spent on padding."""

    observations: Tensor
    present: Tensor
    """(stretch, step): true where the stretch has an observation."""
    targets: Tensor

    @classmethod
    def of(
        cls, stretches: Sequence[Array], targets: Array, steps: int, device: torch.device
    ) -> Self:
        """Lay `stretches` out on at least `steps` steps."""
        lengths = np.array([len(stretch) for stretch in stretches])
        present = np.arange(max(steps, lengths.max())) < lengths[:, None]
        joined = np.concatenate(stretches, dtype=np.float32 if stretches[0].ndim == 2 else None)
        arrays = joined, present, targets
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))

    @classmethod
    def alone(cls, observations: Array, device: torch.device) -> Self:
        """One episode, whose outcome is unknown."""
        return cls.of([observations], np.zeros(1), 1, device)

    def steps_left(self) -> Tensor:
        """(stretch, step): 1 at a stretch's last step, and 0 past it."""
        return self.present.flip(1).cumsum(1).flip(1)

    def mean_over_steps(self, per_step: Tensor) -> Tensor:
        """One for each stretch: an outcome is one piece of evidence, however long its episode."""
        return (per_step * self.present).sum(1) / self.present.sum(1)

    def at_last_step(self, per_step: Tensor) -> Tensor:
        """From (stretch, step, ...) to (stretch, ...)."""
        return per_step[torch.arange(len(per_step)), self.present.sum(1) - 1]

    def spread_out(self, per_observation: Tensor, padding: Tensor | float = 0.0) -> Tensor:
        """From (observation, ...) to (stretch, step, ...)."""
        laid_out = per_observation.new_zeros(*self.present.shape, *per_observation.shape[1:])
        laid_out += padding
        laid_out[self.present] = per_observation
        return laid_out


def spans(lengths: Array, clip: int | None) -> Array:
    """Rows of (episode, start, stop): whole episodes, or every window of `clip` steps."""
    if clip is None:
        return np.stack([np.arange(len(lengths)), np.zeros_like(lengths), lengths], axis=1)
    counts = np.maximum(lengths - clip + 1, 1)
    episode = np.repeat(np.arange(len(lengths)), counts)
    start = np.arange(counts.sum()) - (counts.cumsum() - counts)[episode]
    return np.stack([episode, start, np.minimum(start + clip, lengths[episode])], axis=1)


def jittered(lengths: Array, jitter: int, rng: np.random.Generator) -> Array:
    """Lengths changed at random. `read_batch` fills a longer episode with black steps."""
    changed: Array = (lengths + rng.integers(-jitter, jitter + 1, len(lengths))).clip(1)
    return changed


def read_batch(
    episodes: EpisodeStore, rows: Array, targets: Array, steps: int, device: torch.device
) -> Batch:
    stretches = []
    for index, start, stop in rows.tolist():
        read = episodes.observations(index, start, stop)
        black = np.zeros((stop - start - len(read), *read.shape[1:]), read.dtype)
        stretches.append(np.concatenate([read, black]) if len(black) else read)
    return Batch.of(stretches, targets[rows[:, 0]], steps, device)


def read_ahead(read: Callable[[Array], Batch], plan: Iterable[Array]) -> Iterator[Batch]:
    """As `map`, but the next batch is read while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        pending = deque[Future[Batch]]()
        for rows in plan:
            pending.append(reader.submit(read, rows))
            if len(pending) > 1:
                yield pending.popleft().result()
        yield from (last.result() for last in pending)
