"""What `explain` finds."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

from dsi.detectors.base import Detector
from dsi.episodes.scores import StepScores
from dsi.explaining.baselines import Hits, agreement_in_words, hits_in_words
from dsi.explaining.checks import CAVEAT, MEANINGS, Check, Verdict
from dsi.explaining.moments import Moment


@dataclass(frozen=True, repr=False)
class Explanation:
    verdict: Verdict
    reasons: list[str]
    checks: dict[str, Check]
    scores: dict[str, StepScores]
    """By episode name, from the models that did not train on that episode."""
    folds: dict[str, list[int]]
    """By episode name, the fold that held it out under each seed."""
    model: Detector[Any]
    """All the models as one, for new episodes."""
    moments: dict[str, list[Moment]] = field(default_factory=dict)
    """By episode name, the strongest first. An episode in which nothing turned has none."""
    agreement: Hits | None = None
    """How often blind rules find the strongest moments."""
    hits: Hits | None = None
    """How often the marks and the blind rules find the moments of `truth`."""

    @property
    def comparisons(self) -> list[str]:
        """`agreement` and `hits` in words."""
        both = (self.agreement, agreement_in_words), (self.hits, hits_in_words)
        return [in_words(counts) for counts, in_words in both if counts]

    def __repr__(self) -> str:
        verdict = f"verdict: {self.verdict}. {MEANINGS[self.verdict]}"
        reasons = textwrap.indent("\n".join(self.reasons), "  - ")
        return "\n".join([verdict, reasons, *self.comparisons, CAVEAT])
