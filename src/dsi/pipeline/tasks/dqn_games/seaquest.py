"""Atari Seaquest with DeepMind's preprocessing: stacks of four grey 84 × 84 frames."""

from typing import Any

import gymnasium as gym
from ale_py import ALEInterface, LoggerMode
from tianshou.env.atari.atari_wrapper import wrap_deepmind

from dsi.episodes.record import Array
from dsi.pipeline.agents.settings import Game

FRAME_STACK = 4
_SCORE_ROWS = 10
_IDLE_STEPS = 1000  # a dive's oxygen lasts about half as long


class _WithoutInfo(gym.Wrapper[Array, int, Array, int]):
    """Tianshou would store and stack each key, and nothing reads one."""

    def reset(self, **options: Any) -> Any:
        return self.env.reset(**options)[0], {}

    def step(self, action: int) -> Any:
        return *self.env.step(action)[:4], {}


class _EndWhenIdle(gym.Wrapper[Array, int, Array, int]):
    """A young policy can wait at the surface, where nothing happens, for ALE's 27,000 steps."""

    def reset(self, **options: Any) -> Any:
        self._idle, self._lives = 0, None
        return self.env.reset(**options)

    def step(self, action: int) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._idle = 0 if reward or info["lives"] != self._lives else self._idle + 1
        self._lives = info["lives"]
        return observation, reward, terminated, truncated or self._idle >= _IDLE_STEPS, info


def make_seaquest(training: bool) -> gym.Env[Array, int]:
    """In training each life is an episode and rewards are clipped; otherwise, whole games."""
    ALEInterface.setLoggerMode(LoggerMode.Error)
    game = gym.make("ALE/Seaquest-v5", frameskip=1, repeat_action_probability=0.0)
    env = wrap_deepmind(game, episode_life=training, clip_rewards=training, frame_stack=FRAME_STACK)
    return _WithoutInfo(env if training else _EndWhenIdle(env))


def scoreless_frame(stack: Array) -> Array:
    """The newest frame. Its score display is blanked, or a detector could just read the return."""
    frame: Array = stack[-1, :, :, None].copy()
    frame[:_SCORE_ROWS] = 0
    return frame


GAME = Game(
    "seaquest",
    make_seaquest,
    FRAME_STACK,
    scoreless_frame,
    convolutions=((32, 8, 4), (64, 4, 2), (64, 3, 1)),
    hidden=512,
    playing_epsilon=0.005,
)
