"""The live alarm on Fetch: set on two thirds of the episodes, and tried on the rest."""

import time

import numpy as np

import dsi
from benchmarks.field.tasks import TASKS
from dsi.pipeline.statistics import over_episodes

_EPISODES, _THIRDS, _IN_TIME = 300, 3, 15
_CAMERA = 480, 480


def first_alarm(model: dsi.Detector, episode: dsi.Episode) -> float:
    stream = model.stream()
    return next((n for n, each in enumerate(episode.observations) if stream(each).alarm), np.inf)


def frames_a_second(model: dsi.Detector, episode: dsi.Episode) -> float:
    """In CPU time, on frames as large as a camera's."""
    rows, columns = (
        -(-side // had) for side, had in zip(_CAMERA, episode.observations.shape[1:3], strict=True)
    )
    frames, stream = episode.observations.repeat(rows, 1).repeat(columns, 2), model.stream()
    started = time.process_time()
    return len(list(map(stream, frames))) / (time.process_time() - started)


def _percent(flags: np.ndarray) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(*over_episodes(100.0 * flags)) + f" of {len(flags)}"


def main() -> None:
    print(f"| Input | False alarms | Caught within {_IN_TIME} steps | Caught | Median delay |")
    for task in ("fetch-state", "fetch-scene"):
        episodes = TASKS[task].first(_EPISODES)
        alarms = np.zeros(len(episodes))
        for third in range(_THIRDS):
            known = [each for n, each in enumerate(episodes) if n % _THIRDS != third]
            model = dsi.explain(known, seed=third).model
            alarms[third::_THIRDS] = [first_alarm(model, each) for each in episodes[third::_THIRDS]]
        failed = np.array([each.outcome == "failure" for each in episodes])
        delays = (alarms - [each.truth["cause"].argmax() for each in episodes])[failed]
        flags = np.isfinite(alarms[~failed]), delays <= _IN_TIME, np.isfinite(delays)
        cells = task, *map(_percent, flags), f"{np.median(delays[np.isfinite(delays)]):g}"
        print(f"| {' | '.join(cells)} | {(delays < 0).sum()} before the fault", flush=True)
    print(f"{frames_a_second(model, episodes[0]):.0f} camera frames a second")


if __name__ == "__main__":
    main()
