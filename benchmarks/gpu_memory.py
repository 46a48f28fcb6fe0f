"""The tensors that a training step holds at once on a GPU, counted without one.

The step runs on torch's `meta` device, which has shapes but no values. A real GPU also holds its
CUDA context, cuDNN's workspaces and the allocator's slack.
"""

import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.fx.experimental import _config
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.measuring import Line
from dsi.detectors.api import detector_class
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary

_GRIDWORLD, _PONG, _SEAQUEST = (84, 28, 28, 3), (200, 80, 80, 1), (200, 84, 84, 1)
_JOBS = {
    "`dsi` on GridWorld": ("dsi", {}, _GRIDWORLD),
    "`dsi` on Pong": ("dsi", {"batch_size": 16}, _PONG),
    "`dsi` on Seaquest": ("dsi", {"batch_size": 16}, _SEAQUEST),
    "`dsi-causal` on Pong": ("dsi-causal", {}, _PONG),
    "`attention-rnn`, a peer, on Pong": ("attention-rnn", {"batch_size": 16}, _PONG),
}


def steps(folder: Path) -> Iterator[Line]:
    for name, job in _JOBS.items():
        yield Line(f"GPU memory: {name}", "counted", _peak_bytes(*job) / 1e9, "GB")


class _Tally(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counted = weakref.WeakSet[torch.UntypedStorage]()
        self.held = self.peak = 0

    def _add(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any, options: Any = None):
        result = operation(*arguments, **options or {})
        for each in tree_leaves(result):
            is_there = isinstance(each, torch.Tensor) and each.is_meta
            if is_there and (storage := each.untyped_storage()) not in self.counted:
                self.counted.add(storage)
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result


@_config.patch(meta_nonzero_assume_all_nonzero=True)  # every episode has the full length
def _peak_bytes(method: str, settings: dict[str, Any], shape: tuple[int, ...]) -> int:
    kind, device = detector_class(method), torch.device("meta")
    chosen = kind.settings_type(**settings)
    data = DataSummary(observation_shape=shape[1:], longest=shape[0], classes=("loss", "win"))
    episodes = [np.zeros(shape, np.uint8)] * chosen.batch_size
    with _Tally() as tally:
        detector = kind.untrained(chosen, data, 0).to(device)
        batch = Batch.of(episodes, np.zeros(len(episodes), int), shape[0], device)
        for _, loss in detector.losses(batch):
            loss.backward()
    moments_of_adam = 2 * sum(each.nbytes for each in detector.parameters())
    return tally.peak + moments_of_adam + batch.observations.nbytes  # the batch that is read ahead
