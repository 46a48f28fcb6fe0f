"""Replays an episode up to some step, changes it there, and lets the policy go on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from dsi.episodes.record import Outcome
from dsi.episodes.spaces import restored_action
from dsi.errors import DsiError
from dsi.runtime.interrupts import stop_if_asked
from dsi.simulating.recordings import Script
from dsi.simulating.reproduction import TOLERANCE
from dsi.simulating.simulator import Simulator, users_code
from dsi.simulating.success import Success


class Try(NamedTuple):
    start: int
    """The first action of the window that is changed."""
    luck: list[int]
    """Seeds its new randomness."""


class Turned(NamedTuple):
    """Whether, or how often, the outcome came out the other way."""

    changed: float
    """With other actions in the window, and new randomness from its start."""
    after: float
    """With the window as recorded, and new randomness from its end."""

    @property
    def net(self) -> float:
        """What is owed to the window itself, since the outcome may have been open after it too."""
        return self.changed - self.after


@dataclass(frozen=True)
class Rules:
    width: int
    success: Success
    most_steps: int
    """A try is cut off here, since an environment need not have a time limit."""


def run_tries(
    simulator: Simulator, script: Script, won: bool, rules: Rules, tries: Sequence[Try]
) -> list[Turned]:
    def turns(start: int, changes: int, luck: list[int]) -> int:
        stop_if_asked()
        if start >= len(script.actions):
            return 0
        window = range(start, min(start + changes, len(script.actions)))
        outcome = _play(simulator, script, window, luck, rules.most_steps)
        return int(rules.success.includes(outcome) != won)

    with users_code(f"{script.subject}: in a try"):
        return [
            Turned(turns(start, rules.width, luck), turns(start + rules.width, 0, luck))
            for start, luck in tries
        ]


def _play(
    simulator: Simulator, script: Script, window: range, luck: list[int], most_steps: int
) -> Outcome:
    env, policy, total = simulator.env, simulator.policy, 0.0
    observation = simulator.start(script)
    for step in range(window.start):
        if simulator.policy_has_state:
            policy(observation)
        action = restored_action(env.action_space, script.actions[step])
        observation, reward, ended, cut, _ = env.step(action)
        total += (earned := float(reward))
        recorded = earned if script.rewards is None else script.rewards[step]
        if ended or cut or abs(earned - recorded) > TOLERANCE * (1 + abs(recorded)):
            raise DsiError(
                f"{script.subject} replayed once, but now differs at action {step}. The"
                " environment has randomness that its seed does not fix, or keeps state between"
                " episodes"
            )
    simulator.renew_randomness(luck)
    for step in count(window.start):
        action = policy(observation)
        if step in window:
            action = restored_action(env.action_space, script.actions[step])
            action = simulator.another_action(action)
        observation, reward, ended, cut, info = env.step(action)
        total += float(reward)
        if ended or (cut := cut or step + 1 >= most_steps):
            break
    return simulator.outcome(total, ended, cut, info)
