"""The rollouts of one failure: for its curve, and for whose doing its drop was."""

import itertools
import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from dsi.simulating.plays import Play, Rollout, roll_out, visit
from dsi.simulating.reproduction import Replay
from dsi.simulating.rewinding.curves import Curve, search
from dsi.simulating.rewinding.result import Failure
from dsi.simulating.session import Estimate, Success
from dsi.simulating.simulator import Simulator

_REPLAYED_AT_ONCE, _MOST_REPLAYED = 16, 48
_DECIMALS = 3


def measure(
    simulator: Simulator, replay: Replay, success: Success, usual: Rollout, budget: int
) -> dict[str, Any]:
    """What `failure_from` reads, with a `rescue`: the last rollout that won from before the loss.

    All rollouts are like the `usual` one, but for their start and luck.
    """
    actions, numbers, won = len(replay.script.actions), itertools.count(), list[Rollout]()
    is_as_recorded = not (usual.noise or usual.by_rescuer)

    def play(steps: Iterable[int], kept: int = 0) -> list[bool]:
        rollouts = [
            usual._replace(start=step, luck=[*usual.luck, next(numbers)], kept=kept)
            for step in steps
        ]
        outcomes = roll_out(simulator, replay.script, replay.snapshot, rollouts)
        won.extend(itertools.compress(rollouts, wins := list(map(success.includes, outcomes))))
        return wins

    loss, curve = search(play, actions, budget, is_as_recorded, np.random.default_rng(usual.luck))
    rescue = max(
        won, key=lambda x: (x.start <= loss.first, -abs(x.start - loss.first)), default=None
    )
    found: dict[str, Any] = {"loss": loss, "rescue": rescue, "cause": None, "replayed": None}
    if loss.kind == "step":
        ask = partial(_has_no_choice, simulator, replay, loss.first, usual.luck)
        has_no_choice = is_as_recorded and visit(simulator, replay.script, ask)
        # The later actions of a policy without a choice only answer the luck that it had.
        kept = 1 if has_no_choice else loss.last - loss.first
        half, wins = curve.probability[[loss.first, loss.last]].mean(), list[bool]()
        while found["cause"] in (None, "both") and len(wins) < _MOST_REPLAYED:
            wins += play([loss.first] * _REPLAYED_AT_ONCE, kept)
            _, low, high = found["replayed"] = _wilson(sum(wins), len(wins))
            is_luck = has_no_choice or low > half
            found["cause"] = "luck" if is_luck else "action" if high < half else "both"
    return found | {"curve": _rounded(curve)}


def _has_no_choice(simulator: Simulator, replay: Replay, step: int, luck: list[int]) -> bool:
    """Whether the policy repeats the recording, and at that step does so under any randomness."""
    play = Play(simulator, replay.script).go_to(step)
    choices = (play.policy([*luck, n])(play.observation) for n in range(_REPLAYED_AT_ONCE))
    return replay.repeated_actions == len(play.actions) and all(
        simulator.is_same_action(each, play.actions[step]) for each in choices
    )


def failure_from(name: str, measured: Mapping[str, Any]) -> Failure:
    curve, (kind, step, first, last) = Curve(*map(np.array, measured["curve"])), measured["loss"]
    before, after = (
        Estimate(*(float(each[at]) for each in (curve.probability, curve.low, curve.high)))
        for at in (first, last)
    )
    replayed = measured["replayed"] and Estimate(*measured["replayed"])
    return Failure(name, kind, step, first, last, before, after, measured["cause"], replayed, curve)


def _wilson(wins: int, count: int) -> list[float]:
    """The share and its interval. That is 98%, since it may be looked at three times."""
    normal, share = 2.33, wins / count
    centre = wins + normal**2 / 2
    margin = normal * math.sqrt(wins * (1 - share) + normal**2 / 4)
    ends = ((centre + sign * margin) / (count + normal**2) for sign in (-1, 1))
    return [abs(round(each, _DECIMALS)) for each in (share, *ends)]


def _rounded(curve: Curve) -> list[list[float]]:
    return [each.round(_DECIMALS).tolist() for each in vars(curve).values()]
