"""What `explain` finds."""

import textwrap
from dataclasses import dataclass
from typing import Any

from dsi.detectors.base import Detector
from dsi.episodes.scores import StepScores
from dsi.explaining.checks import CAVEAT, MEANINGS, Check, Verdict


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

    def __repr__(self) -> str:
        reasons = textwrap.indent("\n".join(self.reasons), "  - ")
        return f"verdict: {self.verdict}. {MEANINGS[self.verdict]}\n{reasons}\n{CAVEAT}"
