"""Two third-party simulators, played by scripted policies whose actions stick now and then.

The cause of a failure is found by replay: the first stuck step after which the policy can no
longer recover.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from dsi.episodes.pictures import resized
from dsi.episodes.record import Array, Episode
from dsi.pipeline.tasks.base import Evaluation, Task

Sticking = dict[int, Any]
"""By step, the action that replaces the policy's."""
Play = Callable[[int, Sticking], tuple[list[Array], bool]]
"""From a seed to the observations, and whether the episode is won."""

_PENDULUM_STEPS, _BREAKOUT_STEPS, _FRAME_SIDE = 100, 110, 64
_PADDLE_X, _BALL_X = 72, 99  # addresses in Breakout's memory
_NOOP, _FIRE, _RIGHT, _LEFT = range(4)


class Stuck(Task):
    kind: str = "stuck"
    simulator: Literal["breakout", "double-pendulum"]

    def evaluations(self) -> tuple[Evaluation, ...]:
        return ("hits",)

    def origin(self) -> dict[str, str]:
        return {"task": self.simulator}

    def steps_allowed(self) -> int:
        return 3

    def play(self, seeds: Sequence[int]) -> Iterator[list[Episode]]:
        episodes = _breakout if self.simulator == "breakout" else _double_pendulum
        return ([each] for each in episodes(seeds))


TASK = Stuck


def _double_pendulum(seeds: Sequence[int]) -> Iterator[Episode]:
    """MuJoCo's inverted double pendulum under an LQR, whose motor sticks three times."""
    import gymnasium as gym

    env: Any = gym.make("InvertedDoublePendulum-v5", max_episode_steps=_PENDULUM_STEPS)
    gain, state = _lqr_gain(env.unwrapped), env.unwrapped.state_vector

    def play(seed: int, stuck: Sticking) -> tuple[list[Array], bool]:
        noise = np.random.default_rng([1, seed]).normal(0, 0.01, _PENDULUM_STEPS)
        seen, fell, ended = [env.reset(seed=seed)[0]], False, False
        while not (fell or ended):
            step = len(seen) - 1
            action = stuck.get(step, -gain @ state() + noise[step])
            observation, _, fell, ended, _ = env.step(np.clip(action, -1, 1))
            seen.append(observation)
        return seen, not fell

    for seed in seeds:
        rng, stuck = np.random.default_rng([2, seed]), Sticking()
        for start in rng.integers(10, 80, 3):
            force = rng.choice([-1, 1]) * rng.uniform(0.05, 0.3, 1)
            stuck |= dict.fromkeys(range(start, start + rng.integers(1, 4)), force)
        yield _with_cause(play, seed, stuck, np.asarray)


def _breakout(seeds: Sequence[int]) -> Iterator[Episode]:
    """Atari's Breakout, as video: one ball, and a joystick that sticks twice."""
    import ale_py
    import gymnasium as gym

    gym.register_envs(ale_py)
    env: Any = gym.make("ALE/Breakout-v5", frameskip=3, repeat_action_probability=0)
    env.reset(seed=0)
    ale = env.unwrapped.ale
    start = ale.cloneState()

    def play(seed: int, stuck: Sticking) -> tuple[list[Array], bool]:
        ale.restoreState(start)
        for action in [*np.random.default_rng([3, seed]).choice([0, 2, 3], 4 + seed % 8), _FIRE]:
            frame = env.step(action)[0]
        seen, lives, ball_before = [frame], ale.lives(), int(ale.getRAM()[_BALL_X])
        while len(seen) <= _BREAKOUT_STEPS and ale.lives() == lives:
            paddle, ball = ale.getRAM()[[_PADDLE_X, _BALL_X]].astype(int)
            gap, ball_before = 2 * ball - ball_before - paddle - 6, ball
            action = _NOOP if abs(gap) < 8 else _RIGHT if gap > 0 else _LEFT
            seen.append(env.step(stuck.get(len(seen) - 1, action))[0])
        return seen, ale.lives() == lives

    def without_the_scoreboard(frame: Array) -> Array:
        return resized(frame[32:196], _FRAME_SIDE, _FRAME_SIDE)

    for seed in seeds:
        rng, stuck = np.random.default_rng([4, seed]), Sticking()
        for first in rng.integers(10, 90, 2):
            side = rng.choice([_RIGHT, _LEFT])
            stuck |= dict.fromkeys(range(first, first + rng.integers(4, 10)), side)
        yield _with_cause(play, seed, stuck, without_the_scoreboard)


def _with_cause(play: Play, seed: int, stuck: Sticking, shown: Callable[[Array], Array]) -> Episode:
    seen, won = play(seed, stuck)
    cause = np.zeros(len(seen), bool)
    if not won and play(seed, {})[1]:
        for step in sorted(stuck):
            if not play(seed, {each: stuck[each] for each in stuck if each <= step})[1]:
                cause[step] = True
                break
    return Episode(np.array(list(map(shown, seen))), won, seed=seed, truth={"cause": cause})


def _lqr_gain(env: Any) -> Array:
    """For the dynamics around the upright position, over one step of the environment."""
    import mujoco
    from scipy.linalg import solve_discrete_are

    size = 2 * env.model.nv
    free, forced = np.zeros((size, size)), np.zeros((size, 1))
    env.model.opt.integrator, integrator = 0, env.model.opt.integrator  # RK4 has no derivative
    mujoco.mjd_transitionFD(env.model, mujoco.MjData(env.model), 1e-6, 1, free, forced, None, None)
    env.model.opt.integrator = integrator
    powers = [np.linalg.matrix_power(free, n) for n in range(env.frame_skip + 1)]
    free, forced, effort = powers[-1], sum(powers[:-1]) @ forced, 10 * np.eye(1)
    cost = solve_discrete_are(free, forced, np.eye(size), effort)
    return np.linalg.solve(effort + forced.T @ cost @ forced, forced.T @ cost @ free)
