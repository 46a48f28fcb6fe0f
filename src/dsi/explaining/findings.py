"""Adds to an explanation what went wrong, where, and how often."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dsi.detectors.base import Detector, Ensemble
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.explaining.attribution import Attribution, attribute, signal_names
from dsi.explaining.explanation import Explanation
from dsi.explaining.grouping import Case, Kinds, by_ending, groups_of_kind
from dsi.explaining.moments import Moment, reach_of, turn_at
from dsi.explaining.occlusion import occlusion_class, resting
from dsi.explaining.states import Match, States, find_partners
from dsi.runtime.progress import progress

_MOST_CONTRASTED = 100  # episodes of each kind
_LONGEST_SPAN = 40  # steps


def with_findings(found: Explanation, episodes: EpisodeStore) -> Explanation:
    """With its `groups`, `attributions` and `partners`."""
    kinds, names = Kinds.of(episodes), episodes.names
    reach, states = reach_of(episodes.lengths), States(episodes)
    main = {
        index: moment
        for index, (name, kind) in enumerate(zip(names, kinds.of_episode, strict=True))
        if (moment := _main_moment(found.moments[name], kind == kinds.best))
    }
    attributions = _attributions(found, episodes, kinds, main, reach)
    groups, partners = [], dict[int, list[Match]]()
    for kind, members in kinds.members().items():
        endings = {"": members}
        if kind != kinds.best:
            steps = {index: main[index].step for index in members if index in main}
            partners |= find_partners(states, steps, kinds.rivals(kind), reach)
            endings = by_ending(members, episodes.lengths)
        for ending, own in endings.items():
            cases = [
                Case(n, main[n], attributions[names[n]].get(main[n].step, []), partners.get(n, []))
                for n in own
                if n in main
            ]
            unmarked = [names[n] for n in own if n not in main]
            groups += groups_of_kind(kind, ending, cases, unmarked, states, reach)
    named = {names[n]: (names[other], step) for n, ((other, step), *_) in partners.items()}
    return replace(found, groups=groups, attributions=attributions, partners=named)


def _main_moment(moments: list[Moment], is_success: bool) -> Moment | None:
    """The strongest; in a failure, of those that did not help."""
    return next((each for each in moments if is_success or each.effect != "helped"), None)


def _attributions(
    found: Explanation, episodes: EpisodeStore, kinds: Kinds, main: Mapping[int, Moment], reach: int
) -> dict[str, dict[int, list[Attribution]]]:
    """Of many moments, the main ones come first, and of those the failures' and the strongest."""
    attributions: dict[str, dict[int, list[Attribution]]] = {name: {} for name in episodes.names}
    names, kind = signal_names(episodes), occlusion_class(_held_out(found, episodes.names[0]))
    if not any(key in names or len(each) == 3 for key, each in episodes.stream_shapes.items()):
        return attributions
    ranked = sorted(
        (
            moment != main.get(index),
            kinds.of_episode[index] == kinds.best,
            -moment.size,
            index,
            moment.step,
        )
        for index, name in enumerate(episodes.names)
        for moment in found.moments[name]
    )
    contrasts = _contrasts(found, episodes, kinds, main, reach)
    for *_, index, step in progress(ranked[: kind.most_moments], "attributing"):
        name, streams = episodes.names[index], episodes.streams(index)
        span = _span(found.scores[name], step, reach)
        occlusion = kind(_held_out(found, name), streams, *span, contrasts[kinds.of_episode[index]])
        attributions[name][step] = attribute(occlusion, names)
    return attributions


def _span(scores: StepScores, step: int, reach: int) -> tuple[int, int]:
    """A step before a moment, and the one near it at which the forecast moves most."""
    steepest = step
    if scores.prediction is not None and len(scores.score) > 1:
        forecasts = np.column_stack([*scores.chances.values()] or [scores.prediction])
        first = max(step - reach, 1)
        moves = np.diff(forecasts[first - 1 : step + reach + 1], axis=0)
        steepest = first + int((moves @ turn_at(forecasts, step, reach, forecasts[0])).argmax())
    return max(min(step, steepest) - reach, steepest - _LONGEST_SPAN, 0), steepest


def _held_out(found: Explanation, name: str) -> Detector[Any]:
    """A model of the first seed that did not train on the episode."""
    model = found.model
    return model.members[found.folds.get(name, [0])[0]] if isinstance(model, Ensemble) else model


def _contrasts(
    found: Explanation, episodes: EpisodeStore, kinds: Kinds, main: Mapping[int, Moment], reach: int
) -> dict[str, dict[str, Array]]:
    """By kind, how the signals move on average at the moments of the other kinds."""
    vectors = [key for key, shape in episodes.stream_shapes.items() if len(shape) == 1]
    windows: dict[str, list[dict[str, Array]]] = defaultdict(list)
    for index, moment in main.items() if vectors else ():
        if len(own := windows[kinds.of_episode[index]]) < _MOST_CONTRASTED:
            start, step = _span(found.scores[episodes.names[index]], moment.step, reach)
            streams = episodes.streams(index, 0, step + 1)
            own.append({k: streams[k][step] - resting(streams[k], start, step) for k in vectors})
    contrasts = {}
    for kind in set(kinds.of_episode):
        others = [window for other, each in windows.items() if other != kind for window in each]
        contrasts[kind] = {
            key: np.mean([window[key] for window in others], 0) for key in vectors if others
        }
    return contrasts
