"""Potential-based reward shaping (Ng, Harada and Russell, 1999).

    r' = r + discount · Φ(s') − Φ(s),   with Φ = 0 at a terminal state

Along any episode the additions sum to −Φ(s₀), so no policy gains on another.
"""

from collections.abc import Callable
from os import PathLike
from typing import Any, SupportsFloat

import gymnasium as gym

from dsi.detectors.api import load_model
from dsi.detectors.base import Detector
from dsi.episodes.spaces import batch_size, parts_of
from dsi.errors import DsiError

Potential = Callable[[Any, int], float]
"""Of an observation, and the number of steps that led to it."""


class PotentialShaping(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], potential: Potential, discount: float) -> None:
        super().__init__(env)
        self._potential, self._discount = potential, discount
        self._steps, self._before = 0, 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        self._steps, self._before = 0, self._potential(observation, 0)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        self._steps += 1
        # A time limit ends no task: the learner bootstraps there, so the potential must stay.
        after = 0.0 if terminated else self._potential(observation, self._steps)
        bonus, self._before = self._discount * after - self._before, after
        return observation, float(reward) + bonus, terminated, truncated, info


class ShapeRewards(PotentialShaping, gym.utils.RecordConstructorArgs):
    """Adds to each reward the rise in a model's value, which leaves the best policy the same.

    Args:
        env: One Gymnasium environment, with the observations that the model was fitted on.
        model: A model from `dsi fit --set discount=0.99`, or its file.
        discount: The learner's. By default the model's.
        scale: Multiplies the value. Where outcomes were classes, give what a success is worth.
        render: The model reads rendered frames, as `RecordEpisodes(render=True)` stores them.

    Raises:
        DsiError: If the model has no discount, or, on a reset, cannot read the observations.

    Example:
        >>> runs = list(np.random.default_rng(0).normal(size=(4, 9, 4)))  # yours: real recordings
        >>> value = dsi.fit(runs, outcomes=[True, False] * 2, settings={"discount": 0.99})
        >>> env = dsi.ShapeRewards(gymnasium.make("CartPole-v1"), value)
        >>> _ = env.reset(seed=0)
        >>> env.step(0)[1] != 1.0
        True
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        model: Detector[Any] | str | PathLike[str],
        *,
        discount: float | None = None,
        scale: float = 1.0,
        render: bool = False,
    ) -> None:
        if not isinstance(env, gym.Env) and hasattr(env, "num_envs"):
            raise DsiError("wrap each environment inside a vector environment")
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, model=model, discount=discount, scale=scale, render=render
        )
        detector = model if isinstance(model, Detector) else load_model(model)
        if (fitted := getattr(detector.settings, "discount", None)) is None:
            subject = "the model" if isinstance(model, Detector) else f"{model}:"
            raise DsiError(f"{subject} has no discount; fit it with --set discount=0.99")
        if discount is not None and not 0 < discount <= 1:
            raise DsiError(f"the discount must lie above 0 and be at most 1, not {discount}")
        if render and env.render_mode != "rgb_array":
            raise DsiError('render=True needs an environment with render_mode="rgb_array"')
        super().__init__(env, self._value, discount or fitted)
        self._stream, self._scale, self._renders = detector.stream(), scale, render
        self._parts = [part for part in parts_of(env) if part.is_numeric]

    def _value(self, observation: Any, step: int) -> float:
        if step == 0:
            if batch_size(self.env, observation):
                raise DsiError("rewards are shaped in one environment, not in a batch of them")
            self._stream.reset()
        seen: Any = (
            self.env.render()
            if self._renders
            else {part.name: part.numbers(observation) for part in self._parts}
        )
        return self._scale * self._stream(seen).prediction
