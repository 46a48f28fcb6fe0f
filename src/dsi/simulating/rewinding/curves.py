"""A failure's probability of success at each step, from as few rollouts as will settle its kind.

The curve is a hidden Markov chain on a grid of levels: it mostly stays, jumps either way in
bursts, and is 0 at the end. The rollouts from a step are binomial readings of it. Whole curves are
drawn from the posterior, and each is judged by one rule; the next rollouts go to the step that
tells most about what the draws disagree on. A posterior does not depend on why a step was
measured or the search stopped, so neither narrows its intervals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from dsi.episodes.record import Array

Kind = Literal["step", "gradual", "start", "unclear"]
Measure = Callable[[Sequence[int]], Sequence[bool]]
"""Plays on once from each of the steps, and tells which rollouts succeeded."""

LITTLE = 0.25
"""A failure of the kind `start` never had more chance."""

_LEVELS = np.sin(np.linspace(0, np.pi / 2, 33)) ** 2  # closer where rollouts tell them apart
_EDGES = np.sin(np.linspace(-1, 65, 34).clip(0, 64) * np.pi / 128) ** 2
_JUMPS, _AGAIN = 8, 0.7  # at most: out of calm in an episode; and that one follows another
_SLACK, _SLACK_OF_ANOTHER = 0.003, 0.03
_DRAWS, _BATCH, _FIRST_STEPS = 1000, 8, 8
_ROUNDS_TO_DOUBLE = 16
# The share of draws that must agree on a step, and the share with a clear drop that may be ignored.
_MEANWHILE, _AT_LAST = (0.98, 0.02), (0.9, 0.25)
_MOSTLY = 0.9
_NARROW = 25  # a drop may take this part of an episode

# A drop is clear if it has this size, and this lead over any other. It must then be found. The
# largest may also count if it is only fair, or else one that lies on the line would never settle.
_CLEAR, _LEAD, _FAIR = 0.3, 2, 0.2


@dataclass(frozen=True, eq=False)
class Curve:
    """By step, the probability of success with its 95% interval, and what was counted."""

    probability: Array
    low: Array
    high: Array
    rollouts: Array
    successes: Array


class Loss(NamedTuple):
    """How the chance was lost between the observations `first` and `last`."""

    kind: Kind
    step: int | None
    first: int
    last: int


class _Drops(NamedTuple):
    """Of each drawn curve, the largest drop within some width."""

    step: Array
    """Where half of it is done."""
    size: Array
    rival: Array


def search(
    measure: Measure, actions: int, budget: int, is_as_recorded: bool, rng: np.random.Generator
) -> tuple[Loss, Curve]:
    """Spend up to `budget` rollouts on a failure of so many `actions`.

    `is_as_recorded` says that the rollouts are played as the failure itself was.
    """
    transitions = _transitions(actions, _SLACK if is_as_recorded else _SLACK_OF_ANOTHER)
    rollouts, successes = np.zeros((2, actions + 1), int)
    steps = np.linspace(0, actions - 1, _FIRST_STEPS).round().astype(int).repeat(2)
    while True:
        np.add.at(rollouts, steps, 1)
        np.add.at(successes, steps, np.array(measure(steps.tolist()), int))
        drawn = _posterior_draws(rollouts, successes, transitions, rng)
        curves, is_last = _LEVELS.astype(np.float32)[drawn], rollouts.sum() + _BATCH > budget
        loss, questions = _judged(curves, is_last)
        if loss.kind != "unclear" or is_last:
            low, high = np.quantile(drawn, [0.025, 0.975], axis=1, method="nearest")
            bounds = _EDGES[low], np.append(_EDGES[high[:-1] + 1], 0)
            return loss, Curve(curves.mean(1, float).clip(*bounds), *bounds, rollouts, successes)
        spent = int(rollouts.sum())
        batch = min(max(_BATCH, spent // _ROUNDS_TO_DOUBLE), budget - spent)
        steps = np.full(batch, _most_telling(curves[:-1], questions))


def _transitions(actions: int, slack: float) -> Array:
    """The states are the levels, and then the same just after a jump. Small jumps are commonest.

    A policy's own probability rises k-fold at most once in k times, since it is a martingale. That
    of another player need not keep to this, and gets more `slack`.
    """
    places, levels = np.arange(len(_LEVELS)), _LEVELS + slack
    distances = abs(places[:, None] - places)
    jumps = (distances > 0) / distances.clip(1) ** 1.2 * np.minimum(levels[:, None] / levels, 1)
    jumps[1:, 0] += 0.25  # many mistakes are fatal
    calm, moving = (
        jumps * min(rate, _AGAIN) / jumps.sum(1).max() for rate in (_JUMPS / actions, 1)
    )
    transitions: Array = np.block([[np.diag(1 - each.sum(1)), each] for each in (calm, moving)])
    return transitions


def _posterior_draws(
    rollouts: Array, successes: Array, transitions: Array, rng: np.random.Generator
) -> Array:
    """Indices of levels, by step and draw: forward filtering, and backward sampling."""
    actions, count = len(rollouts) - 1, len(transitions)
    levels = np.tile(_LEVELS, 2).clip(1e-4, 1 - 1e-4)
    logs = np.outer(successes, np.log(levels)) + np.outer(rollouts - successes, np.log1p(-levels))
    beliefs, expected = np.exp(logs - logs.max(1, keepdims=True))[:-1], np.ones(count)
    for belief in beliefs:
        belief *= expected
        belief /= belief.sum()
        expected = belief @ transitions
    beliefs[-1] *= np.where(np.tile(_LEVELS, 2) > 0, 0.1, 1)  # the end itself may be the drop
    drawn = np.zeros((actions + 1, _DRAWS), np.uint8)
    drawn[-2] = rng.choice(count, _DRAWS, p=beliefs[-1] / beliefs[-1].sum())
    for step in reversed(range(actions - 1)):
        # Row j is the distribution function before level j, plus j. One search then serves all.
        rows = (beliefs[step] * transitions.T + 1e-300).cumsum(1)
        rows = rows / rows[:, -1:] + np.arange(count)[:, None]
        drawn[step] = np.searchsorted(rows.ravel(), drawn[step + 1] + rng.random(_DRAWS)) % count
    return drawn % len(_LEVELS)


def _judged(curves: Array, is_last: bool) -> tuple[Loss, list[Array]]:
    """If the loss is `unclear`, also the questions that are open, each answered by every draw."""
    actions, (sure, doubt) = len(curves) - 1, _AT_LAST if is_last else _MEANWHILE
    # A drop from which the episode recovered lost nothing, so only the best chance to come counts.
    best = np.maximum.accumulate(curves[::-1])[::-1]
    fall = best.mean(1)
    stretch = int((fall >= 0.9 * fall[0]).sum()) - 1, int((fall > 0.1 * fall[0]).sum())
    unclear = Loss("unclear", None, *stretch)
    questions, may_be_sharper = list[Array](), False
    for width in sorted({1, max(actions // _NARROW, 1)}):
        drops = _largest_drops(best, width)
        is_clear = drops.size >= np.maximum(_CLEAR, _LEAD * drops.rival)
        if is_clear.mean() <= doubt:
            continue
        is_fair = drops.size >= _FAIR
        step = int(np.quantile(drops.step[is_fair], 0.5, method="nearest"))
        is_there = is_fair & (abs(drops.step - step) <= width // 2)
        is_likely = is_clear.mean() > 0.5
        if (
            is_there.mean() >= sure
            and not may_be_sharper
            and (is_likely or (is_last and width == 1))
        ):
            first, last = max(step - 1 - width // 2, 0), min(step + width // 2, actions)
            return Loss("step", step, first, last), []
        is_up_to, is_before = is_fair & (drops.step <= step), is_fair & (drops.step < step)
        questions += [is_there, is_clear, is_up_to, is_before]
        may_be_sharper = is_likely and not is_last
    if questions:
        return unclear, questions
    had_little, had_some = best[0] < 1.4 * LITTLE, best[0] > LITTLE / 1.4
    if np.median(best[0]) < LITTLE and had_little.mean() >= _MOSTLY:
        return Loss("start", None, 0, actions), []
    if np.median(best[0]) >= LITTLE and had_some.mean() >= _MOSTLY:
        return unclear._replace(kind="gradual"), []
    return unclear, [had_little, had_some]


def _largest_drops(best: Array, width: int) -> _Drops:
    """`best` never rises. A rival is a drop of the same width that does not overlap."""
    draws, ends = np.arange(best.shape[1]), np.arange(len(best))
    before = best[(ends - width).clip(0)]
    drops = before - best
    end = drops.argmax(0)
    size = drops[end, draws]
    rival = (drops * (abs(ends[:, None] - end) >= width)).max(0)
    return _Drops((best > before[end, draws] - size / 2).sum(0), size, rival)


def _most_telling(curves: Array, questions: Sequence[Array]) -> int:
    """The step at which a batch of rollouts would explain most of the answers' variance."""
    answers = np.array(questions, np.float32).T
    covariances = curves @ (answers - answers.mean(0)) / len(answers)
    variances = curves.var(1) + (curves * (1 - curves)).mean(1) / _BATCH
    return int(((covariances**2).sum(1) / (variances + 1e-4)).argmax())
