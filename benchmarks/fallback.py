"""The windy lander, handed over to Gymnasium's heuristic at the live alarm.

The alarm is set on recorded episodes, and all rows are then played on the same new ones. The blind
row hands over at the same steps as the alarm, but in other episodes.
"""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

import dsi
from benchmarks.agents import lander
from dsi.pipeline.evaluation.attack import points_between

_RECORDED, _NEW = range(200), range(1000, 1200)


def play(seed: int, is_due: Callable[[int, np.ndarray], bool]) -> tuple[bool, float]:
    """Whether it landed, and the step at which the heuristic took over."""
    env, lander.rng, handover = lander.make(), np.random.default_rng(seed), np.inf
    observation, step, ends = env.reset(seed=seed)[0], 0, ()
    while not any(ends):
        if step < handover and is_due(step, observation):
            handover = step
        action = lander(observation) if step < handover else heuristic(env, observation)
        observation, reward, *ends, _ = env.step(action)
        step += 1
    return lander.outcome(0, {"terminated": ends[0], "last_reward": reward}), handover


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        with dsi.RecordEpisodes(lander.make(), Path(folder, "a.h5"), outcome=lander.outcome) as env:
            lander.play(env, _RECORDED)
        stream = dsi.explain(Path(folder, "a.h5")).model.stream()

    def sounds(step: int, observation: np.ndarray) -> bool:
        if not step:
            stream.reset()
        return stream(observation).alarm

    def at(steps: list[float]) -> list[bool]:
        pairs = zip(_NEW, steps, strict=True)
        return [play(seed, lambda step, _, due=due: step >= due)[0] for seed, due in pairs]

    wins, alarms = zip(*(play(seed, sounds) for seed in _NEW), strict=True)
    rows = {"never": at([np.inf] * len(_NEW)), "at the alarm": wins}
    rows["at another episode's alarm"] = at(np.roll(alarms, 1).tolist())
    rows["from the start"] = at([0] * len(_NEW))
    print(f"| Handed over | Landings of {len(_NEW)} | Gain, points |\n|---|--:|--:|")
    for name, own in rows.items():
        gain = points_between(np.array(rows["never"]), np.array(own))
        print(f"| {name} | {sum(own)} |", "{:.1f} [{:.1f}, {:.1f}] |".format(*gain))


if __name__ == "__main__":
    main()
