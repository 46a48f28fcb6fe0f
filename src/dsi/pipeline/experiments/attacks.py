"""What the tables of attacks share."""

from collections.abc import Mapping
from pathlib import Path

from dsi.pipeline.experiments.base import STRETCH_OF, WINDOW, Contest, Setup
from dsi.pipeline.reporting.specs import Measure, Row
from dsi.pipeline.reporting.styles import names_of

BLIND = names_of("random", "last-steps", "frame-difference", WINDOW)
WIN_RATE = Measure(metric="win_rate", heading="Win rate before")
CHANGE = Measure(metric="change", heading="Change", bounds=(-100, 100), lower_is_better=True)
WINS_LOST = Measure(metric="wins_lost", heading="Wins lost")
MARGIN = Measure(metric="margin", heading="Against the window", bounds=(-100, 100), optional=True)
MARGIN_NOTE = (
    "Against the window: the win rate under this attack less that under the best fixed window's, on"
    " the same episodes. Below 0 the detector is the stronger."
)
STRETCH_NOTE = (
    "As a stretch: consecutive steps are attacked, at the distance before a method's highest sum of"
    " scores that does most harm in the validation episodes, on which the window is chosen too."
)
WINS = Measure(metric="wins", heading="Wins a seed", digits=0, bounds=(0, None), optional=True)
PLACE = Measure(metric="place", heading="Place in the episode, %", digits=0)
READING = (
    "Each episode is replayed with {} at a method's highest-scoring steps. The further the {}, the"
    " more those steps mattered. A detector earns its cost only where it beats the blind baselines."
)


def attack_row(setup: Setup, method: str, budget: int, source: Setup, *labels: str) -> Row:
    files = setup.entrant(method, budget, source).metrics(setup.seeds, "attack")
    return _row(labels, budget, *files, *source.accuracy(method))


def _row(labels: tuple[str, ...], budget: int, *files: Path, marks: tuple[Path, ...] = ()) -> Row:
    return Row(labels=(*labels, str(budget)), files=files, suffix=f"_{budget}", marks=marks)


def attack_rows(
    setup: Setup, budgets: tuple[int, ...], baselines: Mapping[str, str], *labels: str
) -> list[Row]:
    """A learned method is also compared with the best fixed window."""
    rows = []
    for budget in budgets:
        for method in setup.shown:
            row = attack_row(setup, method, budget, setup, *labels, method)
            rows.append(row.with_files(*setup.run(method).metrics(setup.seeds, "margin")))
        rows += [attack_row(setup, m, budget, setup, *labels, x) for m, x in baselines.items()]
    return rows


def stretch_rows(setup: Setup, budget: int, *labels: str) -> list[Row]:
    """Of each learned method, and of the one blind rule whose marks follow what happens."""
    rows = []
    for method, name in names_of(*setup.shown, "frame-difference").items():
        files = setup.run(method, f"{STRETCH_OF}{budget}").metrics(setup.seeds, "attack", "margin")
        marks = setup.run(method).metrics(setup.seeds, "attack")
        rows.append(_row((*labels, f"{name}, as a stretch"), budget, *files, marks=marks))
    return rows


def transfer_rows(
    attacked: Mapping[str, Setup],
    sources: Mapping[str, Setup],
    budgets: tuple[int, ...],
    chosen: tuple[str, ...] | None = None,
) -> list[Row]:
    """Both by their labels. The blind rules' runs are those of the first source."""
    first = next(iter(sources.values()))
    learned = chosen or first.shown
    methods = [(f"{m}, from {name}", m, each) for m in learned for name, each in sources.items()]
    methods += [(label, method, first) for method, label in BLIND.items()]
    return [
        attack_row(setup, method, budget, source, name, label)
        for name, setup in attacked.items()
        for budget in budgets
        for label, method, source in methods
    ]


def attack_contest(setup: Setup, measure: Measure, budget: int, heading: str) -> Contest:
    named = {"metric": f"{measure.metric}_{budget}", "heading": heading.format(budget)}
    return Contest(setup, setup, "attack", measure.model_copy(update=named), budget)
