"""Checks that a replay gives its recording again, and finds the likely cause if it does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dsi.episodes.journal import as_frames
from dsi.episodes.record import Array, Episode, Outcome
from dsi.episodes.recorder import Tally, described
from dsi.episodes.resets import lost_its_options
from dsi.episodes.spaces import parts_of, restored_actions
from dsi.episodes.streams import UNNAMED, observations_of
from dsi.errors import DsiError
from dsi.simulating.recordings import Script
from dsi.simulating.simulator import Simulator, users_code

TOLERANCE = 1e-4
"""Of a signal's range in the episode, or of a reward: another machine may round otherwise."""

_GREY_LEVELS_APART = 2
_INERT_WRAPPERS = {
    *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "Autoreset"),
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo"),
}


class Reproduced(NamedTuple):
    script: Script
    outcome: Outcome
    repeated_actions: int
    """The recorded actions that the policy chose again."""
    saw_observations: bool


@dataclass
class _Replay:
    observed: list[dict[str, Array]] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    outcome: Outcome | None = None
    """None if the episode has not ended."""
    repeated_actions: int = 0

    def streams(self) -> dict[str, Array]:
        return {name: np.array([each[name] for each in self.observed]) for name in self.observed[0]}


def reproduce(
    simulator: Simulator, script: Script, episode: Episode, provenance: Mapping[str, Any]
) -> Reproduced:
    """Replay `episode` unchanged, and raise a DsiError unless all comes out as recorded."""
    with users_code(f"{script.subject}: in its replay"):
        # Twice, since hidden state is right by accident when episodes come in their old order.
        for _ in range(2):
            try:
                replay = _replay(simulator, script, provenance)
            except Exception as error:
                if cause := _made_otherwise(simulator, provenance):
                    raise DsiError(f"{script.subject} does not replay: {error}. {cause}") from error
                raise
            pairs = _pairs(replay, episode, provenance)
            if difference := _difference(replay, script, pairs):
                cause = _likely_cause(simulator, script, provenance, replay)
                raise DsiError(f"{script.subject} does not replay: {difference}. {cause}")
    assert replay.outcome is not None
    _require_outcome(simulator, script, replay.outcome, episode.outcome)
    return Reproduced(script, replay.outcome, replay.repeated_actions, bool(pairs))


def _replay(simulator: Simulator, script: Script, provenance: Mapping[str, Any]) -> _Replay:
    env, replay = simulator.env, _Replay()
    parts = [part for part in parts_of(env) if part.is_numeric]

    def observed(observation: Any) -> dict[str, Array]:
        if provenance.get("render"):
            return {UNNAMED: np.array(env.render())} if env.render_mode == "rgb_array" else {}
        return {part.name: part.numbers(observation) for part in parts}

    observation = simulator.start(script)
    replay.observed.append(observed(observation))
    for action in restored_actions(env.action_space, script.actions):
        replay.repeated_actions += simulator.is_same_action(simulator.act(observation), action)
        observation, reward, ended, cut, info = env.step(action)
        replay.observed.append(observed(observation))
        replay.tally.add(reward, info)
        if ended or cut:
            replay.outcome = simulator.outcome(replay.tally, ended, cut, info)
            break
    return replay


def _pairs(
    replay: _Replay, episode: Episode, provenance: Mapping[str, Any]
) -> list[tuple[Array, Array]]:
    """Replayed and recorded streams, where they are meant to be alike."""
    streams, levels = replay.streams(), provenance.get("ranges", {})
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


def _difference(replay: _Replay, script: Script, pairs: list[tuple[Array, Array]]) -> str | None:
    """The earliest."""
    found: list[tuple[int, str]] = []
    steps = len(replay.tally.rewards)
    for ours, theirs in pairs:
        if ours.shape[1:] != theirs.shape[1:]:
            return f"its observations have the shape {ours.shape[1:]}, not {theirs.shape[1:]}"
        for step in _differing_steps(ours, theirs)[:1]:
            found.append((step, f"the observation at step {step} differs"))
    if script.rewards is not None:
        rewards = script.rewards[:steps]
        is_close = np.isclose(replay.tally.rewards[: len(rewards)], rewards, TOLERANCE, TOLERANCE)
        for step in np.flatnonzero(~is_close)[:1]:
            says = f"action {step} earns {replay.tally.rewards[step]:g}, not {rewards[step]:g}"
            found.append((step + 1, says))
    if replay.outcome is None:
        found.append((steps + 1, f"it goes on after its {steps} recorded actions"))
    elif steps < len(script.actions):
        found.append((steps + 1, f"it ends after {steps} of its {len(script.actions)} actions"))
    return min(found)[1] if found else None


def _differing_steps(ours: Array, theirs: Array) -> list[int]:
    allowed: Any = _GREY_LEVELS_APART
    if theirs.ndim == 2:
        rounding = np.finfo(np.float32).eps * np.abs(theirs).max(0)
        allowed = TOLERANCE * np.ptp(theirs, axis=0) + rounding + 1e-6
    return [
        step
        for step, (one, other) in enumerate(zip(ours, theirs, strict=False))
        if not (np.abs(one.astype(float) - other) <= allowed).all()
    ]


def _likely_cause(
    simulator: Simulator, script: Script, provenance: Mapping[str, Any], first: _Replay
) -> str:
    if cause := _made_otherwise(simulator, provenance):
        return cause
    if lost_its_options(script.reset_state):
        return "Its reset had options that could not be stored; give only numbers, text and arrays"
    second = _replay(simulator, script, provenance)
    streams = zip(first.streams().values(), second.streams().values(), strict=True)
    is_repeatable = first.tally == second.tally and all(np.array_equal(*x) for x in streams)
    if script.seed is None:
        advice = "record with RecordEpisodes(..., reseed=True)"
        if not is_repeatable:
            return (
                "Two replays differ too, so the environment has randomness or state that"
                f" np_random does not hold. If a seeded reset fixes that, as in Atari, {advice}"
            )
    elif not is_repeatable:
        return (
            "Two replays differ too, so the environment has randomness that its seed does not fix,"
            " such as np.random or a clock, or keeps state between episodes; draw from np_random"
        )
    if "import" in provenance:
        return "An import may have changed it; give the recorder's own file as --episodes"
    return (
        "The environment may have other arguments, wrappers or another version than the recorded"
        " one, or the recording program changed its state between steps"
        + (f". If it has randomness of its own, {advice}" if script.seed is None else "")
    )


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
