"""Goes back to a step of a recorded episode, and plays on from there."""

import pickle
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from functools import partial
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

import gymnasium as gym

from dsi.episodes.record import Outcome
from dsi.episodes.recorder import Tally
from dsi.episodes.resets import reset_again
from dsi.episodes.spaces import restored_actions
from dsi.errors import DsiError
from dsi.runtime.interrupts import stop_if_asked
from dsi.simulating.forks import CAN_FORK, Result, fork_seconds, forked
from dsi.simulating.recordings import Script
from dsi.simulating.simulator import Policy, Simulator, users_code

Snapshot = Literal["copy", "fork", None]
"""How a step is kept for several rollouts. Without one, each replays the steps before it."""

TOLERANCE = 1e-4
"""Of a signal's range in the episode, or of a reward: another machine may round otherwise."""

_LARGEST_COPY = 2**20  # bytes


class DiffersError(DsiError):
    """A replay did not come out as recorded."""


class Rollout(NamedTuple):
    """It draws new randomness at the step `start`, and the policy then plays to the end."""

    start: int
    luck: list[int]
    """Seeds the randomness."""
    changed: int = 0
    """So many actions are first replaced by random other ones."""
    kept: int = 0
    """Or so many are first taken as recorded."""
    noise: float = 0
    by_rescuer: bool = False


class Play:
    """An episode under way. If given, `note` is called at each observation, to fill `notes`."""

    def __init__(
        self, simulator: Simulator, script: Script, note: Callable[["Play"], Any] | None = None
    ) -> None:
        began = time.perf_counter()
        self.simulator, self.script, self.env, self._note = simulator, script, simulator.env, note
        self.actions = restored_actions(self.env.action_space, script.actions)
        self.tally, self.notes, self._seen = Tally(), list[Any](), list[Any]()
        self.action: Any = None
        self.outcome: Outcome | None = None
        self._observe(reset_again(self.env, script.seed, script.reset_state))
        self.seconds = time.perf_counter() - began
        """What it would take to replay this far again."""

    @property
    def now(self) -> int:
        return len(self.tally.rewards)

    def step(self, action: Any, is_last: bool = False) -> None:
        self.action = action
        observation, reward, ended, cut, info = self.env.step(action)
        if info:
            self.tally.add(reward, info)
        else:  # the search for a success in it would take as long as a simple step
            self.tally.rewards.append(float(reward))
        if ended or cut or is_last:
            self.outcome = self.simulator.outcome(self.tally, ended, cut or not ended, info)
        self._observe(observation)

    def _observe(self, observation: Any) -> None:
        self.observation = observation
        if self.simulator.has_memory:
            self._seen.append(deepcopy(observation))  # an environment may reuse its buffer
        if self._note:
            self.notes.append(self._note(self))

    def replay(self, until: int | None = None) -> Self:
        """Take the recorded actions up to that step, or to the end."""
        began = time.perf_counter()
        for action in self.actions[self.now : until]:
            if self.outcome is None:
                self.step(action)
        self.seconds += time.perf_counter() - began
        return self

    def go_to(self, step: int) -> Self:
        """Like `replay`, for an episode that is known to replay."""
        start, recorded = self.now, self.script.rewards
        earned = self.replay(step).tally.rewards
        if self.outcome is not None or (
            recorded is not None
            and any(
                abs(earned[n] - recorded[n]) > TOLERANCE * (1 + abs(recorded[n]))
                for n in range(start, step)
            )
        ):
            raise DiffersError(
                f"{self.script.subject} replayed at first, but now differs before step {step}. The"
                " environment has randomness that its seed does not fix, or keeps state between"
                " episodes"
            )
        return self

    def policy(self, luck: list[int], is_rescuer: bool = False) -> Policy:
        """One that is ready to take over now, with all randomness drawn anew."""
        policy = self.simulator.begun(is_rescuer, self._seen[:-1])
        self.simulator.renew_randomness(self.env, luck)
        return policy

    def roll_out(self, rollout: Rollout, most_steps: int | None = None) -> Outcome:
        """From the present step."""
        simulator, recorded = self.simulator, self.actions[self.now :]
        policy = self.policy(rollout.luck, rollout.by_rescuer)
        while self.outcome is None:
            action, taken = policy(self.observation), self.now - rollout.start
            if taken < min(rollout.changed, len(recorded)):
                action = simulator.another_action(recorded[taken])
            elif taken < rollout.kept:
                action = deepcopy(recorded[taken])
            elif rollout.noise:
                action = simulator.disturbed(action, rollout.noise)
            self.step(action, self.now + 1 >= (most_steps or simulator.most_steps))
        return self.outcome

    def copies(self) -> Callable[[], Self] | None:
        """What makes copies of it as it is now. None if its environment is not fit for that."""
        if not isinstance(self.env.unwrapped, gym.utils.EzPickle):  # which forgets all state
            with suppress(Exception):
                if len(frozen := pickle.dumps(self.env)) <= _LARGEST_COPY:
                    return partial(self._copy, frozen)
        return None

    def _copy(self, frozen: bytes) -> Self:
        twin = copy(self)
        twin.env = pickle.loads(frozen)  # from this process, never from a file
        twin.tally = Tally(list(self.tally.rewards), self.tally.success_once)
        twin.observation = deepcopy(self.observation)
        twin.notes, twin._seen = list(self.notes), list(self._seen)
        return twin


def visit(simulator: Simulator, script: Script, work: Callable[[], Result]) -> Result:
    """Do `work`, which plays `script`, with the environment as that episode found it.

    Most environments begin afresh at a reset. Once one proves not to, a new one replays the
    episodes in their recorded order, and all other work is done in forks, which leave no trace.
    """
    doing = f"{script.subject}: in a replay"
    with users_code(doing):
        if simulator.next_in_order or script.needs_order:
            _catch_up(simulator, script)
            return forked(work, doing)
        try:
            return work()
        except DiffersError:
            if CAN_FORK:
                with suppress(DiffersError):
                    _catch_up(simulator, script)
                    return forked(work, doing)
            simulator.next_in_order = None
            raise


def _catch_up(simulator: Simulator, script: Script) -> None:
    path, index = simulator.next_in_order or (None, 0)
    if path != script.path or index > script.index:
        simulator.renew_env()
        index = 0
    for earlier in script.earlier(index):
        Play(simulator, earlier).replay()
    simulator.next_in_order = script.path, script.index


def roll_out(
    simulator: Simulator, script: Script, snapshot: Snapshot, rollouts: Sequence[Rollout]
) -> list[Outcome]:
    """The outcome of each. One replay serves them all, as far as a `snapshot` allows."""

    def work() -> list[Outcome]:
        outcomes, trunk = {}, None
        in_order = sorted(enumerate(rollouts), key=lambda each: each[1].start)
        for start, group in groupby(in_order, lambda each: each[1].start):
            copies = None
            for number, rollout in group:
                stop_if_asked()
                trunk = (trunk or Play(simulator, script)).go_to(start)
                if snapshot == "copy" and (copies := copies or trunk.copies()):
                    outcomes[number] = copies().roll_out(rollout)
                elif simulator.next_in_order or (
                    snapshot == "fork" and trunk.seconds > fork_seconds()
                ):
                    outcomes[number] = forked(partial(trunk.roll_out, rollout), script.subject)
                else:
                    outcomes[number], trunk = trunk.roll_out(rollout), None
        return [outcomes[number] for number in range(len(rollouts))]

    return visit(simulator, script, work)
