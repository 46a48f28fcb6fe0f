"""Does training from critical states lift PPO off its plateau, as RICE (Cheng et al., 2024) says?

`python -m benchmarks.restarts FOLDER` trains one agent for each task until it has levelled off.
Each row and seed then trains it further, with some of the resets at places in its own recorded
failures. All rows get the same number of environment steps. Those of recording, of rewinding and
of replaying up to a place count too. FOLDER keeps each finished run, which is not repeated.
"""

import argparse
import json
import logging
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import dsi
from benchmarks.agents import Agent, lander
from dsi.pipeline.statistics import over_seeds
from dsi.runtime.files import write_text

_SEEDS, _RECORDED, _JUDGED = range(5), 150, 400
_SHARE = 0.4  # of the resets
_SHORTLY = 0.15  # a restart lies up to this share of its episode before the moment
_ENVS, _FIRST_RATE, _LATER_RATE = 32, 2e-3, 7e-4
_PPO = {"n_steps": 128, "batch_size": 512, "n_epochs": 4, "gamma": 0.995, "gae_lambda": 0.95}
_STEPS = multiprocessing.RawValue("q")  # shared with the forks that `rewind` makes

PLAIN, RANDOM, DETECTOR, REWIND, LOST = ROWS = (
    "plain training",
    "at random steps of failures",
    "before the detector's moments",
    "before `rewind`'s moments",
    "at the starts that `rewind` calls lost",
)


class OneHot(Agent):
    def make(self) -> gym.Env:
        return gym.wrappers.FlattenObservation(super().make())


class Task(NamedTuple):
    agent: Agent
    """Its `training_steps` take it to the plateau."""
    more_steps: int
    rewinding: dict[str, int]


def _delivered(total: float, info: dict[str, Any]) -> bool:
    return info["terminated"]


TASKS = {
    "windy-lander": Task(
        replace(lander, training_steps=2_500_000), 500_000, {"limit": 16, "rollouts": 48}
    ),
    "taxi": Task(
        OneHot("taxi", "Taxi-v4", {"max_episode_steps": 60}, _delivered, 1_500_000, samples=True),
        250_000,
        {"limit": 30, "rollouts": 48},
    ),
}

Place = tuple[dsi.Episode, range]
"""A failure, and the steps at which it may be taken up."""


class Counted(gym.Wrapper):
    def step(self, action: Any) -> Any:
        _STEPS.value += 1
        return self.env.step(action)


class Restarted(Counted):
    """Replays a failure up to a place, and draws new randomness there."""

    def __init__(self, env: gym.Env, places: list[Place], seed: list[int]) -> None:
        super().__init__(env)
        self.places, self.rng = places, np.random.default_rng(seed)

    def reset(self, **unused: Any) -> Any:
        if not self.places or self.rng.random() >= _SHARE:
            return self.env.reset(seed=int(self.rng.integers(2**31)))
        episode, steps = self.places[self.rng.integers(len(self.places))]
        observation, info = self.env.reset(seed=episode.seed)
        for action in episode.actions[: self.rng.choice(steps)].tolist():
            observation, *_, info = self.step(action)
        self.unwrapped.np_random = np.random.default_rng(self.rng.integers(2**31))
        return observation, info


def trained(agent: Agent, start: Path | None, places: list[Place], steps: int, seed: int) -> PPO:
    """The learning rate falls to 0 over `steps` environment steps."""
    _STEPS.value, rate = 0, _LATER_RATE if start else _FIRST_RATE
    envs = DummyVecEnv([partial(Restarted, agent.make(), places, [seed, n]) for n in range(_ENVS)])
    ppo = PPO(
        "MlpPolicy",
        VecNormalize(envs, norm_obs=False, gamma=_PPO["gamma"]),
        lambda _: rate * max(1 - _STEPS.value / steps, 0),
        ent_coef=0.005,
        seed=seed,
        device="cpu",
        **_PPO,
    )
    if start:
        ppo.policy.load_state_dict(load_file(start))
    return ppo.learn(steps, lambda *_: _STEPS.value < steps)


def playing(agent: Agent, weights: dict[str, torch.Tensor]) -> Agent:
    other = replace(agent)
    other.weights = {name: each.numpy() for name, each in weights.items()}
    return other


def failures_of(agent: Agent, seed: int) -> float:
    """In percent of new episodes."""
    first = 10**6 * (seed + 1)
    return 100 - 100 * float(np.mean(agent.play(agent.make(), range(first, first + _JUDGED))))


def places_of(task: Task, agent: Agent, seed: int, file: Path) -> dict[str, tuple[list, int]]:
    """By row, its places, and the environment steps that finding them took."""
    _STEPS.value = 0
    with dsi.RecordEpisodes(Counted(agent.make()), file, outcome=agent.outcome) as env:
        agent.play(env, range(seed * _RECORDED, (seed + 1) * _RECORDED))
    recording = _STEPS.value
    with dsi.EpisodeStore(file) as store:
        failed = {each.name: each for each in store if each.outcome == "failure"}

    def before(name: str, step: int) -> Place:
        lead = max(round(_SHORTLY * len(failed[name])), 1)
        return failed[name], range(max(step - lead, 0), max(step, 1))

    moments = dsi.explain(file, seed=seed).moments
    options = {"outcome": agent.outcome, "seed": seed, "workers": 1, **task.rewinding}
    rewound = dsi.rewind(file, lambda: Counted(agent.make()), agent, **options).failures
    lost = [(failed[each.episode], range(1)) for each in rewound if each.kind == "start"]
    drops = [before(x.episode, x.step or x.first + 1) for x in rewound if x.kind != "start"]
    return {
        PLAIN: ([], 0),
        RANDOM: ([(each, range(len(each) - 1)) for each in failed.values()], recording),
        DETECTOR: ([before(n, moments[n][0].step) for n in failed if moments[n]], recording),
        REWIND: (drops, _STEPS.value),
        LOST: (lost, _STEPS.value),
    }


def runs_of(task: Task, plateau: Path, seed: int) -> dict[str, dict[str, float]]:
    agent = playing(task.agent, load_file(plateau))
    with tempfile.TemporaryDirectory() as folder:
        found = places_of(task, agent, seed, Path(folder, "runs.h5"))
    runs = {"before further training": {"failures": failures_of(agent, seed)}}
    for row, (places, spent) in found.items():
        if places or row == PLAIN:
            ppo = trained(task.agent, plateau, places, task.more_steps - spent, seed + 1)
            runs[row] = {
                "failures": failures_of(playing(agent, ppo.policy.state_dict()), seed),
                "places": len(places),
                "learned": 100 * ppo.num_timesteps / task.more_steps,
            }
            print(task.agent.name, seed, row, runs[row], file=sys.stderr, flush=True)
    return runs


def table(name: str, by_seed: list[dict[str, dict[str, float]]]) -> Iterator[str]:
    yield f"| {name} | Failures, % | Seeds | Places | Steps learned from, % |"
    yield "|---|--:|--:|--:|--:|"
    for row in dict.fromkeys([*by_seed[0], *ROWS]):
        runs = [each[row] for each in by_seed if row in each]
        if not runs:
            yield f"| {row} | no such place | 0 | 0 | |"
            continue
        failures = "{:.1f} [{:.1f}, {:.1f}]".format(*over_seeds([x["failures"] for x in runs]))
        places, learned = (np.mean([x.get(key, 0) for x in runs]) for key in ("places", "learned"))
        yield f"| {row} | {failures} | {len(runs)} | {places:.0f} | {learned:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.restarts", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    chosen = parser.parse_args()
    chosen.folder.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    for name in chosen.tasks:
        task, plateau = TASKS[name], chosen.folder / f"{name}.safetensors"
        if not plateau.exists():
            ppo = trained(task.agent, None, [], task.agent.training_steps, 0)
            save_file(ppo.policy.state_dict(), plateau)
        files = [chosen.folder / f"{name}-{seed}.json" for seed in _SEEDS]
        for seed, file in enumerate(files):
            if not file.exists():
                write_text(file, json.dumps(runs_of(task, plateau, seed)))
        print(*table(name, [json.loads(file.read_text()) for file in files]), "", sep="\n")


if __name__ == "__main__":
    main()
