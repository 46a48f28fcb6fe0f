"""The figures of a game's policy improvement."""

from dsi.pipeline.retraining.runs import RetrainingRuns
from dsi.pipeline.retraining.tables import LABELS, TITLES, evaluation_note
from dsi.pipeline.runs import Run
from dsi.reporting.specs import BandSpec, Caption, StripSpec


def figure_source(runs: RetrainingRuns) -> BandSpec:
    return BandSpec(
        caption=Caption(
            title=f"DQN's learning curve on {TITLES[runs.game]}",
            reading="The point at step 0 is random play. Each later one is a checkpoint. They"
            " play the dataset in equal shares.",
            notes=_notes(runs, seeds=1),
        ),
        curves={"3-step DQN": [runs.source_curve]},
    )


def figure_scores(runs: RetrainingRuns) -> StripSpec:
    blind = Run(runs.folder, runs.task, "frame-difference")
    shown = {**runs.detectors(), "frame-difference": blind}
    return StripSpec(
        caption=Caption(
            title=f"Scores on {TITLES[runs.game]}",
            reading="An adaptive target looks ahead to the highest of the next five scores, so it"
            " is their local peaks that count.",
            notes=(
                f"Preset {runs.preset}, seed 0: the first test windows with and without a reward,"
                " not a selection.",
            ),
        ),
        episodes=blind.episodes("test"),
        outcomes=("rewarded", "rewarded", "unrewarded"),
        scores={name: run.scores("test") for name, run in shown.items()},
    )


def figure_retraining(runs: RetrainingRuns) -> BandSpec:
    return BandSpec(
        caption=Caption(
            title=f"Learning curves on {TITLES[runs.game]}",
            reading="Each panel shows one lookahead, with the others' means in grey. The point at"
            " step 0 is random play.",
            notes=_notes(runs, runs.seeds),
        ),
        curves={LABELS[name]: runs.curves(run) for name, run in runs.retrainings().items()},
    )


def _notes(runs: RetrainingRuns, seeds: int) -> tuple[str, ...]:
    over = f"{seeds} seeds" if seeds > 1 else "the games of one seed"
    return f"Preset {runs.preset}. Bands are 95% intervals over {over}.", evaluation_note(runs)
