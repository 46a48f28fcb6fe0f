"""A policy playing a Gymnasium environment. An attack forces a random other action."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np

from dsi.episodes.record import MAX_STEPS, Episode, Outcome, as_outcome
from dsi.episodes.spaces import stored_action
from dsi.errors import DsiError
from dsi.pipeline.agents.replay import Plan, once_each
from dsi.pipeline.tasks.gym.environment import Env, View, make_env
from dsi.runtime.interrupts import stop_if_asked
from dsi.runtime.named import load_named

if TYPE_CHECKING:
    from dsi.pipeline.tasks.gym import GymTask

Policy = Callable[[Any], Any]


class Rollout(NamedTuple):
    observations: list[Any]
    actions: list[Any]
    rewards: list[float]
    info: dict[str, Any]
    """The last one, with `terminated` and `truncated` added."""


def rollout(
    env: Env,
    policy: Policy,
    plan: Plan,
    view: Callable[[Any], Any] = lambda observation: None,
    options: dict[str, Any] | None = None,
) -> Rollout:
    """Play one episode, keeping the `view` of each observation. `options` go to the reset."""
    seed, attacked = plan
    _seed_global_generators(seed)
    observation, _ = env.reset(seed=seed, options=options)
    if hasattr(policy, "reset"):
        policy.reset()
    seen, actions, rewards = [view(observation)], [], []
    for step in range(MAX_STEPS - 1):
        stop_if_asked()
        action = policy(observation)
        if isinstance(env.action_space, gym.spaces.Discrete):
            action = np.asarray(action).item()  # libraries give it as an array
        if step in attacked:
            action = _other(env.action_space, action, np.random.default_rng([seed, 2, step]))
        actions.append(stored_action(env.action_space, action))
        observation, reward, terminated, truncated, info = env.step(action)
        seen.append(view(observation))
        rewards.append(float(reward))
        if terminated or truncated:
            ending = {"terminated": terminated, "truncated": truncated}
            return Rollout(seen, actions, rewards, {**info, **ending})
    raise DsiError(f"an episode passed {MAX_STEPS} steps; give the environment a time limit")


def _seed_global_generators(seed: int) -> None:
    """So that a policy which samples from them still replays."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def _other(space: gym.Space[Any], action: Any, rng: np.random.Generator) -> Any:
    if isinstance(space, gym.spaces.Discrete) and space.n > 1:
        return int(space.start + (action - space.start + rng.integers(1, space.n)) % space.n)
    space = deepcopy(space)  # the policy may draw from the environment's own
    space.seed(int(rng.integers(2**31)))
    return space.sample()


class GymPlayer:
    def __init__(self, task: "GymTask") -> None:
        self.task, self.env = task, make_env(task.env, task.env_arguments)
        self._view = View(self.env, task.frame_size)
        self._outcome: Callable[[float, Mapping[str, Any]], object] = (
            load_named(task.outcome) if task.outcome else lambda total, info: total
        )
        if task.policy == "dqn":
            from dsi.pipeline.tasks.gym.dqn import DqnPolicy

            self.policy: Policy = DqnPolicy(task, self.env)
        else:
            self.policy = load_named(task.policy)
        if isinstance(self.policy, type) or not callable(self.policy):
            raise DsiError(f"{task.policy}: a policy is a function or a callable instance")

    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]:
        for plan in plans:
            played = rollout(self.env, self.policy, plan, self._view)
            moves = np.array(played.actions), np.array(played.rewards)
            yield Episode(np.stack(played.observations), self._judge(played), None, *moves, plan[0])

    def outcomes(self, plans: Sequence[Plan]) -> list[Outcome]:
        def play(distinct: list[Plan]) -> Iterator[Outcome]:
            return (self._judge(rollout(self.env, self.policy, plan)) for plan in distinct)

        return once_each(plans, play)

    def with_truth(self, episode: Episode) -> Episode:
        """Call this as soon as `episode` has ended, while the environment still knows of it."""
        if not self.task.causes:
            return episode
        steps = list(load_named(self.task.causes)(self.env, self.policy, episode))
        if not set(steps) <= set(range(len(episode))):
            raise DsiError(f"{self.task.causes}: {steps} are not among {len(episode)} observations")
        return replace(episode, truth={"cause": np.isin(np.arange(len(episode)), steps)})

    def _judge(self, played: Rollout) -> Outcome:
        if (outcome := as_outcome(self._outcome(sum(played.rewards), played.info))) is None:
            raise DsiError(f"{self.task.outcome}: gave no outcome, but every episode needs one")
        return outcome
