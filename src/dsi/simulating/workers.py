"""Runs jobs on every core, each process with a simulator of its own."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any

import cloudpickle
import gymnasium as gym
from joblib.externals import loky

from dsi.errors import DsiError
from dsi.runtime.interrupts import stop_if_asked
from dsi.simulating.forks import POLL_SECONDS, Result, serve
from dsi.simulating.simulator import Simulator, global_randomness_kept, users_code

log = logging.getLogger(__name__)

Job = tuple[str, tuple[Any, ...]]
"""An episode's name, and the arguments that follow the simulator."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_packed_setup = b""


class Workers:
    def __init__(self, simulator: Simulator, pool: Any, count: int) -> None:
        self._simulator, self._pool, self._count = simulator, pool, count

    def run(self, work: Callable[..., Result], jobs: Iterable[Job]) -> Iterator[tuple[str, Result]]:
        """Each job's name and result, as they come. Only a few jobs are in memory at a time."""
        if self._pool is None:
            yield from ((name, work(self._simulator, *arguments)) for name, arguments in jobs)
            return
        waiting, running = iter(jobs), dict[Future[Result], str]()
        while True:
            for name, arguments in islice(waiting, 2 * self._count - len(running)):
                running[self._pool.submit(_in_worker, work, *arguments)] = name
            if not running:
                return
            done = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
            stop_if_asked()
            yield from ((running.pop(future), future.result()) for future in done)


@contextmanager
def workers_like(simulator: Simulator, count: int | None, jobs: int) -> Iterator[Workers]:
    """A `count` of 1 works in this process, and None on every core."""
    count = min(count or loky.cpu_count(), jobs)
    try:
        packed = _packed(simulator) if count > 1 else None
    except (pickle.PicklingError, TypeError) as error:
        log.warning("warning: one core is used, since the policy cannot be copied (%s)", error)
        packed = None
    if packed is None:
        with global_randomness_kept():
            yield Workers(simulator, None, 1)
        return
    # Unlike multiprocessing, loky neither forks running threads nor reruns the user's script.
    pool = loky.ProcessPoolExecutor(
        count, initializer=_begin, initargs=(packed, os.getpid()), env=_ONE_THREAD
    )
    try:
        yield Workers(simulator, pool, count)
    except BrokenExecutor:
        raise DsiError(
            "a worker died: the simulator crashed, or memory ran out; try fewer --workers"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _packed(simulator: Simulator) -> bytes:
    """With the environment's registration, if the user's own program may have made it."""
    spec = simulator.env.unwrapped.spec
    names = [spec.id] if spec and not isinstance(simulator.setup.policy, str) else []
    registered = {name: gym.registry[name] for name in names if name in gym.registry}
    return bytes(cloudpickle.dumps((simulator.setup, simulator.longest, registered)))


def _begin(packed_setup: bytes, parent: int) -> None:
    global _packed_setup
    _packed_setup = packed_setup
    serve(parent)


def _in_worker(work: Callable[..., Result], *arguments: Any) -> Result:
    return work(_own_simulator(), *arguments)


@cache
def _own_simulator() -> Simulator:
    try:
        with users_code("copying the policy and the environment"):
            setup, longest, registered = pickle.loads(_packed_setup)  # never from a file
        gym.registry.update(registered)
        return Simulator(setup, longest)
    except DsiError as error:
        raise DsiError(f"in a worker: {error}; --workers 1 needs no second process") from None
