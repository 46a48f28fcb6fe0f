"""Replays an episode up to some step, changes it there, and sees whether it then succeeds."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from statistics import median_high
from typing import NamedTuple, Self

import numpy as np

from dsi.episodes.outcomes import success_among
from dsi.episodes.record import Outcome
from dsi.episodes.recorder import Tally
from dsi.episodes.spaces import restored_actions, stored_action
from dsi.errors import DsiError
from dsi.runtime.interrupts import stop_if_asked
from dsi.simulating.recordings import Script
from dsi.simulating.reproduction import TOLERANCE
from dsi.simulating.simulator import Simulator, users_code

_SHARES_PUSHED = 0, 0.2, 1


@dataclass(frozen=True)
class Success:
    wanted: Outcome
    """A class, or the worst return that is one."""
    lower_is_better: bool = False

    @classmethod
    def among(
        cls, outcomes: Sequence[Outcome], chosen: Outcome | None, explained: Outcome | None = None
    ) -> Self:
        """By default the one that was `explained` or has a success's name, or the median return."""
        if chosen is None and explained in outcomes:
            if isinstance(explained, float):
                return cls(explained, explained < max(map(float, outcomes)))
            chosen = explained
        if classes := sorted({each for each in outcomes if isinstance(each, str)}):
            wanted = success_among(classes, None if chosen is None else str(chosen))
            if wanted is None and chosen in (None, "success") and classes == ["failure"]:
                wanted = "success"
            if wanted is None:
                raise DsiError(f"--success must name one of the outcomes: {', '.join(classes)}")
            return cls(wanted)
        if chosen is not None:
            try:
                return cls(float(chosen))
            except ValueError:
                raise DsiError(f"--success must be a return, not {chosen!r}") from None
        returns = sorted(map(float, outcomes))
        # Where most returns are the lowest, the median would leave no failures.
        above_the_lowest = next((each for each in returns if each > returns[0]), returns[0])
        return cls(max(median_high(returns), above_the_lowest))

    def includes(self, outcome: Outcome) -> bool:
        if isinstance(self.wanted, str) or isinstance(outcome, str):
            return outcome == self.wanted
        return outcome <= self.wanted if self.lower_is_better else outcome >= self.wanted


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


def conduct(simulator: Simulator, script: Script) -> str:
    """A digest of how the policy acts from this start, by itself and when it is pushed astray.

    Other weights change it, wherever they are kept.
    """
    digest, luck = hashlib.sha256(), [zlib.crc32(script.actions.tobytes())]
    with users_code(f"{script.subject}: in a try"):
        for share in _SHARES_PUSHED:
            observation, tally = simulator.start(script), Tally()
            simulator.renew_randomness(luck)
            for is_pushed in np.random.default_rng(luck).random(2 * len(script.actions)) < share:
                action = simulator.act(observation)
                digest.update(stored_action(simulator.env.action_space, action).tobytes())
                action = simulator.another_action(action) if is_pushed else action
                observation, reward, ended, cut, info = simulator.env.step(action)
                tally.add(reward, info)
                if ended or cut:
                    break
            digest.update(repr(simulator.outcome(tally, ended, cut or not ended, info)).encode())
    return digest.hexdigest()


def _play(
    simulator: Simulator, script: Script, window: range, luck: list[int], most_steps: int
) -> Outcome:
    env, tally = simulator.env, Tally()
    actions = restored_actions(env.action_space, script.actions)
    observation = simulator.start(script)
    for step in range(window.start):
        if simulator.policy_has_state:
            simulator.act(observation)
        observation, reward, ended, cut, info = env.step(actions[step])
        tally.add(earned := float(reward), info)
        recorded = earned if script.rewards is None else script.rewards[step]
        if ended or cut or abs(earned - recorded) > TOLERANCE * (1 + abs(recorded)):
            raise DsiError(
                f"{script.subject} replayed once, but now differs at action {step}. The"
                " environment has randomness that its seed does not fix, or keeps state between"
                " episodes"
            )
    simulator.renew_randomness(luck)
    for step in count(window.start):
        action = simulator.act(observation)
        if step in window:
            action = simulator.another_action(actions[step])
        observation, reward, ended, cut, info = env.step(action)
        tally.add(reward, info)
        if ended or (cut := cut or step + 1 >= most_steps):
            break
    return simulator.outcome(tally, ended, cut, info)
