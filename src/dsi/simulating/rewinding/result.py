"""What `rewind` finds, in numbers, words and files. docs/formats.md gives their layout."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from dsi.episodes.record import Outcome
from dsi.episodes.scores import as_cell
from dsi.explaining.rewound import VERSION
from dsi.runtime.files import Kind as FileKind
from dsi.simulating.rewinding.curves import LITTLE, Curve, Kind
from dsi.simulating.session import Estimate, success_in_words

Cause = Literal["action", "luck", "both"]

KINDS: dict[Kind, tuple[str, str]] = {
    "step": ("Lost at one step", "The probability of success has one clear drop."),
    "gradual": ("Lost gradually", "The probability sinks slowly, or in several drops."),
    "start": ("Lost from the start", f"The probability never rose much above {LITTLE:.0%}."),
    "unclear": ("Unclear", "The rollouts did not settle it; more --rollouts may."),
}
"""A title and a meaning for each."""

CAUSES: dict[Cause, str] = {
    "action": "by its action",
    "luck": "by bad luck",
    "both": "by its action and bad luck",
}

_ESTIMATES = "before", "after", "replayed"
_ENDS = [f"{name}_{end}" for name in _ESTIMATES for end in ("low", "high")]
_COLUMNS = "episode", "kind", "step", "first", "last", "cause", *_ESTIMATES, *_ENDS
_OF_CURVES = "episode", "step", *Curve.__dataclass_fields__
_FAILURES_PRINTED = 5

TABLE_FILE = FileKind.starting("table of failures", ",".join(_COLUMNS) + r"\r?\n")
CURVES_FILE = FileKind.starting("table of curves", ",".join(_OF_CURVES) + r"\r?\n")
SUMMARY_FILE = FileKind.starting("rewinding", r'\{\s*"format": "dsi-rewind"')


@dataclass(frozen=True)
class Failure:
    episode: str
    kind: Kind
    step: int | None
    """The first observation after a clear drop."""
    first: int
    last: int
    """The observations between which the chance was lost."""
    before: Estimate
    after: Estimate
    """The probability of success at these two."""
    cause: Cause | None
    replayed: Estimate | None
    """That of the recorded actions of a clear drop, under new randomness."""
    curve: Curve = field(repr=False, compare=False)

    @property
    def says(self) -> str:
        if self.kind == "start":
            return f"its chance was {self.before.value:.0%} at the reset, and never much more"
        fall = f"its chance fell from {self.before.value:.0%} to {self.after.value:.0%}"
        if self.cause:
            return f"{fall}, {CAUSES[self.cause]}"
        return f"{fall} between steps {self.first} and {self.last}"


@dataclass(frozen=True, repr=False)
class Rewinding:
    """What `rewind` finds. Printed, it gives the kinds and the largest drops.

    Example:
        >>> with dsi.RecordEpisodes(gymnasium.make("FrozenLake-v1"), "runs.h5") as env:
        ...     _ = env.reset(seed=0)
        ...     while not any(env.step(0)[2:4]):  # always left, so never to the goal
        ...         pass
        >>> dsi.rewind("runs.h5", "FrozenLake-v1", lambda cell: 0, success=1).counts
        {'step': 0, 'gradual': 0, 'start': 1, 'unclear': 0}
    """

    failures: list[Failure]
    """By kind, and then the largest fall first."""
    recorded: int
    """All failures, of which a `limit` may have left some out."""
    success: Outcome
    """The class that counted as a success, or the lowest return that did."""
    options: dict[str, Any]
    warnings: list[str]

    @property
    def counts(self) -> dict[Kind, int]:
        return {kind: sum(each.kind == kind for each in self.failures) for kind in KINDS}

    @property
    def says(self) -> str:
        counts = (f"{n} {KINDS[kind][0].lower()}" for kind, n in self.counts.items() if n)
        total = f"{self.recorded} failure{'s' * (self.recorded != 1)}"
        some = f"{len(self.failures)} of the " * (len(self.failures) < self.recorded)
        return f"Of {some}{total}: {', '.join(counts)}."

    @property
    def method(self) -> str:
        rescuer, noise = self.options.get("rescuer"), self.options["noise"]
        player = f"The rescuer {rescuer}" if rescuer else "The policy"
        noisy = f" and a noise of {noise:g} in its actions" * bool(noise)
        return (
            f"{player} played on from the recorded steps, with new randomness{noisy}."
            f" {success_in_words(self.success)}"
        )

    def __repr__(self) -> str:
        lines = [self.says, self.method]
        for each in self.failures[:_FAILURES_PRINTED]:
            place = each.kind if each.step is None else f"step {each.step}"
            lines.append(f"  episode {each.episode!r}, {place}: {each.says}")
        return "\n".join(lines)


def failures_as_csv(found: Rewinding) -> str:
    def row(failure: Failure) -> list[Any]:
        cells = {**vars(failure), "episode": as_cell(failure.episode)}
        for name in _ESTIMATES:
            if known := getattr(failure, name):
                cells |= {name: known.value, f"{name}_low": known.low, f"{name}_high": known.high}
        return [cells.get(column) for column in _COLUMNS]

    return _as_csv([_COLUMNS, *map(row, found.failures)])


def curves_as_csv(found: Rewinding) -> str:
    rows = (
        (as_cell(failure.episode), step, *values)
        for failure in found.failures
        for step, values in enumerate(zip(*vars(failure.curve).values(), strict=True))
    )
    return _as_csv([_OF_CURVES, *rows])


def as_json(found: Rewinding, sources: Mapping[str, str]) -> str:
    """`sources` has the digest of each stored path."""
    content: dict[str, Any] = {"format": "dsi-rewind", "version": VERSION, "sources": sources}
    content |= {"counts": found.counts, **asdict(found)}
    for row, failure in zip(content["failures"], found.failures, strict=True):
        row["steps"], row["says"] = len(row.pop("curve")["probability"]), failure.says
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _as_csv(rows: Iterable[Sequence[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()
