"""GridWorld's figures."""

from dsi.pipeline.config import Config
from dsi.pipeline.gridworld.runs import GridWorldRuns
from dsi.pipeline.runs import Run
from dsi.reporting.specs import Caption, StripSpec

_EVENTS = {"door_opened": "a door has just opened", "key_taken": "the key has just been taken"}


def figure1(config: Config) -> StripSpec:
    runs = GridWorldRuns(config)
    methods = "dsi", "forecast", "dsi-stable", "frame-difference", "position-prior"
    return _strips(
        config,
        "Figure 1: where two policies differ",
        "The detectors learned only to tell policy A from policy B. Their scores should rise on"
        " the shaded frames, where B leaves the way that A would take.",
        {method: runs.default(method, "gridworld-m") for method in methods},
        ("B", "B", "A"),
        {"detour": "policy B's detour"},
    )


def figure2(config: Config) -> StripSpec:
    runs = GridWorldRuns(config)
    variants = runs.variants()
    return _strips(
        config,
        "Figure 2: masks with a loss left out",
        "The first three rows of Table 3, beside a blind baseline. Bars of one height, whether"
        " full or empty, are a collapsed mask that singles out no frame.",
        {
            "importance": variants["3dcnn-importance"],
            "importance + compactness": variants["3dcnn-importance-compactness"],
            "importance + reverse": variants["3dcnn-importance-reverse"],
            "frame-difference": runs.default("frame-difference"),
        },
        ("success", "success"),
        _EVENTS,
    )


def figure3(config: Config) -> StripSpec:
    runs = GridWorldRuns(config)
    return _strips(
        config,
        "Figure 3: masks with the full loss",
        "A detector that finds the paper's critical states has tall bars on or beside the shaded"
        " frames, and short ones elsewhere.",
        {
            "dsi, 3DCNN": runs.variants()["3dcnn"],
            **{
                name: runs.default(name)
                for name in ("dsi", "forecast", "dsi-stable", "frame-difference")
            },
        },
        ("success", "success", "failure"),
        _EVENTS,
    )


def _strips(
    config: Config,
    title: str,
    reading: str,
    runs: dict[str, Run],
    outcomes: tuple[str, ...],
    marks: dict[str, str],
) -> StripSpec:
    note = f"Preset {config.label}, seed 0: the first test episodes of each kind, not a selection."
    return StripSpec(
        caption=Caption(title=title, reading=reading, notes=(note,)),
        episodes=next(iter(runs.values())).episodes("test"),
        outcomes=outcomes,
        scores={label: run.scores("test") for label, run in runs.items()},
        marks=marks,
    )
