"""What `explain` finds."""

import textwrap
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.scores import StepScores
from dsi.errors import DsiError
from dsi.explaining import page
from dsi.explaining.alarms import AlarmReport
from dsi.explaining.attribution import Attribution
from dsi.explaining.baselines import Hits, agreement_in_words, hits_in_words
from dsi.explaining.checks import CAVEAT, MEANINGS, Check, Verdict
from dsi.explaining.grouping import Group
from dsi.explaining.moments import Moment, effect_in_words, reach_of
from dsi.explaining.plotting import plot_episode
from dsi.importing.names import listed
from dsi.importing.outcomes.matching import NameIndex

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
    known: dict[str, list[int]] = field(default_factory=dict)
    """By episode name, the steps that `truth` and `teach` gave."""

    @property
    def comparisons(self) -> list[str]:
        """`agreement`, `hits` and `alarm` in words."""
        both = (self.agreement, agreement_in_words), (self.hits, hits_in_words)
        sentences = [in_words(counts) for counts, in_words in both if counts]
        return sentences + ([] if self.alarm is None else [self.alarm.says])

    def plot(self, episode: str | None = None) -> "Figure":
        """Draw an episode's score and forecast, and what moved that at its main moment.

        Args:
            episode: Its name. By default the clearest example of the first group.

        Returns:
            A Matplotlib figure, which a notebook shows.
        """
        names = list(self.scores)
        typed = self.groups[0].episodes[0] if episode is None else str(episode)
        if (place := NameIndex(names).find(typed)) is None:
            raise DsiError(f"there is no episode {typed!r}, only {listed(names, 5)}")
        name = names[place]
        group = next(each for each in self.groups if name in each.episodes)
        step = group.moments[name].step if name in group.moments else -1
        return plot_episode(
            f"{name}: {group.title} (verdict: {self.verdict})",
            self.scores[name],
            self.model.data.best,
            [each.step for each in self.moments[name]],
            step,
            self.attributions[name].get(step, []),
        )

    def _repr_html_(self) -> str:
        template = page.templates(page.__name__).get_template("notebook.html")
        reach = reach_of(np.array([len(each.score) for each in self.scores.values()]))
        effect = partial(effect_in_words, reach=reach)
        return template.render(
            found=self, meaning=MEANINGS[self.verdict], caveat=CAVEAT, effect=effect
        )

    def __repr__(self) -> str:
        verdict = f"verdict: {self.verdict}. {MEANINGS[self.verdict]}"
        reasons = textwrap.indent("\n".join(self.reasons), "  - ")
        return "\n".join([verdict, reasons, *self.comparisons, CAVEAT])
