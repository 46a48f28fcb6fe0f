"""The leaderboard, and the ablation of the default detector."""

from dsi.detectors.registry import DEFAULT_METHOD
from dsi.pipeline.benchmark.runs import BenchmarkRuns, Contest
from dsi.pipeline.runs import DEFAULT_VARIANT, Run
from dsi.reporting.specs import Caption, LeaderboardSpec, Measure, Row, TableSpec

_RESULT = Measure(metric="result", heading="Result")
_MARGIN = Measure(metric="margin", heading="Against the window", bounds=(-200, 200))
_SECONDS = Measure(metric="training_seconds", heading="Training, s", digits=0, bounds=(0, None))
_ABLATED = {
    DEFAULT_VARIANT: "whole",
    "no-standardising": "no standardising",
    "no-noise": "no noise on vectors",
    "no-side-task": "no side task",
    "no-smoothing": "no smoothing",
    "no-lead": "no lead",
    "no-ending": "no discount on the ending",
}
_READING = "Results are percent or points. Higher is better, except for a win-rate change."


def table_leaderboard(runs: BenchmarkRuns) -> TableSpec:
    rows = []
    for contest in runs.contests(runs.config.tasks):
        rows += [_detector_row(runs, contest, method) for method in runs.detectors(contest)]
        rows += _baseline_rows(runs, contest, contest.seeds)
    return TableSpec(
        caption=Caption(
            title="The leaderboard",
            reading=f"Within each measure, the best method comes first. {_READING} A detector"
            " earns its training only where it beats the blind baselines.",
            notes=(
                "Against the window: the win rate under this attack less that under the best fixed"
                " window's, on the same episodes. Below 0 the detector is the stronger.",
                *_notes(runs),
            ),
        ),
        preset=runs.preset,
        label_headings=("Task", "Measure", "Method"),
        measures=(_RESULT, _MARGIN, _SECONDS),
        rows=tuple(rows),
        best_first=_RESULT.metric,
    )


def figure_leaderboard(runs: BenchmarkRuns) -> LeaderboardSpec:
    return LeaderboardSpec(
        caption=Caption(
            title="The leaderboard at a glance",
            reading="Further right is better. The default detector is orange, the other detectors"
            " are blue, and the blind baselines grey.",
            notes=(f"Preset {runs.preset}: the leaderboard's results, with 95% intervals.",),
        ),
        table=table_leaderboard(runs),
        highlighted=DEFAULT_METHOD,
        detectors=tuple(sorted({run.method for run in runs.trained()})),
    )


def table_ablation(runs: BenchmarkRuns) -> TableSpec:
    rows = []
    for contest in runs.contests(runs.config.ablation_tasks):
        if contest.fitted_on == contest.task:
            seeds = min(runs.config.ablation_seeds, contest.seeds)
            rows += [
                _row(contest, label, runs.run(contest, DEFAULT_METHOD, variant), seeds)
                for variant, label in _ABLATED.items()
            ]
            rows += _baseline_rows(runs, contest, seeds)
    return TableSpec(
        caption=Caption(
            title="What each part of the default detector earns",
            reading=f"Each row leaves out one part; the blind baselines follow. {_READING}",
            notes=_notes(runs),
        ),
        preset=runs.preset,
        label_headings=("Task", "Measure", "Method"),
        measures=(_RESULT,),
        rows=tuple(rows),
    )


def _row(contest: Contest, label: str, run: Run, seeds: int) -> Row:
    row = run.row((contest.title, contest.measure.heading, label), (contest.evaluation,), seeds)
    return row.model_copy(update={"instead": {_RESULT.metric: contest.measure}})


def _baseline_rows(runs: BenchmarkRuns, contest: Contest, seeds: int) -> list[Row]:
    baselines = runs.baselines(contest).items()
    return [_row(contest, label, runs.run(contest, name), seeds) for name, label in baselines]


def _detector_row(runs: BenchmarkRuns, contest: Contest, method: str) -> Row:
    run, seeds = runs.run(contest, method), range(contest.seeds)
    row = _row(contest, method, run, contest.seeds)
    more = [Run(runs.folder, contest.fitted_on, method).metrics("fit", seed) for seed in seeds]
    if contest.evaluation == "attack":
        more += [run.metrics(f"margin-{contest.budget}", seed) for seed in seeds]
    return row.model_copy(update={"files": (*row.files, *more)})


def _notes(runs: BenchmarkRuns) -> tuple[str, ...]:
    sizes, pong, mujoco = runs.config.episodes, runs.whole.pong, runs.whole.mujoco.episodes
    size_note = (
        f"The planted problems and GridWorld-matched have {sizes.train} training and {sizes.test}"
        " test episodes, new for each seed; rare failures have five times the test episodes. The"
        " other tasks have the episodes and models of their experiments. Pong has"
        f" {pong.episodes.train} training and {pong.attacked_episodes} attacked episodes."
    )
    games = f"Each MuJoCo game has {mujoco.train} training and {mujoco.test} attacked episodes."
    missing = "The MuJoCo games join once `snakemake --cores 1 mujoco_assets` has fetched them."
    return size_note, missing if runs.left_out else games
