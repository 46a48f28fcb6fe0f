"""Starts the workers, counts their steps, and keeps snapshots and the resume checkpoint."""

import logging
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dsi.errors import DsiError
from dsi.pipeline.agents.a3c.settings import A3cSettings
from dsi.pipeline.agents.a3c.shared import SharedAdam
from dsi.pipeline.agents.a3c.worker import MakeEnv, network_for, work
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.device import hardware_name
from dsi.runtime.progress import counter

log = logging.getLogger(__name__)


@dataclass
class Run:
    """What training has produced so far."""

    steps: int = 0
    seconds: float = 0.0
    games: list[tuple[int, float]] = field(default_factory=list)
    """The step count at the end of each game, and its score."""
    snapshots: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    """Half-precision weights by step count."""
    hardware: list[str] = field(default_factory=list)
    """Several, if it was resumed elsewhere."""


def train(
    make_env: MakeEnv,
    settings: A3cSettings,
    snapshot_steps: Sequence[int],
    seed: int,
    resume_file: Path | None = None,
    code: str = "",
    threads: int | None = None,
) -> Run:
    """Train up to the last of `snapshot_steps`. Workers race, so no two runs are equal."""
    torch.manual_seed(seed)
    network = network_for(make_env(), settings.channels)
    shared = SharedAdam.of(network)
    checkpoint = Checkpoint(resume_file, f"{settings.model_dump_json()} {seed} {code}")
    run = _restore(checkpoint, shared, snapshot_steps)
    pending = sorted(set(snapshot_steps) - set(run.snapshots))
    if not pending:
        return run

    if threads is not None and threads < settings.workers:
        log.info("%d worker(s) instead of %d, one for each thread", threads, settings.workers)
        settings = settings.model_copy(update={"workers": threads})
    started = time.monotonic() - run.seconds
    rollouts = _rollouts(make_env, settings, shared, np.random.default_rng([seed, run.steps]))
    bar = counter("A3C steps", pending[-1], run.steps)
    run.hardware = list(dict.fromkeys([*run.hardware, hardware_name(torch.device("cpu"))]))

    def save() -> None:
        checkpoint.save({"run": vars(run), "shared": vars(shared)})

    with ExitStack() as on_exit, closing(rollouts), bar:
        on_exit.callback(save)  # also when a time limit ends the job
        while pending:
            finished = next(rollouts)
            run.steps += settings.rollout_steps * settings.envs_per_worker
            run.seconds = time.monotonic() - started
            run.games += [(run.steps, score) for score in finished]
            if finished:
                bar.set_postfix(score=np.mean([game[1] for game in run.games[-30:]]), refresh=False)
            while pending and run.steps >= pending[0]:
                shared.copy_to(network)
                weights = network.state_dict()
                run.snapshots[pending.pop(0)] = {name: weights[name].half() for name in weights}
            bar.update(run.steps - bar.n)  # may stop the job, so it follows the snapshots
            if checkpoint.is_due():
                save()
    log.info("%d steps at %.0f a second", run.steps, run.steps / run.seconds)
    return run


def _restore(checkpoint: Checkpoint, shared: SharedAdam, snapshot_steps: Sequence[int]) -> Run:
    saved = checkpoint.load()
    if saved is None:
        return Run()
    run = Run(**saved["run"])
    if any(steps <= run.steps and steps not in run.snapshots for steps in snapshot_steps):
        log.warning("the checkpoint is past a snapshot that it did not keep: starting afresh")
        return Run()
    for name, tensor in vars(shared).items():
        tensor.copy_(saved["shared"][name])
    return run


def _rollouts(
    make_env: MakeEnv, settings: A3cSettings, shared: SharedAdam, rng: np.random.Generator
) -> Generator[list[float], None, None]:
    """Run the workers, and yield the scores of the games that each rollout finished."""
    context = torch.multiprocessing.get_context("spawn")
    workers = {}
    try:
        for seed in rng.integers(2**31, size=settings.workers).tolist():
            reader, writer = context.Pipe(duplex=False)
            arguments = make_env, settings, seed, shared, writer
            process = context.Process(target=work, args=arguments, daemon=True)
            process.start()
            workers[reader] = process
            writer.close()  # so that a dead worker reads as the end of its pipe
        while True:
            ready = wait(list(workers))
            for reader, process in workers.items():
                try:
                    if reader in ready:
                        yield reader.recv()
                except EOFError:
                    process.join()
                    raise DsiError(f"an A3C worker died (exit code {process.exitcode})") from None
    finally:
        for process in workers.values():
            process.terminate()
            process.join()
