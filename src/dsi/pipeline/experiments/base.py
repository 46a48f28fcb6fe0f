"""What an experiment is made of, and what its tables and figures share."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from dsi.detectors.registry import trained_as
from dsi.detectors.settings import OptionalStopping
from dsi.pipeline.experiments.config import Config
from dsi.pipeline.experiments.paths import (
    BORROWED,
    DEFAULT_VARIANT,
    EPISODES,
    SCORES,
    WINDOW,
    WINDOW_OF,
    Run,
)
from dsi.pipeline.experiments.resources import JobSize
from dsi.pipeline.experiments.sections import DqnRuns
from dsi.pipeline.reporting.specs import Caption, FigureSpec, Measure, Row, StripSpec, TableSpec
from dsi.pipeline.reporting.styles import name_of
from dsi.pipeline.tasks.base import Task
from dsi.settings import Settings

Specs = dict[str, TableSpec | FigureSpec]
"""Tables and figures, by the names of their targets."""


@dataclass(frozen=True)
class Setup:
    """A task under its name, with the sizes and detectors that an experiment gives it."""

    config: Config
    experiment: str
    name: str
    title: str
    task: Task
    seeds: int
    episodes: Mapping[str, int]
    learned: Mapping[str, Settings]
    variants: Mapping[tuple[str, str], Mapping[str, Any]] = field(default_factory=dict)
    """By method and variant, the changes to the method's settings."""
    shard_episodes: float = math.inf
    partners: tuple[Task, ...] = ()
    """They take the shards in turn with `task`, and equally many each."""
    budgets: tuple[int, ...] = ()
    transfer_budgets: tuple[int, ...] = ()
    """Those at which a borrowed model's scores are attacked."""
    attacked: int | None = None
    offset: int = 0

    @property
    def shown(self) -> list[str]:
        """The learned methods that the tables compare."""
        return list(filter(self.config.shows, self.learned))

    def accuracy(self, method: str) -> tuple[Path, ...]:
        """The metrics of a learned method's default model on the test episodes."""
        is_learned = method in self.learned
        return self.run(trained_as(method)).metrics(self.seeds * is_learned, "accuracy")

    def run(self, method: str, variant: str = DEFAULT_VARIANT) -> Run:
        return Run(self.config.folder, self.name, method, variant)

    def entrant(self, method: str, budget: int | None, source: "Setup") -> Run:
        """The run of `method` in an attack, fitted on the episodes of `source`."""
        if method == WINDOW:
            return self.run(method, f"{WINDOW_OF}{budget}")
        is_own = source.name == self.name
        return self.run(method) if is_own else self.run(method, BORROWED + source.name)

    def shards(self, split: str) -> dict[tuple[int, int], Task]:
        """Even (start, stop) ranges of the split's games, and who plays each."""
        games, tasks = self.episodes[split], (self.task, *self.partners)
        count = min(max(math.ceil(games / len(tasks) / self.shard_episodes), 1) * len(tasks), games)
        return dict(zip(pairwise(games * n // count for n in range(count + 1)), cycle(tasks)))


class Contest(NamedTuple):
    """One measure on one task, as the leaderboard shows it."""

    setup: Setup
    source: Setup
    """Where the detectors are fitted."""
    evaluation: str
    measure: Measure
    budget: int | None = None
    """Of an attack, and of the fixed window that takes part."""


class Training(NamedTuple):
    """A job that makes policies."""

    name: str
    job: str
    size: JobSize
    options: dict[str, Any]
    outputs: dict[str, Any]
    gpu: bool = True


class Retraining(NamedTuple):
    """How the detectors of a setup steer DQN."""

    name: str
    setup: Setup
    environment: Task
    """The task without its policies, on which no retraining depends."""
    config: DqnRuns


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    setups: list[Setup]
    specs: Specs
    """By the name of their target, in the order of the report."""
    contests: list[Contest] = field(default_factory=list)
    trainings: list[Training] = field(default_factory=list)
    retraining: Retraining | None = None
    left_out: str = ""
    """Why `all` and the leaderboard do not include it. Its own targets still work."""
    in_all: bool = True
    """If not, only its contests are."""


_FOLDED = {"diagnostic": True}
ACCURACY = Measure(metric="accuracy", heading="Accuracy", bounds=(None, 100), optional=True)


def training_note(setup: Setup) -> str:
    """How the learned methods that a table shows were trained."""
    small = [each for each in setup.shown if each not in ("dsi", "dsi-stable")]
    notes = [f"{', '.join(small)}: whole frames, and early stopping."] * bool(small)
    for method in filter(setup.config.shows, ("dsi", "dsi-stable")):
        each = setup.learned[method]
        assert isinstance(each, OptionalStopping)
        epochs = f"{'early stopping within ' * each.early_stopping}{each.epochs} epochs"
        frames = f", frames shrunk {each.shrink}-fold" * (each.shrink > 1)
        notes.append(f"{method}: {each.width:g} × the paper's width, {epochs}{frames}.")
    return " ".join(notes)


def table(
    config: Config,
    title: str,
    reading: str,
    notes: Iterable[str],
    headings: tuple[str, ...],
    measures: Iterable[Measure],
    rows: Iterable[Row],
    **more: Any,
) -> TableSpec:
    caption = Caption(title=title, reading=reading, notes=tuple(notes))
    more |= {"measures": measures, "rows": rows}
    return TableSpec(caption=caption, preset=config.label, label_headings=headings, **more)


def diagnostics(specs: Specs) -> Specs:
    """The same, marked so that the report folds them away."""
    return {
        name: each.model_copy(update={"caption": each.caption.model_copy(update=_FOLDED)})
        for name, each in specs.items()
    }


def columns(digits: int = 1, bounds: Any = (0, 100), **headings: str) -> list[Measure]:
    return [Measure(metric=k, heading=v, digits=digits, bounds=bounds) for k, v in headings.items()]


def strips(
    title: str, reading: str, note: str, runs: Mapping[str, Run], *outcomes: str, **marks: str
) -> StripSpec:
    episodes = next(iter(runs.values())).file(f"{EPISODES}/test.h5")
    scores = {name_of(label): run.file(f"{SCORES}/test.csv") for label, run in runs.items()}
    caption = Caption(title=title, reading=reading, notes=(note,))
    return StripSpec(
        caption=caption, episodes=episodes, outcomes=outcomes, scores=scores, marks=marks
    )
