"""The paper's method: one training step."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import dsi
from benchmarks.measuring import Line, apart, seconds_of
from benchmarks.plain import PlainDsi
from dsi.detectors.batches import spans
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import Training
from dsi.detectors.methods.dsi import Dsi
from dsi.detectors.settings import DsiSettings
from dsi.pipeline.stages.episodes import collect_episodes
from dsi.pipeline.tasks.gridworld import GridWorld
from dsi.runtime.device import claim_device

_GRIDWORLD_STEPS, _ATARI_STEPS = 84, 200
_TIMED_STEPS = 2


def step(folder: Path) -> Iterator[Line]:
    batch = _gridworld(folder, 64), _GRIDWORLD_STEPS
    plain = apart(_plain_step, *batch)
    ours = apart(_our_step, *batch)
    work = "A step of the paper's CNN-LSTM, 64 GridWorld episodes"
    yield Line(work, f"{ours:.2f} s against {plain:.1f} s", plain / ours, at_least=5)
    rate, peak = apart(_operations, *batch) / ours / 1e9, apart(_matrix_product_rate) / 1e9
    measured = f"{rate:.0f} of {peak:.0f} GFLOP/s"
    yield Line("… share of the matrix-product rate", measured, 100 * rate / peak, "%")
    if any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name):
        halved = apart(partial(_our_step, mixed_precision=True), *batch)
        yield Line("… with `mixed_precision`", f"{halved:.2f} s", plain / halved)
    else:
        yield Line("… with `mixed_precision`", "this CPU has no bfloat16")


def beside_plain_code(folder: Path, is_small: bool) -> dict[str, dict[str, float]]:
    """A step on frames of Pong's size, with the defaults and with the settings for speed."""
    file, rng = folder / "frames.h5", np.random.default_rng(0)
    count, steps = (2, 12) if is_small else (16, _ATARI_STEPS)
    lengths = rng.integers(steps // 3, steps, count)
    videos = [rng.integers(256, size=(n, 80, 80), dtype="u1") for n in lengths]
    dsi.write_episodes(file, [dsi.Episode(each, n % 2 == 0) for n, each in enumerate(videos)])
    found = {"plain code": {"seconds": (plain := _plain_step(file, steps))}}
    for tuned in ([], ["mixed_precision"], ["mixed_precision", "compile_encoder"])[: 3 - is_small]:
        ours, waited = _our_step_and_wait(file, steps, **dict.fromkeys(tuned, True))
        times = {"seconds": ours, "waiting": waited, "speed-up": plain / ours}
        found[", ".join(tuned) or "defaults"] = times
    return found


def _gridworld(folder: Path, count: int) -> Path:
    collect_episodes(
        GridWorld(other_policy="explorer"), "train", 0, 0, count, folder / "episodes.h5"
    )
    return folder / "episodes.h5"


def _warm_seconds(work: Callable[[], object]) -> float:
    work()
    return statistics.mean(seconds_of(work) for _ in range(_TIMED_STEPS))


def _plain_step(file: Path, steps: int) -> float:
    with dsi.EpisodeStore(file) as store:
        videos = torch.zeros(len(store), steps, *store.observation_shape)
        for video, episode in zip(videos, store, strict=True):
            video[: len(episode)] = torch.from_numpy(episode.observations) / 255
        labels = torch.tensor([each == "success" for each in store.outcomes]).long()
    videos, device = videos.movedim(-1, 2).contiguous(), claim_device()
    model = PlainDsi(videos.shape[2], steps, device)
    return _warm_seconds(lambda: model.step(videos.to(device), labels.to(device)))


def _our_updates(store: dsi.EpisodeStore, steps: int, **settings: bool) -> Iterator[float]:
    """Yields each update's wait for its batch, whose reading the baseline is spared."""
    chosen = DsiSettings(max_length=steps, **settings)
    detector = Dsi(chosen, DataSummary.of(store), 0).to(claim_device())
    training = Training(detector, store, None)
    batches = training._batches([spans(store.lengths, None)] * (1 + _TIMED_STEPS))
    while True:
        started, batch = time.perf_counter(), next(batches)
        waited = time.perf_counter() - started
        list(training._update(batch))
        _synchronise()
        yield waited


def _our_step_and_wait(file: Path, steps: int, **settings: bool) -> tuple[float, float]:
    with dsi.EpisodeStore(file) as store:
        updates, waits = _our_updates(store, steps, **settings), []
        return _warm_seconds(lambda: waits.append(next(updates))), statistics.mean(waits[1:])


def _our_step(file: Path, steps: int, **settings: bool) -> float:
    return _our_step_and_wait(file, steps, **settings)[0]


def _synchronise() -> None:
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def _operations(file: Path, steps: int) -> int:
    """Of the convolutions and linear layers."""
    with dsi.EpisodeStore(file) as store, FlopCounterMode(display=False) as counter:
        next(_our_updates(store, steps))
    return counter.get_total_flops()


def _matrix_product_rate(side: int = 3072) -> float:
    matrix = torch.rand(side, side)
    return 2 * side**3 / _warm_seconds(lambda: matrix @ matrix)
