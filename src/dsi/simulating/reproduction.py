"""Checks that a replay gives its recording again, and finds the likely cause if it does not."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dsi.episodes.journal import as_frames
from dsi.episodes.record import Array, Episode, Outcome
from dsi.episodes.recorder import described
from dsi.episodes.resets import layers_of, lost_its_options
from dsi.episodes.spaces import parts_of, stored_action
from dsi.episodes.streams import UNNAMED, observations_of
from dsi.errors import DsiError
from dsi.simulating.forks import CAN_FORK, fork_seconds, forked
from dsi.simulating.plays import (
    TOLERANCE,
    DiffersError,
    Play,
    Rollout,
    Snapshot,
    visit,
)
from dsi.simulating.recordings import Script
from dsi.simulating.simulator import Simulator, users_code

_GREY_LEVELS_APART = 2
_NOISES = 0, 0.2, 1
_PATIENCE = 10, 20  # with a fork: seconds, and times what the replay took
_INERT_WRAPPERS = {
    *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "Autoreset"),
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo"),
}
_STATISTICS = (
    "{} keeps running statistics, which differ from those of the recording; let --env"
    " MODULE:FUNCTION load them, and set update_running_mean to False there and in the recording"
)
_LIVES = (
    "The reset of EpisodicLifeEnv, which AtariWrapper adds, goes on with the game after a lost"
    " life; record with terminal_on_life_loss=False and reseed=True"
)
_LASTING = {
    "NormalizeObservation": _STATISTICS.format("NormalizeObservation"),
    "NormalizeReward": _STATISTICS.format("NormalizeReward"),
    "EpisodicLifeEnv": _LIVES,
    "BipedalWalker": "Box2D's world outlasts a reset; record each episode in a new environment",
}
"""By the class of a wrapper or an environment, the state that it keeps between episodes."""


class Replay(NamedTuple):
    """An episode that is known to replay."""

    script: Script
    snapshot: Snapshot
    """The cheapest that proved to give the rest of the recording."""
    repeated_actions: int
    """The recorded actions that the policy chose again."""
    saw_observations: bool
    is_deterministic: bool
    """Whether new randomness, too, only gave the recording again."""
    conduct: str
    """A digest of how the policies act from this start, by themselves and when pushed astray.

    Other weights change it, wherever they are kept.
    """


def replayed_outcome(
    simulator: Simulator, script: Script, episode: Episode, provenance: Mapping[str, Any]
) -> Outcome:
    """Replay `episode` unchanged, and raise a DsiError unless all comes out as recorded."""
    check = _Check(simulator, script, episode, provenance)
    with check.diagnosed():
        return visit(simulator, script, check.whole)[0]


def reproduce(
    simulator: Simulator,
    script: Script,
    episode: Episode,
    provenance: Mapping[str, Any],
    probes: int,
) -> Replay:
    """The same, and find out how it can be played on. `probes` rollouts look for randomness."""
    check, on_it = _Check(simulator, script, episode, provenance), partial(visit, simulator, script)
    luck = zlib.crc32(script.actions.tobytes() + script.index.to_bytes(8))
    with check.diagnosed():
        outcome, repeated, saw_observations = on_it(check.whole)
        # Again, since lasting state is right by accident when episodes come in their old order.
        snapshot = on_it(check.snapshot)
    is_deterministic = repeated == len(script.actions) and all(
        on_it(partial(check.repeats, outcome, Rollout(0, [luck, n]))) for n in range(probes)
    )
    digest = hashlib.sha256()
    for by_rescuer in {False, simulator.setup.rescuer is not None}:
        for noise in _NOISES:
            rollout = Rollout(0, [luck], noise=noise, by_rescuer=by_rescuer)
            digest.update(on_it(partial(_conduct, simulator, script, rollout)))
    script = replace(script, needs_order=bool(simulator.next_in_order))
    return Replay(
        script, snapshot, repeated, saw_observations, is_deterministic, digest.hexdigest()
    )


def _conduct(simulator: Simulator, script: Script, rollout: Rollout) -> bytes:
    def action(play: Play) -> bytes:
        return stored_action(play.env.action_space, play.action).tobytes() if play.now else b""

    play = Play(simulator, script, action)
    return ascii(play.roll_out(rollout, 2 * len(script.actions))).encode() + b"".join(play.notes)


@dataclass
class _Check:
    simulator: Simulator
    script: Script
    episode: Episode
    provenance: Mapping[str, Any]

    def begin(self) -> Play:
        """A play whose notes are its streams at each step, as the recorder would keep them."""
        parts = [part for part in parts_of(self.simulator.env) if part.is_numeric]

        def streams(play: Play) -> dict[str, Array]:
            if not self.provenance.get("render"):
                return {part.name: part.numbers(play.observation) for part in parts}
            is_drawn = play.env.render_mode == "rgb_array"
            return {UNNAMED: np.array(play.env.render())} if is_drawn else {}

        return Play(self.simulator, self.script, streams)

    def difference(self, play: Play) -> str | None:
        return _difference(play, _pairs(play, self.episode, self.provenance))

    def require_same(self, play: Play) -> None:
        if difference := self.difference(play):
            raise DiffersError(f"{self.script.subject} does not replay: {difference}")

    def whole(self) -> tuple[Outcome, int, bool]:
        """The outcome, the actions that the policy repeats, and if observations were compared."""
        policy, play, repeated = self.simulator.begun(), self.begin(), 0
        for action in play.actions:
            if play.outcome is None:
                repeated += self.simulator.is_same_action(policy(play.observation), action)
                play.step(action)
        self.require_same(play)
        assert play.outcome is not None
        _require_outcome(self.simulator, self.script, play.outcome, self.episode.outcome)
        return play.outcome, repeated, bool(_pairs(play, self.episode, self.provenance))

    def repeats(self, outcome: Outcome, rollout: Rollout) -> bool:
        play = self.begin()
        return play.roll_out(rollout, len(play.actions) + 1) == outcome and not self.difference(
            play
        )

    def snapshot(self) -> Snapshot:
        """One must give the second half twice, which it cannot if it shares state with others."""
        simulator, trunk = self.simulator, self.begin().replay(len(self.script.actions) // 2)

        def is_faithful(play: Callable[[], Play]) -> bool:
            for is_rescuer in {False, simulator.setup.rescuer is not None}:
                simulator.begun(is_rescuer)(trunk.observation)  # it may not work in a fork
            return not self.difference(play().replay())

        with suppress(Exception):
            if (copies := trunk.copies()) and is_faithful(copies) and is_faithful(copies):
                self.require_same(trunk.replay())
                return "copy"
        if copies and not simulator.next_in_order:
            trunk = self.begin().replay(len(self.script.actions) // 2)  # they may have moved it
        if simulator.next_in_order:
            return "fork"
        if is_worth := CAN_FORK and simulator.may_fork and 2 * trunk.seconds > fork_seconds():
            work = partial(is_faithful, lambda: trunk)
            simulator.may_fork, seconds = False, _PATIENCE[0] + _PATIENCE[1] * trunk.seconds
            with suppress(DsiError):
                simulator.may_fork = forked(work, "", seconds) and forked(work, "", seconds)
            if not simulator.may_fork:
                trunk = self.begin()
        self.require_same(trunk.replay())
        return "fork" if is_worth and simulator.may_fork else None

    @contextmanager
    def diagnosed(self) -> Iterator[None]:
        """Add the likely cause to a refusal."""
        try:
            yield
        except DsiError as error:
            cause = _made_otherwise(self.simulator, self.provenance)
            if isinstance(error, DiffersError) and not cause:
                with users_code(f"{error}; in another replay"):
                    cause = self._likely_cause()
            raise DsiError(f"{error}. {cause}" if cause else str(error)) from error

    def _likely_cause(self) -> str:
        if lost_its_options(self.script.reset_state):
            return (
                "Its reset had options that could not be stored; give only numbers, text and arrays"
            )
        plays = []
        for is_new in (True, True, False):
            if is_new:
                self.simulator.renew_env()
            plays.append(self.begin().replay())
        is_random, lasts = (not _are_alike(plays[1], each) for each in (plays[0], plays[2]))
        known, lacks_seed = _lasting_state(self.simulator.env), self.script.seed is None
        reseed = "record with RecordEpisodes(..., reseed=True)"
        if is_random and not lacks_seed:
            return (
                "Replays in two new environments differ too, so there is randomness that its seed"
                " does not fix, such as np.random or a clock; draw from np_random"
            )
        if is_random and not known:
            return (
                "Two replays differ too, so the environment has randomness that np_random does not"
                f" hold. If a seeded reset fixes that, as in Atari, {reseed}"
            )
        if lasts or known:
            order = (
                "Nor does it replay after the episodes before it, as it would if one new"
                " environment had recorded them all without a gap"
                if CAN_FORK
                else "Replaying the episodes in their recorded order needs Linux or macOS"
            )
            return f"{known or 'The environment keeps state between episodes'}. {order}"
        if "import" in self.provenance:
            return "An import may have changed it; give the recorder's own file"
        return (
            "The environment may have other arguments, wrappers or another version than the"
            " recorded one, or the recording program changed its state between steps"
            + f". If it has randomness of its own, {reseed}"
            * lacks_seed
        )


def _lasting_state(env: gym.Env[Any, Any]) -> str | None:
    names = (kind.__name__ for layer in layers_of(env) for kind in type(layer).__mro__)
    return next((_LASTING[name] for name in names if name in _LASTING), None)


def _streams(play: Play) -> dict[str, Array]:
    return {name: np.array([each[name] for each in play.notes]) for name in play.notes[0]}


def _are_alike(one: Play, other: Play) -> bool:
    streams = _streams(one).values(), _streams(other).values()
    return one.tally == other.tally and all(map(np.array_equal, *streams))


def _pairs(
    play: Play, episode: Episode, provenance: Mapping[str, Any]
) -> list[tuple[Array, Array]]:
    """Replayed and recorded streams, where they are meant to be alike."""
    streams, levels = _streams(play), provenance.get("ranges", {})
    for name in streams.keys() & levels.keys():
        streams[name] = as_frames(streams[name], *levels[name])
    if not streams:
        return []
    named = [(streams[name], each) for name, each in episode.streams.items() if name in streams]
    pairs = named or [(observations_of(streams), episode.observations)]
    if "render" in provenance:
        return pairs
    # Any other file may hold frames that were rendered, shrunk or encoded in their place.
    return [
        (ours, theirs)
        for ours, theirs in pairs
        if ours.ndim == theirs.ndim == 2
        or (ours.shape[1:], ours.dtype) == (theirs.shape[1:], theirs.dtype)
    ]


def _difference(play: Play, pairs: list[tuple[Array, Array]]) -> str | None:
    """The earliest."""
    found: list[tuple[int, str]] = []
    script, steps = play.script, play.now
    for ours, theirs in pairs:
        if ours.shape[1:] != theirs.shape[1:]:
            return f"its observations have the shape {ours.shape[1:]}, not {theirs.shape[1:]}"
        for step in _differing_steps(ours, theirs)[:1]:
            found.append((step, f"the observation at step {step} differs"))
    if script.rewards is not None:
        rewards = script.rewards[:steps]
        is_close = np.isclose(play.tally.rewards[: len(rewards)], rewards, TOLERANCE, TOLERANCE)
        for step in np.flatnonzero(~is_close)[:1]:
            says = f"action {step} earns {play.tally.rewards[step]:g}, not {rewards[step]:g}"
            found.append((step + 1, says))
    if play.outcome is None or steps > len(script.actions):
        found.append((steps + 1, f"it goes on after its {len(script.actions)} recorded actions"))
    elif steps < len(script.actions):
        found.append((steps + 1, f"it ends after {steps} of its {len(script.actions)} actions"))
    return min(found)[1] if found else None


def _differing_steps(ours: Array, theirs: Array) -> list[int]:
    """Frames go one by one, since a long video as floats would fill the memory."""
    if theirs.ndim > 2:
        pairs = enumerate(zip(ours, theirs, strict=False))
        return [n for n, (a, b) in pairs if np.abs(a.astype(float) - b).max() > _GREY_LEVELS_APART]
    rounding = np.finfo(np.float32).eps * np.abs(theirs).max(0)
    allowed, steps = (
        TOLERANCE * np.ptp(theirs, axis=0) + rounding + 1e-6,
        min(len(ours), len(theirs)),
    )
    is_close = np.abs(ours[:steps].astype(float) - theirs[:steps]) <= allowed
    return np.flatnonzero(~is_close.all(1)).tolist()


def _made_otherwise(simulator: Simulator, provenance: Mapping[str, Any]) -> str | None:
    ours, recorded = described(simulator.env), provenance.get("environment")
    if recorded and ours["environment"] and recorded != ours["environment"]:
        return f"It was recorded in {recorded}, not in {ours['environment']}"
    if "arguments" not in provenance:
        return None
    causes, given, wanted = [], ours["arguments"], provenance["arguments"]
    for key in sorted(given.keys() | wanted.keys()):
        if given.get(key) != wanted.get(key):
            causes.append(f"{key} was {wanted.get(key, 'not set')}, not {given.get(key, 'unset')}")
    advice = "see --env-argument"
    for name in sorted({*ours["wrappers"]} ^ {*provenance["wrappers"]}):
        if name not in _INERT_WRAPPERS:
            causes.append(f"there was {'no' if name in ours['wrappers'] else 'a'} wrapper {name}")
            advice = "--env MODULE:FUNCTION can make it in the same way"
    return f"In the recording, {', and '.join(causes)}; {advice}" if causes else None


def _require_outcome(
    simulator: Simulator, script: Script, replayed: Outcome, recorded: Outcome | None
) -> None:
    if isinstance(replayed, float) and isinstance(recorded, float):
        if np.isclose(replayed, recorded, TOLERANCE, TOLERANCE):
            return
    elif recorded in (None, replayed):
        return
    elif simulator.setup.outcome and isinstance(recorded, float):
        return  # a recording of returns may be judged by classes
    raise DsiError(
        f"{script.subject} replays, but its outcome is then {replayed!r}, not {recorded!r}; give"
        " the function that the recorder had as --outcome MODULE:NAME"
    )
