"""Stable-Baselines3's PPO on MountainCar, with and without shaping, as in docs/results.md."""

import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import dsi
from dsi.pipeline.statistics import interquartile_mean

_SEEDS, _RECORDINGS, _STEPS = range(5), 200, 30_000


def record(path: Path, seed: int) -> int:
    """A driver that pushes the way it rolls, with a share of random actions. Returns the steps."""
    rng, steps = np.random.default_rng(seed), 0
    with dsi.RecordEpisodes(gym.make("MountainCar-v0"), path) as env:
        for _ in range(_RECORDINGS):
            (observation, _), noise, done = (
                env.reset(seed=int(rng.integers(2**31))),
                rng.random(),
                0,
            )
            while not done:
                action = rng.integers(3) if rng.random() < noise else 2 * (observation[1] > 0)
                observation, _, *ended, _ = env.step(int(action))
                steps, done = steps + 1, any(ended)
    return steps


def training_returns(model: dsi.Detector | None, seed: int) -> list[float]:
    """The mean, without shaping, in each half of a training. The settings are RL Zoo's."""
    shaping = {"wrapper_class": dsi.ShapeRewards, "wrapper_kwargs": {"model": model}}
    envs = VecNormalize(make_vec_env("MountainCar-v0", 16, seed, **(shaping if model else {})))
    settings = {"n_steps": 16, "n_epochs": 4, "gae_lambda": 0.98, "stats_window_size": _STEPS}
    ppo = PPO("MlpPolicy", envs, seed=seed, device="cpu", **settings).learn(_STEPS)
    lengths, returns = np.array([(each["l"], each["r"]) for each in ppo.ep_info_buffer]).T
    is_early = lengths.cumsum() <= _STEPS / 2
    return [returns[is_early].mean(), returns[~is_early].mean()]


def main() -> None:
    rows: dict[str, list[list[float]]] = {"recorded steps": [], "PPO": [], "PPO with shaping": []}
    for seed in _SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            rows["recorded steps"].append([record(file := Path(folder, "runs.h5"), seed)])
            model = dsi.fit(file, seed=seed, settings={"discount": 0.99})
        rows["PPO"].append(training_returns(None, seed))
        rows["PPO with shaping"].append(training_returns(model, seed))
    for name, by_seed in rows.items():
        columns = map(interquartile_mean, zip(*by_seed, strict=True))
        print(f"| {name} |", *("{:.0f} [{:.0f}, {:.0f}] |".format(*each) for each in columns))


if __name__ == "__main__":
    main()
