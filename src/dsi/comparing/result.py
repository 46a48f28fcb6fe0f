"""What `compare` finds, in numbers, words and files. docs/formats.md gives their layout."""

import csv
import io
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple, Self, get_args

from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import as_cell
from dsi.explaining.explanation import Explanation
from dsi.runtime.files import Kind

Change = Literal["broken", "fixed", "both-fail", "both-succeed"]
CHANGES: tuple[Change, ...] = get_args(Change)

_VERSION = 1


class Pair(NamedTuple):
    episode_a: str
    episode_b: str
    change: Change
    outcome_a: Outcome
    outcome_b: Outcome
    parting_step: int | None
    """The first observation at which the two differ. None if they never do."""
    moment_a: int | None
    moment_b: int | None
    group_a: str
    group_b: str


TABLE_FILE = Kind.starting("table of pairs", ",".join(Pair._fields) + r"\r?\n")
SUMMARY_FILE = Kind.starting("comparison", r'\{\s*"format": "dsi-compare"')


@dataclass(frozen=True)
class Shift:
    """How often something happens to each agent."""

    a: int
    b: int
    of_a: int
    of_b: int
    difference: float
    """B's share less A's."""
    low: float
    high: float
    """Its 95% interval."""

    @classmethod
    def of(cls, a: Array, b: Array, paired: Array) -> Self:
        """From a flag for each episode; `paired` has a row of two for each pair.

        The interval is Newcombe's (1998), with the correlation that the pairs give.
        """
        from scipy.stats import binomtest

        margins = []
        for flags in (a, b):
            low, high = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
            margins.append((flags.mean() - low, high - flags.mean()))
        correlation = _correlation(paired) * len(paired) / math.sqrt(len(a) * len(b))
        above, below = (
            math.sqrt(x * x - 2 * correlation * x * y + y * y)
            for x, y in zip(margins[0], margins[1][::-1], strict=True)
        )
        difference = float(b.mean() - a.mean())
        counts = int(a.sum()), int(b.sum()), len(a), len(b)
        return cls(*counts, difference, difference - below, difference + above)

    @property
    def may_be_chance(self) -> bool:
        return self.low <= 0 <= self.high

    @property
    def says(self) -> str:
        a, b = str(self.a), str(self.b)
        if self.of_a != self.of_b:
            a, b = f"{a} of {self.of_a}", f"{b} of {self.of_b}"
        if not self.difference:
            return f"stayed at {a}"
        way = "rose" if self.difference > 0 else "fell"
        return f"{way} from {a} to {b}{', which may be chance' * self.may_be_chance}"


def _correlation(paired: Array) -> float:
    """Drawn toward 0 by Newcombe's correction, since a few pairs may agree by luck."""
    if not len(paired) or not (spread := paired.std(0).prod()):
        return 0.0
    covariance = paired.all(1).mean() - paired.mean(0).prod()
    return float(min(covariance, max(covariance - 0.5 / len(paired), 0)) / spread)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` finds; its example reads one. Printed, it sums that up."""

    sources: tuple[str, str]
    successes: Shift
    pairs: list[Pair]
    """The broken ones first."""
    groups: dict[str, Shift]
    """By its title, each group of failures."""
    explanation: Explanation | None
    """Of the outcomes of both agents' episodes, which are named `A/NAME` and `B/NAME`.

    None if all ended alike.
    """
    behaviour: Explanation
    """Of which agent played, whatever the outcome. Its moments are where they differ."""
    warnings: list[str]

    @property
    def counts(self) -> dict[Change, int]:
        counted = Counter(each.change for each in self.pairs)
        return {change: counted[change] for change in CHANGES}

    @property
    def says(self) -> str:
        rates, (a, b) = self.successes, self.sources
        better = "B is better" if rates.difference > 0 else "B is worse"
        points = [f"{100 * each:+z.1f}" for each in (rates.difference, rates.low, rates.high)]
        return (
            f"{'The difference may be chance' if rates.may_be_chance else better}. A, {a},"
            f" succeeds in {rates.a} of {rates.of_a} episodes ({rates.a / rates.of_a:.0%}), and B,"
            f" {b}, in {rates.b} of {rates.of_b} ({rates.b / rates.of_b:.0%}): {points[0]} points,"
            f" with a 95% interval from {points[1]} to {points[2]}."
        )

    @property
    def pairs_in_words(self) -> str:
        if not self.pairs:
            return "No episodes share a seed or a name, so there are no pairs."
        broken, fixed, failing, succeeding = self.counts.values()
        return (
            f"Of {len(self.pairs)} pairs, B fixed {fixed} and broke {broken}; {failing} fail in"
            f" both, and {succeeding} succeed in both."
        )

    @property
    def behaviour_in_words(self) -> str:
        if self.behaviour.verdict == "no-evidence":
            return "Nothing in the recordings clearly tells the two agents apart."
        usual = max(self.behaviour.groups, key=lambda group: len(group.moments))
        says = usual.says.removesuffix(" No distinct kinds were found among them.")
        return f"Whatever the outcome, the two behave differently. {says}"

    def __repr__(self) -> str:
        lines = [self.says, self.pairs_in_words]
        if found := self.explanation:
            lines.append(f"The failures, whose moments have the verdict {found.verdict}:")
            told = {group.title: group.says for group in found.groups}
            lines += [f"  {title}: {x.says}. {told[title]}" for title, x in self.groups.items()]
        return "\n".join([*lines, self.behaviour_in_words])


def change_of(a_succeeds: bool, b_succeeds: bool) -> Change:
    if a_succeeds == b_succeeds:
        return "both-succeed" if a_succeeds else "both-fail"
    return "fixed" if b_succeeds else "broken"


def as_csv(pairs: Sequence[Pair]) -> str:
    rows = ([as_cell(x) if isinstance(x, str) else x for x in pair] for pair in pairs)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([Pair._fields, *rows])
    return text.getvalue()


def as_json(found: Comparison) -> str:
    outcomes = found.explanation
    groups = [
        {"title": x.title, "says": x.says, **asdict(found.groups[x.title]), "episodes": x.episodes}
        for x in (outcomes.groups if outcomes else ())
        if x.title in found.groups
    ]
    content = {
        "format": "dsi-compare",
        "version": _VERSION,
        "sources": found.sources,
        "says": found.says,
        "successes": asdict(found.successes) | {"may_be_chance": found.successes.may_be_chance},
        "counts": found.counts,
        "verdict": outcomes and outcomes.verdict,
        "groups": groups,
        "behaviour": found.behaviour_in_words,
        "warnings": found.warnings,
    }
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"
