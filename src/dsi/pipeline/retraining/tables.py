"""The tables of a game's policy improvement."""

from dsi.agents.dqn.settings import HORIZON, STRETCH
from dsi.pipeline.retraining.runs import CONSTANT, RetrainingRuns
from dsi.reporting.specs import Caption, Measure, Row, TableSpec

TITLES = {"seaquest": "Seaquest", "doorkey": "DoorKey"}
LABELS = {
    "1-step": "1-step",
    "3-step": "3-step",
    "5-step": "5-step",
    "random": "Random n",
    "frame-difference": "Adaptive: frame difference",
    "dsi": "Adaptive: dsi",
    "dsi-no-orthogonal": "Adaptive: dsi, no orthogonal term",
    "dsi-stable": "Adaptive: dsi-stable",
    "forecast": "Adaptive: forecast",
}
_DIGITS = {"seaquest": 1, "doorkey": 3}
_FEWEST_SEEDS_TO_RANK = 3


def table_source(runs: RetrainingRuns) -> TableSpec:
    return TableSpec(
        caption=Caption(
            title=f"The DQN that plays the {TITLES[runs.game]} dataset",
            reading="It has learned if its final score lies clearly above random play. Its"
            " checkpoints, early and late, give the dataset games of mixed quality.",
            notes=(evaluation_note(runs),),
        ),
        preset=runs.preset,
        label_headings=("Steps",),
        measures=_scores(runs, random_play="Random play", final_score="Final score"),
        rows=(Row(labels=(f"{runs.config.source_steps:,}",), files=(runs.source_metrics,)),),
    )


def table_detectors(runs: RetrainingRuns) -> TableSpec:
    config = runs.config
    errors = _scores(
        runs,
        blind_error="Best constant",
        clean_error="Clean",
        masked_error="Masked",
        reverse_error="Reverse-masked",
    )
    networks = "; ".join(
        f"{name}: {each.width:g} × the paper's width, {each.epochs} epochs, shrink {each.shrink}"
        for name, each in (("dsi", config.dsi), ("dsi-stable", config.dsi_stable))
        if any(run.method == name for run in runs.detectors().values())
    )
    return TableSpec(
        caption=Caption(
            title=f"The detectors on {TITLES[runs.game]}",
            reading="Mean absolute errors of a window's predicted return. A predictor has learned"
            " if it beats the best constant, which is blind. A good mask keeps the error low, and"
            " its reverse does not.",
            notes=(
                f"{config.games.train} training and {config.games.test} test games, in windows of"
                f" up to {config.window} frames.{f' {networks}.' * bool(networks)}",
            ),
        ),
        preset=runs.preset,
        label_headings=("Method",),
        measures=(
            *errors,
            Measure(metric="mask_mean", heading="Mean mask", digits=2, bounds=(0, 1)),
        ),
        rows=tuple(
            run.row(
                (LABELS[name].removeprefix("Adaptive: "),), ("regression",), runs.detector_seeds
            )
            for name, run in runs.detectors().items()
        ),
    )


def table_retraining(runs: RetrainingRuns) -> TableSpec:
    demonstration = runs.seeds < _FEWEST_SEEDS_TO_RANK
    return TableSpec(
        caption=Caption(
            title=f"Adaptive multi-step DQN on {TITLES[runs.game]}"
            + " (a demonstration of the chain, too small to rank anything)" * demonstration,
            reading="The area under the learning curve is the mean score over a run, so it rewards"
            " learning early. A detector matters only if it beats both the constant n and the"
            " random n, which is the same code with random scores.",
            notes=(
                f"{runs.config.steps:,} steps from scratch. All rows sample uniformly."
                f" {runs.detector_seeds} dataset(s), each with its own detectors.",
                evaluation_note(runs),
            ),
        ),
        preset=runs.preset,
        label_headings=("Lookahead",),
        measures=_scores(runs, random_play="Random play", final_score="Final score", area="Area"),
        rows=tuple(
            run.row((LABELS[name],), ("learning",), runs.seeds)
            for name, run in runs.retrainings().items()
        ),
        ranked_by="area",
    )


def table_lookahead(runs: RetrainingRuns) -> TableSpec:
    shares = (Measure(metric=f"n{n}", heading=f"n = {n}") for n in range(1, HORIZON + 1))
    return TableSpec(
        caption=Caption(
            title=f"The chosen n on {TITLES[runs.game]}",
            reading="Percent of all training targets. Where nearly all have one n, the detector is"
            " only a costly constant.",
            notes=(
                f"n is 1 until a transition's stretch of {STRETCH} steps is scored, and it ends"
                " with the episode, so even random scores favour a small n.",
            ),
        ),
        preset=runs.preset,
        label_headings=("Lookahead",),
        measures=(*shares, Measure(metric="mean_n", heading="Mean", digits=2, bounds=(1, HORIZON))),
        rows=tuple(
            run.row((LABELS[name],), ("learning",), runs.seeds)
            for name, run in runs.retrainings().items()
            if run.method != CONSTANT
        ),
    )


def evaluation_note(runs: RetrainingRuns) -> str:
    dqn = runs.config.dqn
    return (
        f"Each evaluation plays {dqn.evaluation_games} whole game(s) with unclipped scores and"
        f" ε = {dqn.evaluation_epsilon:g}. The Q-network has {dqn.width:g} × the usual width."
    )


def _scores(runs: RetrainingRuns, **headings: str) -> tuple[Measure, ...]:
    return tuple(
        Measure(metric=metric, heading=heading, digits=_DIGITS[runs.game], bounds=(0, None))
        for metric, heading in headings.items()
    )
