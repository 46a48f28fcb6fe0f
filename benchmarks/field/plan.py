"""Which runs make up each table."""

from dataclasses import dataclass, replace

import numpy as np

import dsi
from benchmarks.field.tasks import TASKS
from benchmarks.field.traps import TRAPS

SEEDS = range(3)


@dataclass(frozen=True)
class Data:
    task: str
    count: int = 0
    """The task's first so many episodes. A trap has a size of its own."""
    noise: float = 0.0
    """Added to each signal, in its own standard deviations."""

    def episodes(self, seed: int) -> list[dsi.Episode]:
        if self.task in TRAPS:
            return TRAPS[self.task](seed)
        episodes, rng = TASKS[self.task].first(self.count), np.random.default_rng(seed)
        if not self.noise:
            return episodes
        spread = self.noise * np.concatenate([each.observations for each in episodes]).std(0)
        return [
            replace(each, observations=rng.normal(each.observations, spread)) for each in episodes
        ]


def _sized(**counts: tuple[int, ...]) -> list[Data]:
    return [Data(task.replace("_", "-"), n) for task, sizes in counts.items() for n in sizes]


_VECTORS = "cartpole", "lander", "lander-return", "frozenlake", "fetch-state", "screws", "sensors"

GROUPS = {
    "vectors": _sized(
        cartpole=(100,),
        lander=(200,),
        lander_return=(200,),
        frozenlake=(400,),
        fetch_state=(50, 100),
        fetch_few_failures=(70,),
        screws=(300,),
        sensors=(99,),
    ),
    "video": _sized(fetch_scene=(100, 300), square=(400,)),
    "sealed": _sized(double_pendulum=(200,), breakout=(200,)),
    "streams": _sized(fetch_wrist=(100,), fetch_all=(100,)),
    "sizes": [
        Data(task, min(count, TASKS[task].size))
        for task in (*_VECTORS, "fetch-scene", "square")
        for count in (50, 100, TASKS[task].size)
    ],
    "noisy": [
        Data(task, count, noise)
        for task in ("cartpole", "lander", "fetch-state")
        for count, noise in ((50, 1.0), (100, 1.0), (100, 2.0))
    ],
    "traps": list(map(Data, TRAPS)),
}
