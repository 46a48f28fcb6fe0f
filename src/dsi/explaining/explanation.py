"""What `explain` finds."""

import textwrap
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dsi.detectors.base import Detector
from dsi.episodes.scores import StepScores
from dsi.explaining.alarms import AlarmReport
from dsi.explaining.attribution import Attribution
from dsi.explaining.baselines import Hits, agreement_in_words, hits_in_words
from dsi.explaining.checks import CAVEAT, MEANINGS, Check, Verdict
from dsi.explaining.grouping import Group
from dsi.explaining.moments import Moment

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` finds; its example reads one. Printed, it gives the verdict and reasons."""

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
    groups: list[Group] = field(default_factory=list)
    """All episodes: each kind of failure by what happened at its moment, and then the rest."""
    attributions: dict[str, dict[int, list[Attribution]]] = field(default_factory=dict)
    """By episode name and a moment's step, what moved the forecast there, the most first."""
    partners: dict[str, tuple[str, int]] = field(default_factory=dict)
    """By a failure's name, the most similar success, and its step that matches the moment."""
    alarm: AlarmReport | None = None
    """How many held-out failures the model's live alarm catches, and how early."""

    @property
    def comparisons(self) -> list[str]:
        """`agreement`, `hits` and `alarm` in words."""
        both = (self.agreement, agreement_in_words), (self.hits, hits_in_words)
        sentences = [in_words(counts) for counts, in_words in both if counts]
        return sentences + ([self.alarm.says] if self.alarm else [])

    def plot(self, episode: str | None = None) -> "Figure":
        """Draw an episode's score and forecast, and what moved that at its main moment.

        Args:
            episode: Its name. By default the clearest example of the first group.

        Returns:
            A Matplotlib figure, which a notebook shows.
        """
        from dsi.explaining.plotting import plot_episode

        return plot_episode(self, episode)

    def _repr_html_(self) -> str:
        from dsi.explaining.page.notebook import as_html

        return as_html(self)

    def __repr__(self) -> str:
        verdict = f"verdict: {self.verdict}. {MEANINGS[self.verdict]}"
        reasons = textwrap.indent("\n".join(self.reasons), "  - ")
        return "\n".join([verdict, reasons, *self.comparisons, CAVEAT])
