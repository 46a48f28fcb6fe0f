"""The benchmark's contests, and who takes part in each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from dsi.detectors.registry import DEFAULT_METHOD
from dsi.errors import DsiError
from dsi.pipeline.attacks import CHANGE, WINDOW, WINS_LOST, window_run
from dsi.pipeline.config import Config
from dsi.pipeline.gridworld.runs import GridWorldRuns
from dsi.pipeline.mujoco.runs import GAMES, MujocoRuns
from dsi.pipeline.peers import learned_methods
from dsi.pipeline.pong.runs import PongRuns
from dsi.pipeline.runs import DEFAULT_VARIANT, Run, fitted_on
from dsi.reporting.specs import Measure
from dsi.settings import Settings

BLIND_RULES = {
    "random": "Random steps",
    "first-steps": "First steps",
    "last-steps": "Last steps",
    "frame-difference": "Frame difference",
    "frame-difference-around": "Frame difference, both sides",
}
RETRAINED: dict[str, dict[str, float]] = {
    "no-standardising": {"standardise": False},
    "no-noise": {"noise": 0.0},
    "no-side-task": {"progress_weight": 0.0},
}
"""Variants of the default detector that need a model of their own."""

_PROBLEMS = {
    "single": "One cause",
    "pair": "Two events",
    "return": "Continuous return",
    "rare": "Rare failures",
}
_RARE_FACTOR = 5  # more episodes to measure on, since only the failures have a cause


@dataclass(frozen=True)
class Contest:
    """One measure on one task."""

    task: str
    title: str
    evaluation: str
    measure: Measure
    seeds: int
    learned: Mapping[str, Settings]
    fitted_on: str
    budget: int | None = None
    """Of an attack, and of the fixed window that takes part."""


class BenchmarkRuns:
    def __init__(self, config: Config) -> None:
        self.preset, self.folder, self.config = config.label, config.folder, config.benchmark
        self.whole, self._pong, self._mujoco = config, PongRuns(config), MujocoRuns(config)
        self.left_out = set(GAMES) if self._mujoco.needs_download() else set()
        known = {method for each in self.contests(self.config.tasks) for method in each.learned}
        if unknown := set(self.config.detectors or ()) - known:
            raise DsiError(
                f"config: benchmark.detectors: no task fits {min(unknown)!r};"
                f" allowed: {', '.join(sorted(known))}"
            )

    def contests(self, tasks: Iterable[str]) -> list[Contest]:
        return [each for task in tasks if task not in self.left_out for each in self._of(task)]

    def detectors(self, contest: Contest) -> list[str]:
        return [each for each in contest.learned if each in (self.config.detectors or [each])]

    def baselines(self, contest: Contest) -> dict[str, str]:
        """By method, their labels."""
        if contest.budget is None:
            return BLIND_RULES | {"position-prior": "Position prior"}
        return BLIND_RULES | {WINDOW: "Best fixed window"}

    def run(self, contest: Contest, method: str, variant: str = DEFAULT_VARIANT) -> Run:
        if method == WINDOW and contest.budget:
            return window_run(self.folder, contest.task, contest.budget)
        if contest.fitted_on != contest.task:
            variant = fitted_on(contest.fitted_on)
        return Run(self.folder, contest.task, method, variant)

    def trained(self) -> list[Run]:
        tasks = dict.fromkeys([*self.config.tasks, *self.config.ablation_tasks])
        runs = []
        for contest in self.contests(tasks):
            run = Run(self.folder, contest.fitted_on, DEFAULT_METHOD)
            runs += [replace(run, method=m, settings=s) for m, s in contest.learned.items()]
            runs += [
                replace(run, variant=name, settings=self.whole.forecast.model_copy(update=change))
                for name, change in RETRAINED.items()
            ]
        return runs

    def episodes(self, task: str, split: str) -> int:
        count: int = getattr(self.config.episodes, split)
        return count * _RARE_FACTOR if "-rare-" in task and split != "train" else count

    def _of(self, task: str) -> list[Contest]:
        if task == "pong-s":
            return self._on_pong()
        if task in GAMES:
            budget, mujoco = self.config.mujoco_budget, self._mujoco
            measure = _at(CHANGE, budget, f"win-rate change, {budget} steps")
            return [
                Contest(
                    task, GAMES[task], "attack", measure, mujoco.seeds, mujoco.learned, task, budget
                )
            ]
        seeds = self.whole.seeds
        if task == "gridworld-s":
            measure = Measure(metric="strict_f1", heading="strict F1")
            learned = GridWorldRuns(self.whole).learned
            return [Contest(task, "GridWorld-S", "strict-f1", measure, seeds, learned, task)]
        title = "GridWorld-matched"
        if task.startswith("planted-"):
            _, problem, form = task.split("-")
            title = f"{_PROBLEMS[problem]}, {form}"
        measure = Measure(metric="hits", heading=f"top step within {tolerance(task)}")
        learned = learned_methods(self.whole.forecast, self.config)
        return [Contest(task, title, "hits", measure, seeds, learned, task)]

    def _on_pong(self) -> list[Contest]:
        pong, task = self._pong, "pong-s"
        attacks = [
            Contest(
                task,
                "Pong",
                "attack",
                _at(WINS_LOST, budget, f"wins undone by {budget} steps"),
                pong.seeds,
                pong.learned,
                task,
                budget,
            )
            for budget in sorted(set(self.config.pong_budgets))
        ]
        agreement = Measure(
            metric="correlation", heading="rank correlation with criticality", bounds=(-100, 100)
        )
        unseen = [each for each in pong.attacked if each != task][:1]
        return [
            *attacks,
            replace(attacks[-1], evaluation="correlation", measure=agreement),
            *(replace(attacks[-1], task=each, title="Pong, unseen policy") for each in unseen),
        ]


def tolerance(task: str) -> int:
    """How many steps from a cause the top step may lie."""
    return 2 if task == "gridworld-matched" else 1


def _at(measure: Measure, budget: int, heading: str) -> Measure:
    return measure.model_copy(update={"metric": f"{measure.metric}_{budget}", "heading": heading})
