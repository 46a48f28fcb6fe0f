"""Policy improvement: a DQN run, its dataset, the detectors, and the retrainings they steer."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from dsi.pipeline.agents.settings import HORIZON, SHAPING, STRETCH, TRUTH
from dsi.pipeline.experiments.base import (
    CONSTANT,
    DEFAULT_VARIANT,
    DISCOUNTED,
    Experiment,
    Retraining,
    Run,
    Setup,
    Specs,
    claiming,
    columns,
    diagnostics,
    strips,
    table,
)
from dsi.pipeline.experiments.config import Config
from dsi.pipeline.experiments.sections import DqnRuns, MinAtarConfig, RetrainingConfig
from dsi.pipeline.reporting.specs import BandSpec, Caption, Measure, Row
from dsi.pipeline.statistics import FEWEST_FOR_QUARTILES
from dsi.pipeline.tasks.dqn_games import DqnGames

_LABELS = {
    "random": "Random n",
    "frame-difference": "Adaptive: frame difference",
    "dsi": "Adaptive: dsi",
    "dsi-no-orthogonal": "Adaptive: dsi, no orthogonal term",
    "dsi-causal": "Adaptive: dsi-causal",
    "forecast": "Adaptive: forecast",
}
_OTHER_LABELS = {
    TRUTH: "Adaptive: the true steps",
    SHAPING: "Shaping",
    f"{SHAPING}-shuffled": "Shaping: shuffled potential",
    f"{SHAPING}-time": "Shaping: time alone",
}
GAMES = {  # with a score's digits
    "seaquest": ("Seaquest", 1),
    "doorkey": ("DoorKey", 3),
    "minigrid": ("DoorKey 6 × 6", 3),
    "minatar": ("MinAtar", 1),
}
_WITH_A_GOAL = "doorkey", "minigrid"
_FEWEST_SEEDS_TO_RANK = 3
SOURCE_LOOKAHEAD = 3  # as in Tianshou's Atari example
SOURCE_SEED = 1000  # shares no draws with the retrainings


def experiment(config: Config, game: str) -> Experiment:
    own: RetrainingConfig = getattr(config, game)
    title, name = GAMES[game][0], {"minigrid": "doorkey-6x6"}.get(game, game)
    if isinstance(own, MinAtarConfig):
        title, name = f"{title} {own.game.replace('_', ' ').title()}", f"minatar-{own.game}"
    environment, seeds = DqnGames(environment=name), own.seeds or config.seeds
    # A scripted expert plays MiniGrid's dataset, since a DQN would have to solve the task first.
    policies = () if game == "minigrid" else source_policies(config, game, own)
    task = environment.model_copy(update={"policies": policies, "window": own.window})
    dsi = own.dsi.model_copy(update={"orthogonal_weight": own.orthogonal_weight})
    learned = {"dsi": dsi, "forecast": config.forecast, "dsi-causal": config.dsi_causal}
    sizes = min(own.detector_seeds or seeds, seeds), dict(own.games), learned
    setup = Setup(config, "retraining", f"{game}-s", title, task, *sizes, discounted(own))
    setup = replace(setup, shard_episodes=own.shard_games)
    steered, specs = Retraining(game, setup, environment, own), Specs()
    if policies:
        use = "Its checkpoints, early and late, give the dataset games of mixed quality."
        specs |= source_specs(steered, use)
    specs |= _detectors(steered, own) | retrainings(steered)
    is_missing = game == "minatar" and not find_spec("minatar")
    left_out = "MinAtar was left out, because it needs the extra `minatar`." * is_missing
    return Experiment(game, f"DQN on {title}", [setup], specs, [], steered, left_out, own.in_all)


def discounted(own: DqnRuns) -> dict[tuple[str, str], dict[str, float]]:
    """The variant that shapes the rewards. It has the learner's discount."""
    return {("forecast", DISCOUNTED): {"discount": own.dqn.discount}}


def source_policies(config: Config, name: str, own: DqnRuns) -> tuple[Path, ...]:
    """The checkpoints of the DQN that plays a task's episodes."""
    folder = config.folder / "policies" / name
    return tuple(folder / f"{n}.safetensors" for n in own.dqn.evaluation_steps(own.source_steps))


def source_specs(steered: Retraining, use: str) -> Specs:
    folder = steered.setup.config.folder / "policies" / steered.name
    title = steered.setup.title
    learned = table(
        steered.setup.config,
        f"The DQN that plays the {title} dataset",
        f"It has learned if its final score lies clearly above random play. {use}",
        [_evaluation_note(steered)],
        ("Steps",),
        _scores(steered, random_play="Random play", final_score="Final score"),
        [Row(labels=(f"{steered.config.source_steps:,}",), files=(folder / "learning.csv",))],
    )
    reading = f"The point at step 0 is random play. Each later one is a checkpoint. {use}"
    curves = {"3-step DQN": [folder / "curve.csv"]}
    curve = _bands(steered, f"DQN's learning curve on {title}", reading, curves)
    name = f"{steered.name}_source"
    return diagnostics({f"table_{name}": learned, f"figure_{name}": curve})


def _run(setup: Setup, lookahead: str) -> Run:
    if lookahead.endswith("-step"):
        return setup.run(CONSTANT, lookahead.removesuffix("-step"))
    if lookahead.startswith(SHAPING):
        return setup.run(SHAPING, lookahead.partition("-")[2] or DEFAULT_VARIANT)
    is_variant = lookahead == "dsi-no-orthogonal"
    return setup.run("dsi", "no-orthogonal") if is_variant else setup.run(lookahead)


def _detectors(steered: Retraining, own: RetrainingConfig) -> Specs:
    """Of the learned ones that steer a retraining or, if none does, of the paper's."""
    setup, config = steered.setup, steered.setup.config
    used = [each for each in list(_LABELS)[2:] if each in own.lookaheads] or ["dsi"]
    runs = {name: _run(setup, name) for name in used}
    dsi = own.dsi
    network = f" dsi: {dsi.width:g} × the paper's width, {dsi.epochs} epochs, shrink {dsi.shrink}."
    network *= any(run.method == "dsi" for run in runs.values())
    games = f"{own.games.train} training and {own.games.test} test games, in windows of up to"
    measures = _scores(steered, blind_error="Best constant", clean_error="Clean")
    measures += _scores(steered, masked_error="Masked", reverse_error="Reverse-masked")
    labels = {name: (_LABELS[name].removeprefix("Adaptive: "),) for name in used}
    errors = table(
        config,
        f"The detectors on {setup.title}",
        "Mean absolute errors of a window's predicted return. A predictor has learned if it beats"
        " the best constant, which is blind. A good mask keeps the error low, and its reverse does"
        " not.",
        [f"{games} {own.window} frames.{network}"],
        ("Method",),
        measures + columns(2, (0, 1), mask_mean="Mean mask"),
        (run.row(labels[name], setup.seeds, "regression") for name, run in runs.items()),
    )
    scores = strips(
        f"Scores on {setup.title}",
        "An adaptive target looks ahead to the highest of the next five scores, so it is their"
        " local peaks that count.",
        f"Preset {config.label}, seed 0: the first test windows with and without a reward, not a"
        " selection.",
        runs | {"frame-difference": setup.run("frame-difference")},
        *("rewarded", "rewarded", "unrewarded"),
    )
    name = steered.name
    return diagnostics({f"table_{name}_detectors": errors, f"figure_{name}_scores": scores})


def retrainings(steered: Retraining) -> Specs:
    name, setup, _, own = steered
    config, seeds = setup.config, own.seeds or setup.config.seeds
    runs = {(_LABELS | _OTHER_LABELS).get(each, each): _run(setup, each) for each in own.lookaheads}
    rows = {run: run.row((label,), seeds, "learning") for label, run in runs.items()}
    sizes = f"{own.steps:,} steps from scratch. All rows sample uniformly. {setup.seeds} dataset(s)"
    warning = " (a demonstration of the chain, too small to rank anything)"
    measures = _scores(steered, random_play="Random play", final_score="Final score", area="Area")
    notes = [f"{sizes}, each with its own detectors.", _evaluation_note(steered)]
    if name in _WITH_A_GOAL:
        measures += columns(1, (0, None), steps_to_solve="Steps to 90% success, thousands")
        notes.append(
            "A run that never succeeds in 90% of an evaluation counts as its whole length."
        )
    if any(run.method == SHAPING for run in runs.values()):
        measures += columns(1, (0, None), recorded_steps="Recorded steps, thousands")
        notes.append(
            f"Shaping has {own.shaping_n}-step targets. Its steps leave the recordings out."
        )
    areas = table(
        config,
        f"Adaptive multi-step DQN on {setup.title}" + warning * (seeds < _FEWEST_SEEDS_TO_RANK),
        "The area under the learning curve is the mean score over a run, so it rewards learning"
        " early. A detector matters only if it beats both the constant n and the random n, which"
        " is the same code with random scores.",
        notes,
        ("Lookahead",),
        measures,
        rows.values(),
        ranked_by="area",
        interquartile=seeds >= FEWEST_FOR_QUARTILES,
    )
    if seeds >= _FEWEST_SEEDS_TO_RANK:
        areas = claiming(
            areas,
            f"On {setup.title}, DQN learns faster when it looks ahead to critical states.",
            "area",
            lambda method: [(_LABELS[method],)],
            lambda _: [row.labels for r, row in rows.items() if r.method in (CONSTANT, "random")],
        )
    reading = (
        "Each panel shows one lookahead, with the others' means in grey. The point at step 0 is"
        " random play."
    )
    curves = {label: list(run.metrics(seeds, "curve")) for label, run in runs.items()}
    figure = _bands(steered, f"Learning curves on {setup.title}", reading, curves)
    shares = [Measure(metric=f"n{n}", heading=f"n = {n}") for n in range(1, HORIZON + 1)]
    note = f"n is 1 until a transition's stretch of {STRETCH} steps is scored, and it ends with the"
    chosen = table(
        config,
        f"The chosen n on {setup.title}",
        "Percent of all training targets. Where nearly all have one n, the detector is only a"
        " costly constant.",
        [f"{note} episode, so even random scores favour a small n."],
        ("Lookahead",),
        shares + columns(2, (1, HORIZON), mean_n="Mean"),
        (row for run, row in rows.items() if run.method not in (CONSTANT, SHAPING)),
    )
    specs: Specs = {f"table_{name}": areas, f"figure_{name}": figure}
    return specs | diagnostics({f"table_{name}_n": chosen} if chosen.rows else {})


def _bands(
    steered: Retraining, title: str, reading: str, curves: dict[str, list[Path]]
) -> BandSpec:
    seeds = len(next(iter(curves.values())))
    over = f"{seeds} seeds" if seeds > 1 else "the games of one seed"
    note = f"Preset {steered.setup.config.label}. Bands are 95% intervals over {over}."
    caption = Caption(title=title, reading=reading, notes=(note, _evaluation_note(steered)))
    return BandSpec(caption=caption, curves=curves)


def _evaluation_note(steered: Retraining) -> str:
    dqn = steered.config.dqn
    return (
        f"Each evaluation plays {dqn.evaluation_games} whole game(s) with unclipped scores and"
        f" ε = {dqn.evaluation_epsilon:g}. The Q-network has {dqn.width:g} × the usual width."
    )


def _scores(steered: Retraining, **headings: str) -> list[Measure]:
    if steered.name not in GAMES:
        return columns(2, (None, None), **headings)
    return columns(GAMES[steered.name][1], (0, None), **headings)
