"""The experiments of the `all` target."""

from dataclasses import dataclass

from dsi.pipeline.benchmark import exhibits as benchmark_exhibits
from dsi.pipeline.benchmark.runs import BenchmarkRuns
from dsi.pipeline.config import Config
from dsi.pipeline.gridworld import figures as gridworld_figures
from dsi.pipeline.gridworld import tables as gridworld_tables
from dsi.pipeline.gridworld.runs import GridWorldRuns
from dsi.pipeline.mujoco.runs import MujocoRuns
from dsi.pipeline.mujoco.tables import table5
from dsi.pipeline.pong import figures as pong_figures
from dsi.pipeline.pong import tables as pong_tables
from dsi.pipeline.pong.runs import PongRuns
from dsi.pipeline.retraining import figures as retraining_figures
from dsi.pipeline.retraining import tables as retraining_tables
from dsi.pipeline.retraining.runs import RetrainingRuns, retraining_runs
from dsi.pipeline.runs import Run
from dsi.reporting.specs import FigureSpec, TableSpec


@dataclass(frozen=True)
class Experiment:
    name: str
    trained: list[Run]
    exhibits: dict[str, TableSpec | FigureSpec]
    """By the name of their target, in the order of the report."""
    left_out: str = ""
    """Why `all` does not include it. Its own targets still work."""


def experiments(config: Config) -> list[Experiment]:
    retrainings = map(_retraining, retraining_runs(config))
    papers = _gridworld(config), _pong(config), *retrainings, _mujoco(MujocoRuns(config))
    return [*papers, _benchmark(BenchmarkRuns(config))]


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


def _pong(config: Config) -> Experiment:
    return Experiment(
        "pong",
        PongRuns(config).trained(),
        {
            "table_policies": pong_tables.table_policies(config),
            "figure_a3c": pong_figures.figure_a3c(config),
            "table_attack": pong_tables.table_attack(config),
            "figure_budget": pong_figures.figure_budget(config),
            "figure_pong": pong_figures.figure_pong(config),
            "table_transfer": pong_tables.table_transfer(config),
        },
    )


def _retraining(runs: RetrainingRuns) -> Experiment:
    game = runs.game
    exhibits: dict[str, TableSpec | FigureSpec] = {
        f"table_{game}_source": retraining_tables.table_source(runs),
        f"figure_{game}_source": retraining_figures.figure_source(runs),
        f"table_{game}_detectors": retraining_tables.table_detectors(runs),
        f"figure_{game}_scores": retraining_figures.figure_scores(runs),
        f"table_{game}": retraining_tables.table_retraining(runs),
        f"figure_{game}": retraining_figures.figure_retraining(runs),
    }
    if (lookahead := retraining_tables.table_lookahead(runs)).rows:
        exhibits[f"table_{game}_n"] = lookahead
    return Experiment(game, list(runs.learned.values()), exhibits)


def _mujoco(runs: MujocoRuns) -> Experiment:
    left_out = (
        "Table 5 was left out, because the MuJoCo games' files have no licence and are not"
        " shipped. To add it, download them with `snakemake --cores 1 mujoco_assets`, and run"
        " `all` again."
    )
    exhibits: dict[str, TableSpec | FigureSpec] = {"table5": table5(runs)}
    return Experiment("mujoco", runs.trained(), exhibits, left_out * runs.needs_download())


def _benchmark(runs: BenchmarkRuns) -> Experiment:
    exhibits: dict[str, TableSpec | FigureSpec] = {}
    if (leaderboard := benchmark_exhibits.table_leaderboard(runs)).rows:
        exhibits["table_leaderboard"] = leaderboard
        exhibits["figure_leaderboard"] = benchmark_exhibits.figure_leaderboard(runs)
    if (ablation := benchmark_exhibits.table_ablation(runs)).rows:
        exhibits["table_ablation"] = ablation
    return Experiment("benchmark", runs.trained(), exhibits)
