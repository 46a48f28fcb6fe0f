"""GridWorld's tables."""

from dsi.pipeline.config import Config
from dsi.pipeline.gridworld import paper
from dsi.pipeline.gridworld.runs import BLIND, MASKING, GridWorldRuns
from dsi.pipeline.runs import Run
from dsi.pipeline.sizes import SplitSizes
from dsi.reporting.specs import Caption, Measure, Row, TableSpec

_SPREAD = Measure(metric="spread", heading="Spread", digits=3, bounds=(0, 0.5))
_WEIGHT_NAMES = {
    "compactness_weight": "λr (compactness)",
    "importance_weight": "λs (importance)",
    "reverse_weight": "λv (reverse)",
}


def table_f1(config: Config) -> TableSpec:
    runs = GridWorldRuns(config)
    variants = runs.variants()
    shown = [
        ("dsi", runs.default("dsi"), paper.F1["dsi"]),
        ("dsi, per-episode L1", variants["episode-l1"], None),
        ("dsi, 3DCNN", variants["3dcnn"], None),
        *((name, runs.default(name), None) for name in runs.learned if name != "dsi"),
        *((label, runs.default(name), paper.F1.get(name)) for name, label in BLIND.items()),
    ]
    published = [
        Measure(metric=f"published_f1_{steps}", heading=f"As published, ±{steps}")
        for steps in (1, 2, 3)
    ]
    return TableSpec(
        caption=Caption(
            title="F1 on GridWorld-S",
            reading="Higher is better, but only the margin over the blind baselines at the"
            " bottom means anything: the published F1 counts any flag near a doorway as a hit and"
            " picks its threshold on the test set. The strict F1 matches each door or key event"
            " to at most one flag within one step, at a threshold chosen on validation episodes.",
            notes=(
                "The paper's columns quote the README of the authors' code; their Table 4 gives"
                " 80.28 at ±2.",
                _size_note(config, config.gridworld.episodes_s),
            ),
        ),
        preset=config.label,
        label_headings=("Method",),
        measures=(*published, Measure(metric="strict_f1", heading="Strict"), _SPREAD),
        rows=tuple(
            run.row((label,), ("published-f1", "strict-f1"), config.seeds, values)
            for label, run, values in shown
        ),
    )


def table3(config: Config) -> TableSpec:
    runs = GridWorldRuns(config)
    labels = {
        "3dcnn-importance": ("dsi", "importance", "3DCNN"),
        "3dcnn-importance-compactness": ("dsi", "importance + compactness", "3DCNN"),
        "3dcnn-importance-reverse": ("dsi", "importance + reverse", "3DCNN"),
        "3dcnn": ("dsi", "all three", "3DCNN"),
        "default": ("dsi", "all three", "CNN-LSTM"),
        "episode-l1": ("dsi", "all three, per-episode L1", "CNN-LSTM"),
    }
    rows = [
        run.row(labels[name], ("ablation",), config.seeds, paper.TABLE3.get(name))
        for name, run in runs.variants().items()
    ]
    stable, length = runs.default("dsi-stable"), runs.default("length")
    rows.append(stable.row(("dsi-stable", "all three", "CNN-LSTM"), ("ablation",), config.seeds))
    forecast = runs.default("forecast")
    rows.append(forecast.row(("forecast", "no mask", "its own"), ("ablation",), config.seeds))
    rows.append(length.row(("Length alone", "none", "none"), ("length-accuracy",), config.seeds))
    return TableSpec(
        caption=Caption(
            title="Table 3: ablation of the losses",
            reading="A good mask keeps the predictor's accuracy (masked), leaves it guessing at 50"
            " on the rest (reverse), and varies within an episode (spread). A mask of ones passes"
            " the first two tests, so read the last columns first.",
            notes=(
                "Accuracies are percent of episodes or, for the 3DCNN, of 12-frame clips. L1 is the"
                " mask's matrix norm at batch 64, where 64 is a mask of ones.",
                _size_note(config, config.gridworld.episodes_s),
            ),
        ),
        preset=config.label,
        label_headings=("Method", "Losses", "Network"),
        measures=(
            Measure(metric="clean_accuracy", heading="Clean"),
            Measure(metric="masked_accuracy", heading="Masked"),
            Measure(metric="reverse_accuracy", heading="Reverse"),
            Measure(metric="l1", heading="L1", bounds=(0, 64)),
            Measure(metric="variance", heading="Variance", digits=3, bounds=(0, 0.25)),
            _SPREAD,
        ),
        rows=tuple(rows),
    )


def table4(config: Config) -> TableSpec:
    runs, seeds = GridWorldRuns(config), config.gridworld.sweep_seeds
    rows = [
        row
        for method in MASKING
        for weight in _WEIGHT_NAMES
        for row in _sweep_rows(runs, method, weight, seeds)
    ]
    rows += [
        runs.default(name).row((label, "none", "none"), ("published-f1",), seeds)
        for name, label in ({"forecast": "forecast"} | BLIND).items()
    ]
    return TableSpec(
        caption=Caption(
            title="Table 4: sensitivity to the loss weights",
            reading="Each row changes one weight. A small standard deviation shows robustness only"
            " where the runs have not collapsed: a collapsed mask always scores as all frames do.",
            notes=(_size_note(config, config.gridworld.episodes_s),),
        ),
        preset=config.label,
        label_headings=("Method", "Weight", "Value"),
        measures=(
            Measure(metric="published_f1_2", heading="F1 as published, ±2"),
            Measure(metric="published_f1_std", heading="Std. dev.", digits=2),
        ),
        rows=tuple(rows),
    )


def _sweep_rows(runs: GridWorldRuns, method: str, weight: str, seeds: int) -> list[Row]:
    in_paper = paper.TABLE4[weight] if method == "dsi" else {}
    sweep, name = runs.sweep(method, weight), _WEIGHT_NAMES[weight]
    rows = []
    for value, run in sweep.items():
        quoted = {"published_f1_2": in_paper[value]} if value in in_paper else None
        rows.append(run.row((method, name, f"{value:g}"), ("published-f1",), seeds, quoted))
    same_values = sweep.keys() == in_paper.keys()
    quoted = {"published_f1_std": paper.TABLE4_STD[weight]} if same_values else None
    overall = Run(runs.folder, "gridworld-s", method, weight)
    return [*rows, overall.row((method, name, "all"), ("sensitivity",), seeds, quoted)]


def table_detour(config: Config) -> TableSpec:
    runs, task = GridWorldRuns(config), "gridworld-m"
    shown = {method: method for method in runs.learned} | BLIND
    rows = [
        runs.default(name, task).row(
            (label,),
            ("detour-auc", "ablation") if name in (*MASKING, "forecast") else ("detour-auc",),
            config.seeds,
        )
        for name, label in shown.items()
    ]
    rows.append(
        runs.default("length", task).row(("Length alone",), ("length-accuracy",), config.seeds)
    )
    return TableSpec(
        caption=Caption(
            title="Policy comparison on GridWorld-M",
            reading="The AUC is the chance that a frame of policy B's detour outscores another"
            " frame of its episode: 50 is blind and 100 perfect. The accuracy is that of telling"
            " policy A from policy B.",
            notes=(_size_note(config, config.gridworld.episodes_m),),
        ),
        preset=config.label,
        label_headings=("Method",),
        measures=(
            Measure(metric="detour_auc", heading="Detour AUC"),
            Measure(metric="clean_accuracy", heading="Accuracy"),
            _SPREAD,
        ),
        rows=tuple(rows),
    )


def _size_note(config: Config, sizes: SplitSizes) -> str:
    dsi, stable = config.gridworld.dsi, config.gridworld.dsi_stable
    return (
        f"{sizes.train} training and {sizes.test} test episodes, new for each seed."
        f" dsi{' and every peer' * bool(config.gridworld.peers)}:"
        f" {dsi.width:g} × the paper's width, {dsi.epochs} epochs; dsi-stable: {stable.width:g} ×,"
        f" {stable.epochs} epochs."
    )
