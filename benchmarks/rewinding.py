"""`dsi rewind` against exact values, and against 32 rollouts from every step.

Rewinding counts every step of its environment, those of its replays and checks too. The plain way
is charged only the expected steps of its rollouts, as if going back to a step were free. Its
successes are drawn from the exact probabilities, and its answer is its largest drop.
"""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.stats import binomtest

import dsi
from benchmarks.exact import TASKS, Task
from dsi.pipeline.statistics import over_episodes, over_seeds

_SEEDS, _FAILURES, _PLAIN = range(3), 40, 32
_CLEAR, _LEAD = 0.3, 2


class Counted(gym.Wrapper):
    steps = 0
    """Of all copies together. No fork is made of an environment that can be copied."""

    def step(self, action: Any) -> Any:
        Counted.steps += 1
        return super().step(action)


def record(task: Task, file: Path, seed: int) -> None:
    policy, failures = task.policy(seed), 0
    with dsi.RecordEpisodes(Counted(task.make()), file) as env:
        env.reset(seed=seed)
        while failures < _FAILURES:
            observation, done = env.reset()[0], False
            while not done:
                observation, reward, *ends, _ = env.step(policy(observation))
                done = any(ends)
            failures += not reward


def measured(task: Task, seed: int) -> tuple[list[dict[str, Any]], float]:
    """Facts of each failure, and the share of the plain way's steps."""
    rng, facts, plain_steps = np.random.default_rng(seed), [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        record(task, file := Path(folder, "runs.h5"), seed)
        Counted.steps = 0
        found = dsi.rewind(
            file, lambda: Counted(task.make()), task.policy(seed), success=1, seed=seed, workers=1
        )
        with dsi.EpisodeStore(file) as store:
            seen = [store.observations(int(each.episode)) for each in found.failures]
    for failure, observations in zip(found.failures, seen, strict=True):
        exact, steps_left = task.along(observations)
        plain_steps += _PLAIN * steps_left[:-1].sum()
        drops = -np.diff(exact, prepend=exact[0])
        step = drops.argmax()
        rival = drops[abs(np.arange(len(drops)) - step) > 1].max(initial=0)
        is_inside = (failure.curve.low <= exact) & (exact <= failure.curve.high)
        facts.append(
            {
                "kind": failure.kind,
                "clear": drops[step] >= max(_CLEAR, _LEAD * rival),
                "hit": failure.step == step,
                "plain hit": np.diff(rng.binomial(_PLAIN, exact)).argmin() + 1 == step,
                "all steps": is_inside,
                "open steps": is_inside[exact > 0.01],
                "ends": is_inside[[failure.first, failure.last]],
            }
        )
    return facts, Counted.steps / plain_steps


def _share(flags: list[bool]) -> str:
    low, high = binomtest(int(sum(flags)), len(flags)).proportion_ci(method="wilson")
    return f"{100 * np.mean(flags):.0f} [{100 * low:.0f}, {100 * high:.0f}] of {len(flags)}"


def _coverage(flags: list[np.ndarray]) -> str:
    rows = np.array([[each.sum(), len(each)] for each in flags])
    return "{:.0f} [{:.0f}, {:.0f}]".format(*over_episodes(rows, lambda x: 100 * x[0] / x[1]))


def column(task: Task) -> dict[str, str]:
    by_seed, shares = zip(*(measured(task, seed) for seed in _SEEDS), strict=True)
    facts = [each for own in by_seed for each in own]
    kinds = [each["kind"] for each in facts]
    clear, named = [x for x in facts if x["clear"]], [x for x in facts if x["kind"] == "step"]
    return {
        "`step` / `gradual` / `start` / `unclear`": " / ".join(
            str(kinds.count(each)) for each in ("step", "gradual", "start", "unclear")
        ),
        "True clear drops found at their step, %": _share([x["hit"] for x in clear]),
        f"The same by {_PLAIN} rollouts from every step": _share([x["plain hit"] for x in clear]),
        "Rows of the kind `step` that name the largest drop, %": _share([x["hit"] for x in named]),
        "Intervals that cover the truth, %": _coverage([x["all steps"] for x in facts]),
        "The same where the truth is above 1%": _coverage([x["open steps"] for x in facts]),
        "The same before and after a `step`": _coverage([x["ends"] for x in named]),
        "Environment steps, % of the plain way's": "{:.1f} [{:.1f}, {:.1f}]".format(
            *over_seeds(100 * np.array(shares))
        ),
    }


def main() -> None:
    columns = [column(task) for task in TASKS.values()]
    print(f"| {len(_SEEDS)} seeds of {_FAILURES} failures | {' | '.join(TASKS)} |\n|---|--:|--:|")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(each[label] for each in columns)} |")


if __name__ == "__main__":
    main()
