"""Which episodes went wrong, and their groups by how they ended and what happened before."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dsi.detectors.data import named_success
from dsi.episodes.outcomes import class_name, success_among
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.explaining.attribution import Attribution
from dsi.explaining.clusters import FEWEST_MEMBERS, clusters_of
from dsi.explaining.moments import Moment
from dsi.explaining.states import Match, States

LOW, HIGH, UNKNOWN = "low return", "high return", "no outcome"
_EARLY, _LATE = "ended early", "ran out of time"

_EXAMPLES = 3
_STEPS_FOR_THE_USUAL = 32
_LEAST_GAP = 1.2  # in logarithms: of any two groups, one moves some signal three times as far
_MOST_NAMED, _LEAST_NAMED = 3, 0.1  # signals, and their mean share
_MOSTLY, _SAME_CAUSES = 0.75, 2 / 3
_LIMIT_SLACK, _LENGTHS_BELOW, _PILE = 0.01, 8, 3
_THIRDS = ("upper", "", "lower"), ("left", "", "right")


class Kinds(NamedTuple):
    """A kind is a class, a return below or above the mean, or the lack of an outcome."""

    of_episode: list[str]
    best: str | None
    """None if the classes' names do not tell, as those of two policies do not."""
    line: float | None = None
    """Between low returns and high ones."""

    @classmethod
    def of(cls, episodes: EpisodeStore) -> "Kinds":
        outcomes = episodes.outcomes
        known = [each for each in outcomes if each is not None]
        classes = sorted(set(known))
        if len(classes) > 2 and not isinstance(classes[0], str):
            mean = float(np.mean(np.array(known, float)))
            kinds = [UNKNOWN if o is None else LOW if float(o) < mean else HIGH for o in outcomes]
            return cls(kinds, HIGH, mean)
        success = success_among(classes, named_success(episodes))
        best = None if success is None else class_name(success)
        return cls([UNKNOWN if each is None else class_name(each) for each in outcomes], best)

    def members(self) -> dict[str, list[int]]:
        """The commonest failure comes first, and the best kind and the unknown come last."""
        members: dict[str, list[int]] = {}
        for index, kind in enumerate(self.of_episode):
            members.setdefault(kind, []).append(index)
        order = sorted(members, key=lambda k: (k == self.best, k == UNKNOWN, -len(members[k])))
        return {kind: members[kind] for kind in order}

    def rivals(self, kind: str) -> list[int]:
        """The successes; or, where no class is the best, the episodes of the other classes."""
        return [
            index
            for index, each in enumerate(self.of_episode)
            if (each == self.best if self.best else each not in (kind, UNKNOWN))
        ]


@dataclass(frozen=True)
class Group:
    title: str
    outcome: str
    """A class, `low return`, `high return` or `no outcome`."""
    says: str
    """When their moments come, and what moves the forecast there."""
    episodes: list[str]
    """The clearest examples come first."""
    moments: dict[str, Moment]
    """By name, the moment by which each was grouped. Episodes in which nothing turned have none."""

    @property
    def examples(self) -> list[str]:
        return list(self.moments)[:_EXAMPLES]

    def __repr__(self) -> str:
        return f"{self.title} ({len(self.episodes)} episodes). {self.says}"


class Case(NamedTuple):
    """An episode with a moment."""

    episode: int
    moment: Moment
    causes: list[Attribution]
    partners: list[Match]
    """The most similar successes."""


def by_ending(members: list[int], lengths: Array) -> dict[str, list[int]]:
    """Those that ran into a time limit and the others, by a word for each, if there are both.

    A limit shows as far more episodes of the greatest length than of those just below it.
    """
    short, slack = lengths.max() - lengths[members], round(_LIMIT_SLACK * lengths.max())
    is_late = short <= slack
    below = np.sum(~is_late & (short <= _LENGTHS_BELOW * (slack + 1) + slack)) / _LENGTHS_BELOW
    if is_late.all() or is_late.sum() < FEWEST_MEMBERS + _PILE * below:
        return {"": members}
    endings = {_EARLY: np.array(members)[~is_late], _LATE: np.array(members)[is_late]}
    return {key: endings[key].tolist() for key in sorted(endings, key=lambda k: -len(endings[k]))}


def groups_of_kind(
    kind: str, ending: str, cases: list[Case], unmarked: list[str], states: States, reach: int
) -> list[Group]:
    """Of the episodes with one `ending`, the largest first.

    Failures without a moment form a group of their own, unless a time limit explains them.
    """
    best, name = Kinds.of(states.episodes).best, ", ".join(filter(None, (kind, ending)))
    # Only a moment that did not help groups a failure, so the others may yet have moments.
    is_choosy = best not in (None, kind)
    nothing = f"No step {'that hurt ' * is_choosy}stands out in them."
    if not cases:
        return [Group(name, kind, nothing, unmarked, {})]
    points, labels = np.zeros((len(cases), 1)), np.zeros(len(cases), int)
    if kind != best:
        points = _descriptions(cases, states, reach)
        labels = clusters_of([points[:, view] for view in states.views], _LEAST_GAP)
        labels = _joined_by_cause(labels, cases)
    groups, found = [], Counter(labels.tolist()).most_common()
    is_split = len(found) > 1
    stand_apart = is_split or (kind != best and ending != _LATE)
    for number, (label, _) in enumerate(found, 1):
        places = np.flatnonzero(labels == label)
        own = [cases[place] for place in places]
        own = [own[place] for place in _clearest_first(own, points[places])]
        moments = {states.episodes.names[case.episode]: case.moment for case in own}
        title = f"{name}, group {number}" if is_split else name
        says = f"{_when(own, states.episodes)} {_what(own, reach)}".strip()
        if not stand_apart and unmarked:
            says = f"A step stands out in {len(own)} of them. {says}"
        if kind != best and not is_split and len(own) > _EXAMPLES:
            says += " No distinct kinds were found among them."
        groups.append(Group(title, kind, says, [*moments, *unmarked * (not stand_apart)], moments))
    if stand_apart and unmarked:
        title = f"{name}, {'nothing hurt' if is_choosy and kind == UNKNOWN else 'no moment'}"
        groups.append(Group(title, kind, nothing, unmarked, {}))
    return groups


def _descriptions(cases: Sequence[Case], states: States, reach: int) -> Array:
    """How much further each signal, or cell of a picture, moves at the moment than most partners'.

    So what the agent was doing anyway does not count. Nor does a move's direction, since a push to
    the left and one to the right are one kind of fault.
    """
    window, moves, usual = np.arange(-reach, reach + 1), [], []
    for case in cases:
        others = states.spread_steps(case.episode, _STEPS_FOR_THE_USUAL)
        rows = states.at(case.episode, np.r_[case.moment.step + window, others, others + reach])
        own, (earlier, later) = rows[: len(window)], np.split(rows[len(window) :], 2)
        theirs = [states.at(index, step + window) for index, step in case.partners] or [0 * own]
        moves.append([np.ptp(own, axis=0), np.median(np.ptp(theirs, axis=1), axis=0)])
        usual.append(np.abs(later - earlier).mean(0))
    own, theirs = np.arcsinh(np.array(moves) / states.pooled(np.mean(usual, 0))).swapaxes(0, 1)
    excess: Array = (own - theirs).clip(0)
    if sum(bool(case.causes) for case in cases) >= _MOSTLY * len(cases):
        # A light that flickers elsewhere in the picture makes no kind of fault.
        excess *= [states.within({each.stream: each.region for each in c.causes}) for c in cases]
    return excess


def _joined_by_cause(labels: Array, cases: Sequence[Case]) -> Array:
    """Clusters in which the same signals moved the forecast differ only in their circumstances."""
    if any(cause.region for case in cases for cause in case.causes):
        return labels
    shares = {
        n: _shares([case for case, label in zip(cases, labels, strict=True) if label == n])
        for n in set(labels)
    }
    joined = labels.copy()
    for one, other in combinations(shares, 2):
        if (shares[one] & shares[other]).total() > _SAME_CAUSES:
            joined[joined == joined[labels == other][0]] = joined[labels == one][0]
    return joined


def _shares(cases: Sequence[Case]) -> Counter[str]:
    """Each signal's or camera's mean share of the turn."""
    attributed, shares = [case for case in cases if case.causes], Counter[str]()
    for case in attributed:
        shares.update({cause.name: cause.share / len(attributed) for cause in case.causes})
    return shares


def _clearest_first(cases: Sequence[Case], points: Array) -> list[int]:
    """A clear example has a strong moment, and is typical of its group."""
    distances = np.linalg.norm(points - points.mean(0), axis=1)
    sizes = np.array([case.moment.size for case in cases])
    return list(np.argsort(-sizes / (1 + distances / (distances.mean() or 1)), kind="stable"))


def _when(cases: Sequence[Case], episodes: EpisodeStore) -> str:
    """The time is that of the step named, in an episode whose moment lies there."""
    steps = [case.moment.step for case in cases]
    low, middle, high = np.quantile(steps, [0.25, 0.5, 0.75], method="nearest")
    case, usual, start = cases[steps.index(middle)], f"step {middle}", 0
    if (time := case.moment.time) is not None:
        start = episodes.origin(case.episode)["time"][0]  # episodes may share one video
        usual = f"{round(time - start, 3):g} s, {usual}"
    spread = f" (the middle half: steps {low} to {high})" if low < high else ""
    clock = " Times count from an episode's start." * bool(start)
    return f"{'Usually at' if len(cases) > 1 else 'At'} {usual}{spread}.{clock}"


def _what(cases: Sequence[Case], reach: int) -> str:
    phrases = []
    for name, share in _shares(cases).most_common(_MOST_NAMED):
        own = [(case, each) for case in cases for each in case.causes if each.name == name]
        if share >= _LEAST_NAMED:
            is_camera = own[0][1].region is not None
            phrases.append(_where(name, own) if is_camera else f"{name}{_how(own, reach)}")
    return f"What moved the forecast: {', '.join(filter(None, phrases))}." if any(phrases) else ""


def _how(causes: Sequence[tuple[Case, Attribution]], reach: int) -> str:
    """Whether a signal mostly rises or falls at the moment."""
    signs = [
        np.sign(each.values[case.moment.step] - each.values[max(case.moment.step - reach - 1, 0)])
        for case, each in causes
    ]
    sign, count = Counter(signs).most_common(1)[0]
    return {1: " (rising)", -1: " (falling)"}.get(sign, "") if count >= _MOSTLY * len(signs) else ""


def _where(camera: str, causes: Sequence[tuple[Case, Attribution]]) -> str:
    """The ninth of the picture in which the regions' centres mostly lie, or its third."""
    regions = np.array([each.region for _, each in causes])
    thirds = (3 * (regions[:, :2] + regions[:, 2:] / 2)).astype(int)[:, ::-1]
    words = []
    for names, places in zip(_THIRDS, thirds.T.tolist(), strict=True):
        third, count = Counter(places).most_common(1)[0]
        words += [names[third]] * (count >= _MOSTLY * len(places))
    picture = "the picture" if camera == UNNAMED else f"the {camera} picture"
    place = " ".join(filter(None, words)) or "middle" * (len(words) == 2)
    return f"the {place} part of {picture}" if place else "" if camera == UNNAMED else picture
