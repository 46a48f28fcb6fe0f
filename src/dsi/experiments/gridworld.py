"""The GridWorld experiments. Numbers from Liu et al. (ICCV 2023) show only in marked columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dsi.experiments.base import Contest, Exhibits, Experiment, Setup, columns, strips, table
from dsi.experiments.config import Config
from dsi.experiments.paths import DEFAULT_VARIANT, Run
from dsi.reporting.specs import Measure, Row, TableSpec
from dsi.tasks.gridworld import GridWorld

_MASKING = ("dsi", "dsi-stable")
_BLIND = {
    "all-frames": "All frames",
    "random": "Random scores",
    "frame-difference": "Frame difference",
    "frame-difference-around": "Frame difference, both sides",
    "position-prior": "Position prior",
}
_SPREAD = Measure(metric="spread", heading="Spread", digits=3, bounds=(0, 0.5))
_TABLE3 = {  # by variant: its losses, and the paper's columns
    "3dcnn-importance": ("importance", (90.07, 90.07, 44.57, 63.74, 2e-6)),
    "3dcnn-importance-compactness": ("importance + compactness", (91.45, 87.71, 89.28, 8.79, 0.01)),
    "3dcnn-importance-reverse": ("importance + reverse", (91.45, 91.39, 76.12, 63.73, 0.03)),
    "3dcnn": ("all three", (90.78, 89.45, 64.55, 57.35, 0.04)),
    DEFAULT_VARIANT: ("all three", (98.66, 98.44, 55.58, 41.05, 0.12)),
    "episode-l1": ("all three, per-episode L1", ()),
}
_TABLE4 = {
    "compactness_weight": {0.001: 76.69, 0.0025: 78.44, 0.005: 80.28, 0.0075: 78.26, 0.01: 76.44},
    "importance_weight": {0.5: 76.68, 0.75: 77.50, 1.0: 80.28, 1.25: 78.18, 1.5: 78.83},
    "reverse_weight": {1.5: 77.77, 1.75: 77.04, 2.0: 80.28, 2.25: 78.76, 2.5: 83.78},
}
_WEIGHTS = {  # its label, and the paper's standard deviation
    "compactness_weight": ("λr (compactness)", 1.39),
    "importance_weight": ("λs (importance)", 1.22),
    "reverse_weight": ("λv (reverse)", 2.39),
}
_F1 = {"dsi": (81.95, 84.79, 91.03), "Random scores": (56.08, 75.18, 85.63)}  # the authors' README


def experiment(config: Config) -> Experiment:
    own = config.gridworld
    clips = {"network": "3dcnn", "epochs": own.epochs_3dcnn}
    variants: dict[tuple[str, str], dict[str, Any]] = {
        ("dsi", "3dcnn-importance"): {**clips, "compactness_weight": 0.0, "reverse_weight": 0.0},
        ("dsi", "3dcnn-importance-compactness"): {**clips, "reverse_weight": 0.0},
        ("dsi", "3dcnn-importance-reverse"): {**clips, "compactness_weight": 0.0},
        ("dsi", "3dcnn"): clips,
        ("dsi", "episode-l1"): {"l1": "episode"},
        **{(m, f"{w}-{v}"): {w: v} for m in _MASKING for w, values in own.sweep for v in values},
    }
    sizes = config.seeds, dict(own.episodes_s), own.learned(config.forecast), variants
    s = Setup(
        config,
        "gridworld",
        "gridworld-s",
        "GridWorld-S",
        GridWorld(other_policy="explorer"),
        *sizes,
    )
    detouring = GridWorld(other_policy="detouring")
    m = replace(s, name="gridworld-m", task=detouring, episodes=dict(own.episodes_m))
    exhibits: Exhibits = {"table_f1": _table_f1(s), "table3": _table3(s), "table4": _table4(s)}
    exhibits |= _masks(s) | _policy_comparison(m)
    contest = Contest(s, s, "strict-f1", Measure(metric="strict_f1", heading="strict F1"))
    return Experiment("gridworld", [s, m], exhibits, [contest])


def sweep(setup: Setup, method: str, weight: str) -> dict[float, Run]:
    """The value that the method has anyway reuses its default run."""
    usual = getattr(setup.learned[method], weight)
    return {
        value: setup.run(method, DEFAULT_VARIANT if value == usual else f"{weight}-{value}")
        for value in getattr(setup.config.gridworld.sweep, weight)
    }


def _quoted(measures: list[Measure], values: tuple[float, ...]) -> dict[str, float]:
    return {each.metric: value for each, value in zip(measures, values, strict=False)}


def _table_f1(setup: Setup) -> TableSpec:
    shown = {
        "dsi": setup.run("dsi"),
        "dsi, per-episode L1": setup.run("dsi", "episode-l1"),
        "dsi, 3DCNN": setup.run("dsi", "3dcnn"),
        **{name: setup.run(name) for name in setup.learned},
        **{label: setup.run(name) for name, label in _BLIND.items()},
    }
    published = [
        Measure(metric=f"published_f1_{n}", heading=f"As published, ±{n}") for n in (1, 2, 3)
    ]
    paper = {label: _quoted(published, values) for label, values in _F1.items()}
    quoting = "The paper's columns quote the README of the authors' code; their Table 4 gives 80.28"
    return table(
        setup.config,
        "F1 on GridWorld-S",
        "Higher is better, but only the margin over the blind baselines at the bottom means"
        " anything: the published F1 counts any flag near a doorway as a hit and picks its"
        " threshold on the test set. The strict F1 matches each door or key event to at most one"
        " flag within one step, at a threshold chosen on validation episodes.",
        (f"{quoting} at ±2.", _size_note(setup)),
        ("Method",),
        (*published, *columns(strict_f1="Strict"), _SPREAD),
        (
            run.row((label,), setup.seeds, "published-f1", "strict-f1", paper=paper.get(label))
            for label, run in shown.items()
        ),
    )


def _table3(setup: Setup) -> TableSpec:
    measures = columns(clean_accuracy="Clean", masked_accuracy="Masked", reverse_accuracy="Reverse")
    measures += [
        *columns(1, (0, 64), l1="L1"),
        *columns(3, (0, 0.25), variance="Variance"),
        _SPREAD,
    ]
    rows, seeds = [], setup.seeds
    for variant, (losses, paper) in _TABLE3.items():
        labels = "dsi", losses, "3DCNN" if "3dcnn" in variant else "CNN-LSTM"
        run = setup.run("dsi", variant)
        rows.append(run.row(labels, seeds, "ablation", paper=_quoted(measures, paper)))
    for labels in (("dsi-stable", "all three", "CNN-LSTM"), ("forecast", "no mask", "its own")):
        rows.append(setup.run(labels[0]).row(labels, seeds, "ablation"))
    rows.append(setup.run("length").row(("Length alone", "none", "none"), seeds, "length-accuracy"))
    units = (
        "Accuracies are percent of episodes or, for the 3DCNN, of 12-frame clips. L1 is the mask's"
        " matrix norm at batch 64, where 64 is a mask of ones."
    )
    return table(
        setup.config,
        "Table 3: ablation of the losses",
        "A good mask keeps the predictor's accuracy (masked), leaves it guessing at 50 on the rest"
        " (reverse), and varies within an episode (spread). A mask of ones passes the first two"
        " tests, so read the last columns first.",
        (units, _size_note(setup)),
        ("Method", "Losses", "Network"),
        measures,
        rows,
    )


def _table4(setup: Setup) -> TableSpec:
    seeds = setup.config.gridworld.sweep_seeds
    rows = [row for m in _MASKING for w in _WEIGHTS for row in _sweep_rows(setup, m, w, seeds)]
    for name, label in ({"forecast": "forecast"} | _BLIND).items():
        rows.append(setup.run(name).row((label, "none", "none"), seeds, "published-f1"))
    return table(
        setup.config,
        "Table 4: sensitivity to the loss weights",
        "Each row changes one weight. A small standard deviation shows robustness only where the"
        " runs have not collapsed: a collapsed mask always scores as all frames do.",
        [_size_note(setup)],
        ("Method", "Weight", "Value"),
        columns(published_f1_2="F1 as published, ±2") + columns(2, published_f1_std="Std. dev."),
        rows,
    )


def _sweep_rows(setup: Setup, method: str, weight: str, seeds: int) -> Iterator[Row]:
    in_paper = _TABLE4[weight] if method == "dsi" else {}
    runs, (name, deviation) = sweep(setup, method, weight), _WEIGHTS[weight]
    for value, run in runs.items():
        quoted = {"published_f1_2": in_paper[value]} if value in in_paper else None
        yield run.row((method, name, f"{value:g}"), seeds, "published-f1", paper=quoted)
    quoted = {"published_f1_std": deviation} if runs.keys() == in_paper.keys() else None
    yield setup.run(method, weight).row((method, name, "all"), seeds, "sensitivity", paper=quoted)


def _masks(setup: Setup) -> Exhibits:
    events = {"door_opened": "a door has just opened", "key_taken": "the key has just been taken"}
    runs = {name: setup.run(name) for name in ("dsi", "forecast", "dsi-stable")}
    fewer = {_TABLE3[variant][0]: setup.run("dsi", variant) for variant in list(_TABLE3)[:3]}
    blind = {"frame-difference": setup.run("frame-difference")}
    figure2 = strips(
        "Figure 2: masks with a loss left out",
        "The first three rows of Table 3, beside a blind baseline. Bars of one height, whether"
        " full or empty, are a collapsed mask that singles out no frame.",
        _strip_note(setup),
        fewer | blind,
        *("success", "success"),
        **events,
    )
    figure3 = strips(
        "Figure 3: masks with the full loss",
        "A detector that finds the paper's critical states has tall bars on or beside the shaded"
        " frames, and short ones elsewhere.",
        _strip_note(setup),
        {"dsi, 3DCNN": setup.run("dsi", "3dcnn")} | runs | blind,
        *("success", "success", "failure"),
        **events,
    )
    return {"figure2": figure2, "figure3": figure3}


def _policy_comparison(setup: Setup) -> Exhibits:
    rows, predicting = [], ("dsi", "forecast", "dsi-stable")
    for name, label in ({method: method for method in setup.learned} | _BLIND).items():
        evaluations = ["detour-auc"] + ["ablation"] * (name in predicting)
        rows.append(setup.run(name).row((label,), setup.seeds, *evaluations))
    detour = table(
        setup.config,
        "Policy comparison on GridWorld-M",
        "The AUC is the chance that a frame of policy B's detour outscores another frame of its"
        " episode: 50 is blind and 100 perfect. The accuracy is that of telling policy A from"
        " policy B.",
        [_size_note(setup)],
        ("Method",),
        (*columns(detour_auc="Detour AUC", clean_accuracy="Accuracy"), _SPREAD),
        (*rows, setup.run("length").row(("Length alone",), setup.seeds, "length-accuracy")),
    )
    figure1 = strips(
        "Figure 1: where two policies differ",
        "The detectors learned only to tell policy A from policy B. Their scores should rise on"
        " the shaded frames, where B leaves the way that A would take.",
        _strip_note(setup),
        {name: setup.run(name) for name in (*predicting, "frame-difference", "position-prior")},
        *"BBA",
        detour="policy B's detour",
    )
    return {"table_detour": detour, "figure1": figure1}


def _strip_note(setup: Setup) -> str:
    preset = setup.config.label
    return f"Preset {preset}, seed 0: the first test episodes of each kind, not a selection."


def _size_note(setup: Setup) -> str:
    own, sizes = setup.config.gridworld, setup.episodes
    return (
        f"{sizes['train']} training and {sizes['test']} test episodes, new for each seed."
        f" dsi{' and every peer' * bool(own.peers)}: {own.dsi.width:g} × the paper's width,"
        f" {own.dsi.epochs} epochs; dsi-stable: {own.dsi_stable.width:g} ×,"
        f" {own.dsi_stable.epochs} epochs."
    )
