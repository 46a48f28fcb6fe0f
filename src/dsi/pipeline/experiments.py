"""The experiments of the `all` target."""

from dataclasses import dataclass

from dsi.pipeline import gridworld_figures, gridworld_tables
from dsi.pipeline.config import Config
from dsi.pipeline.gridworld_runs import GridWorldRuns
from dsi.pipeline.runs import Run
from dsi.reporting.specs import StripSpec, TableSpec


@dataclass(frozen=True)
class Experiment:
    name: str
    trained: list[Run]
    exhibits: dict[str, TableSpec | StripSpec]
    """By the name of their target, in the order of the report."""


def experiments(config: Config) -> list[Experiment]:
    return [_gridworld(config)]


def _gridworld(config: Config) -> Experiment:
    return Experiment(
        "gridworld",
        GridWorldRuns(config).trained(),
        {
            "table_f1": gridworld_tables.table_f1(config),
            "table3": gridworld_tables.table3(config),
            "table4": gridworld_tables.table4(config),
            "figure2": gridworld_figures.figure2(config),
            "figure3": gridworld_figures.figure3(config),
            "table_detour": gridworld_tables.table_detour(config),
            "figure1": gridworld_figures.figure1(config),
        },
    )
