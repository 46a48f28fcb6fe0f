"""Two tasks from third-party simulators that played no part in the detector's design.

A scripted policy plays, and its actions stick now and then. The cause of a failure is found by
replay: the first stuck step after which the policy can no longer recover.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import ale_py
import gymnasium as gym
import mujoco
import numpy as np
from scipy.linalg import solve_discrete_are

from dsi import Episode

Stuck = dict[int, object]
"""By step, the action that replaces the policy's."""

_PENDULUM_STEPS, _BREAKOUT_STEPS = 100, 110
_PADDLE_X, _BALL_X = 72, 99  # addresses in Breakout's memory
_NOOP, _FIRE, _RIGHT, _LEFT = range(4)


class Rollout(NamedTuple):
    observations: np.ndarray
    won: bool


def double_pendulum(count: int) -> Iterator[Episode]:
    """MuJoCo's inverted double pendulum under an LQR, whose motor sticks three times."""
    env = gym.make("InvertedDoublePendulum-v5", max_episode_steps=_PENDULUM_STEPS)
    gain, state = _lqr_gain(env.unwrapped), env.unwrapped.state_vector

    def play(seed: int, stuck: Stuck) -> Rollout:
        noise = np.random.default_rng([1, seed]).normal(0, 0.01, _PENDULUM_STEPS)
        seen, fell, ended = [env.reset(seed=seed)[0]], False, False
        while not (fell or ended):
            step = len(seen) - 1
            action = stuck.get(step, -gain @ state() + noise[step])
            observation, _, fell, ended, _ = env.step(np.clip(action, -1, 1))
            seen.append(observation)
        return Rollout(np.array(seen), not fell)

    for seed in range(count):
        rng, stuck = np.random.default_rng([2, seed]), {}
        for start in rng.integers(10, 80, 3):
            force = rng.choice([-1, 1]) * rng.uniform(0.05, 0.3, 1)
            stuck |= dict.fromkeys(range(start, start + rng.integers(1, 4)), force)
        yield _with_cause(play, seed, stuck)


def breakout(count: int) -> Iterator[Episode]:
    """Atari's Breakout, as video: one ball, and a joystick that sticks twice."""
    gym.register_envs(ale_py)
    env = gym.make("ALE/Breakout-v5", frameskip=3, repeat_action_probability=0)
    env.reset(seed=0)
    ale = env.unwrapped.ale
    start = ale.cloneState()

    def play(seed: int, stuck: Stuck) -> Rollout:
        ale.restoreState(start)
        for action in [*np.random.default_rng([3, seed]).choice([0, 2, 3], 4 + seed % 8), _FIRE]:
            frame = env.step(action)[0]
        seen, lives, ball_before = [frame], ale.lives(), int(ale.getRAM()[_BALL_X])
        while len(seen) <= _BREAKOUT_STEPS and ale.lives() == lives:
            paddle, ball = ale.getRAM()[[_PADDLE_X, _BALL_X]].astype(int)
            gap, ball_before = 2 * ball - ball_before - paddle - 6, ball
            action = _NOOP if abs(gap) < 8 else _RIGHT if gap > 0 else _LEFT
            seen.append(env.step(stuck.get(len(seen) - 1, action))[0])
        return Rollout(np.array(seen)[:, 32:196], ale.lives() == lives)  # without the scoreboard

    for seed in range(count):
        rng, stuck = np.random.default_rng([4, seed]), {}
        for first in rng.integers(10, 90, 2):
            side = rng.choice([_RIGHT, _LEFT])
            stuck |= dict.fromkeys(range(first, first + rng.integers(4, 10)), side)
        yield _with_cause(play, seed, stuck)


def _with_cause(play: Callable[[int, Stuck], Rollout], seed: int, stuck: Stuck) -> Episode:
    rollout = play(seed, stuck)
    cause = np.zeros(len(rollout.observations), bool)
    if not rollout.won and play(seed, {}).won:
        for step in sorted(stuck):
            if not play(seed, {each: stuck[each] for each in stuck if each <= step}).won:
                cause[step] = True
                break
    return Episode(rollout.observations, rollout.won, f"run_{seed}", truth={"cause": cause})


def _lqr_gain(env: gym.Env) -> np.ndarray:
    """For the dynamics around the upright position, over one step of the environment."""
    size = 2 * env.model.nv
    free, forced = np.zeros((size, size)), np.zeros((size, 1))
    env.model.opt.integrator, integrator = 0, env.model.opt.integrator  # RK4 has no derivative
    mujoco.mjd_transitionFD(env.model, mujoco.MjData(env.model), 1e-6, 1, free, forced, None, None)
    env.model.opt.integrator = integrator
    powers = [np.linalg.matrix_power(free, n) for n in range(env.frame_skip + 1)]
    free, forced, effort = powers[-1], sum(powers[:-1]) @ forced, 10 * np.eye(1)
    cost = solve_discrete_are(free, forced, np.eye(size), effort)
    return np.linalg.solve(effort + forced.T @ cost @ forced, forced.T @ cost @ free)
