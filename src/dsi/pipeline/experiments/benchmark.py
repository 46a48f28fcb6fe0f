"""The yardstick: every detector and blind baseline on every task, and the default's ablation."""

from collections.abc import Sequence

from dsi.detectors.registry import DEFAULT_METHOD, trained_as
from dsi.pipeline.experiments.attacks import MARGIN, MARGIN_NOTE
from dsi.pipeline.experiments.base import (
    ACCURACY,
    WINDOW,
    Contest,
    Experiment,
    Run,
    Specs,
    columns,
    diagnostics,
    table,
)
from dsi.pipeline.experiments.changes import ABLATED, REPAIRED
from dsi.pipeline.experiments.config import Config, require_known
from dsi.pipeline.experiments.sections import BLIND_RULES
from dsi.pipeline.reporting.specs import Caption, LeaderboardSpec, Measure, Row
from dsi.pipeline.reporting.styles import names_of

_RESULT = Measure(metric="result", heading="Result")
_HEADINGS = "Task", "Measure", "Method"
_ACCURACY_NOTE = (
    "Accuracy: the percent of test episodes whose outcome a method's own predictor gets right at"
    " their end or, for returns, of their variance that it explains."
)
_READING = "Results are percent or points. Higher is better, except for a change under attack."


def experiment(config: Config, others: Sequence[Experiment]) -> Experiment:
    own = config.benchmark
    tasks = dict.fromkeys(contest.source.name for each in others for contest in each.contests)
    ready = [contest for each in others if not each.left_out for contest in each.contests]
    chosen = own.tasks or [task for task in tasks if task not in own.without]
    contests = [c for task in chosen for c in ready if c.source.name == task]
    ablated = [c for t in own.ablation_tasks for c in ready if c.setup.name == c.source.name == t]
    methods = sorted({method for each in contests for method in each.source.learned})
    require_known("benchmark.tasks", own.tasks or (), tasks)
    require_known("benchmark.without", own.without, tasks)
    require_known("benchmark.ablation_tasks", own.ablation_tasks, tasks)
    require_known("benchmark.changes_tasks", own.changes_tasks, tasks)
    require_known("benchmark.detectors", own.detectors or (), methods)
    notes, specs = _notes(config, others, chosen), Specs()
    if contests:
        specs |= _leaderboard(config, contests, methods, notes)
    if rows := [row for each in ablated for row in _ablation_rows(each, own.ablation_seeds)]:
        title = "What each part of the default detector earns"
        reading = (
            "Each row leaves out one part; the blind baselines follow. The first rows give the gain"
            f" over the whole detector, with an interval over the tasks. {_READING}"
        )
        grid = _HEADINGS, [_RESULT], rows
        ablation = table(config, title, reading, notes, *grid, against_the_first=True)
        specs |= diagnostics({"table_ablation": ablation})
    changed = [c for t in own.changes_tasks for c in ready if c.setup.name == c.source.name == t]
    if rows := [row for each in changed for row in _change_rows(each, own.ablation_seeds)]:
        title = "From the paper's method to dsi-causal"
        reading = f"Each row adds one change to the row above; blind baselines follow. {_READING}"
        specs["table_changes"] = table(config, title, reading, notes, _HEADINGS, [_RESULT], rows)
    apart = () if own.ablations_in_all else ("table_ablation", "table_changes")
    return Experiment("benchmark", "All methods on all tasks", [], specs, on_request=apart)


def _leaderboard(
    config: Config, contests: list[Contest], methods: list[str], notes: list[str]
) -> Specs:
    rows, shown = [], config.benchmark.detectors or list(filter(config.shows, methods))
    for contest in contests:
        rows += [_detector_row(contest, each) for each in contest.source.learned if each in shown]
        rows += _baseline_rows(contest, contest.setup.seeds)
    ranking = table(
        config,
        "The leaderboard",
        f"Within each measure, the best method comes first. {_READING} A detector earns its"
        " training only where it beats the blind baselines.",
        (MARGIN_NOTE, _ACCURACY_NOTE, *notes),
        _HEADINGS,
        [_RESULT, MARGIN, ACCURACY, *columns(0, (0, None), training_seconds="Training, s")],
        rows,
        best_first=_RESULT.metric,
    )
    caption = Caption(
        title="The leaderboard at a glance",
        reading="Each panel is one task and one measure, with the best method on top. Further right"
        " is better. A blind baseline learns nothing from the outcomes of training episodes.",
        notes=(f"Preset {config.label}: the leaderboard's results, with 95% intervals.",),
    )
    figure = LeaderboardSpec(caption=caption, table=ranking)
    return {"table_leaderboard": ranking, "figure_leaderboard": figure}


def _row(contest: Contest, label: str, run: Run, seeds: int) -> Row:
    row = run.row((contest.setup.title, contest.measure.heading, label), seeds, contest.evaluation)
    instead = {_RESULT.metric: contest.measure}
    if contest.measure.bounds[0] is None:  # it may be a return
        instead[MARGIN.metric] = MARGIN.model_copy(update={"bounds": (None, None)})
    return row.model_copy(update={"instead": instead})


def _baseline_rows(contest: Contest, seeds: int) -> list[Row]:
    setup, source, _, _, budget = contest
    fitted = names_of(WINDOW if budget else "position-prior")
    labels = (BLIND_RULES | fitted).items()
    return [_row(contest, label, setup.entrant(m, budget, source), seeds) for m, label in labels]


def _detector_row(contest: Contest, method: str) -> Row:
    setup, source, evaluation, _, budget = contest
    row = _row(contest, method, run := setup.entrant(method, budget, source), setup.seeds)
    margins = run.metrics(setup.seeds, "margin") if evaluation == "attack" else ()
    fits = source.run(trained_as(method)).metrics(setup.seeds, "fit")
    row = row.model_copy(update={"suffix": f"_{budget}"})
    return row.with_files(*fits, *source.accuracy(method), *margins)


def _ablation_rows(contest: Contest, most_seeds: int) -> list[Row]:
    seeds = min(most_seeds, contest.setup.seeds)
    runs = {label: contest.setup.run(DEFAULT_METHOD, name) for name, label in ABLATED.items()}
    rows = [_row(contest, label, run, seeds) for label, run in runs.items()]
    return rows + _baseline_rows(contest, seeds)


def _change_rows(contest: Contest, most_seeds: int) -> list[Row]:
    seeds, run = min(most_seeds, contest.setup.seeds), contest.setup.run
    runs = {"dsi": run("dsi")} if contest.setup.config.shows("dsi") else {}
    runs |= {label: run("dsi-causal", variant) for variant, label in REPAIRED.items()}
    rows = [_row(contest, label, each, seeds) for label, each in runs.items()]
    return rows + _baseline_rows(contest, seeds)


def _notes(config: Config, others: Sequence[Experiment], chosen: Sequence[str]) -> list[str]:
    sizes, pong, mujoco = config.benchmark.episodes, config.pong, config.mujoco.episodes
    size_note = (
        f"Unless its entry says otherwise, a task has {sizes.train} training and {sizes.test} test"
        " episodes, new for each seed; rare failures have five times the test episodes. The paper's"
        " tasks have the episodes and models of their experiments. Pong has"
        f" {pong.episodes.train} training and {pong.attacked_episodes} attacked episodes."
    )
    games = f"Each MuJoCo game has {mujoco.train} training and {mujoco.test} attacked episodes."
    missing = "The MuJoCo games join once `snakemake --cores 1 mujoco_assets` has fetched them."
    left_out = {each.name: each.left_out for each in others}
    absent = [left_out.get(task) for task in chosen]
    return [size_note, missing if left_out["mujoco"] else games, *filter(None, absent)]
