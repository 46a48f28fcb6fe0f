"""All experiments, and the answers that the rules need about a run."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from dsi.detectors.registry import method_module, trained_as
from dsi.detectors.settings import CausalSettings
from dsi.errors import DsiError
from dsi.pipeline.experiments import (
    benchmark,
    changes,
    entries,
    gridworld,
    mujoco,
    pong,
    retraining,
)
from dsi.pipeline.experiments.base import Experiment
from dsi.pipeline.experiments.config import Config
from dsi.pipeline.experiments.paths import BORROWED, DEFAULT_VARIANT, WINDOW, WINDOW_OF, Run
from dsi.runtime.named import is_named, source_of
from dsi.runtime.sources import named_digest, source_digest

RESCORED = {"no-smoothing": {"smoothing": 0}, "no-lead": {"lead": 0}, "no-ending": {"ending": 0}}
"""Variants that apply the default model with other settings."""
REFITTED: dict[str, dict[str, Any]] = {
    "recurrent": {"design": "recurrent"},
    # Only that design has these two settings.
    "no-standardising": {"design": "recurrent", "standardise": False},
    "no-noise": {"design": "recurrent", "noise": 0.0},
    "no-side-task": {"progress_weight": 0.0},
    "no-orthogonal": {"orthogonal_weight": 0.0},
    **changes.variants(),
}
"""Variants that need a model of their own, on any task."""


class Plan:
    def __init__(self, config: Config) -> None:
        games = [retraining.experiment(config, g) for g in retraining.GAMES if getattr(config, g)]
        papers = [gridworld.experiment(config), pong.experiment(config), *games]
        papers.append(mujoco.experiment(config))
        entered = [entries.experiment(config, name) for name in config.tasks]
        self.experiments = [*papers, *entered, benchmark.experiment(config, entered + papers)]
        _require_distinct_names(self.experiments)
        self.setups = {setup.name: setup for each in self.experiments for setup in each.setups}
        self.learned = {method for each in self.setups.values() for method in each.learned}
        for method in filter(is_named, self.learned):
            source_of(method)  # a mistyped module is better found now than in a job
        self.specs = {n: spec for each in self.experiments for n, spec in each.specs.items()}
        self.targets = {e.name: list(e.specs) for e in self.experiments if e.specs}
        self.targets |= {name: [name] for name in self.specs}
        wanted = [each for each in self.experiments if each.in_all]
        self.reported = [name for each in wanted if not each.left_out for name in each.specs]
        self.left_out = [each.left_out for each in wanted if each.left_out]
        if unknown := set(config.reference) - set(self.targets):
            cause = f"no target {min(unknown)!r}; allowed: {', '.join(self.targets)}"
            raise DsiError(f"config: reference: {cause}")
        chosen = config.reference or self.reported
        self.published = list({name: 0 for each in chosen for name in self.targets[each]})

    def settings(self, task: str, method: str, variant: str) -> dict[str, Any]:
        """Those of a model. A blind rule has none."""
        setup = self.setups[task]
        usual = setup.learned[method].model_dump() if method in setup.learned else {}
        return {**usual, **setup.variants.get((method, variant), REFITTED.get(variant, {}))}

    def shares_predictor(self, task: str, method: str, variant: str) -> bool:
        """Whether a model is the default one's predictor with a new mask."""
        own, usual = (self.settings(task, method, each) for each in (variant, DEFAULT_VARIANT))
        differing = {key for key in own if own[key] != usual.get(key)}
        is_variant = method == "dsi-causal" and variant != DEFAULT_VARIANT
        return is_variant and differing <= set(CausalSettings.for_the_mask)

    def attack_jobs(self) -> dict[tuple[str, str], list[Run]]:
        """By task and variant, the runs that share a simulator and the starts of their replays."""
        jobs = defaultdict[tuple[str, str], list[Run]](list)
        files = (file for spec in self.specs.values() for file in spec.files)
        for run in dict.fromkeys(Run.of(file) for file in files if file.name == "attack.csv"):
            jobs[run.task, DEFAULT_VARIANT if run.method == WINDOW else run.variant].append(run)
        return jobs

    def batches(
        self, kind: str, evaluations: Container[str], methods: Container[str] | None = None
    ) -> dict[str, list[Run]]:
        """Runs that have one of the `evaluations` and can share a job, by a name for that job.

        They have the same task, seeds, tables and figures, so no target builds more than it needs.
        """
        uses, evaluated = defaultdict[Run, set[tuple[str, str]]](set), dict[Run, None]()
        for name, spec in self.specs.items():
            for file in filter(Run.owns, spec.files):
                run, seed = Run.of(file), file.parents[2].name
                uses[run].add((name, seed))
                if file.stem in evaluations and (methods is None or run.method in methods):
                    evaluated[run] = None
        alike = defaultdict[object, list[Run]](list)
        for run in evaluated:
            alike[run.task, frozenset(uses[run])].append(run)
        shared = (runs for runs in alike.values() if len(runs) > 1)
        return {f"{kind}_{runs[0].task}_{n}": runs for n, runs in enumerate(shared, 1)}

    def budgets(self, task: str, variant: str) -> list[int]:
        """Those at which a run's scores are attacked."""
        if variant.startswith(WINDOW_OF):
            return [int(variant.removeprefix(WINDOW_OF))]
        setup = self.setups[task]
        is_borrowed = variant.startswith(BORROWED)
        return sorted(set(setup.transfer_budgets if is_borrowed else setup.budgets))


def _require_distinct_names(experiments: list[Experiment]) -> None:
    names = Counter(
        name
        for each in experiments
        for name in {each.name, *each.specs, *(setup.name for setup in each.setups)}
    )
    if taken := [name for name, count in names.items() if count > 1]:
        raise DsiError(f"config: tasks: the name {taken[0]} is taken; give your task another")


def model_source(task: str, method: str, variant: str) -> dict[str, str]:
    """The run whose model gives a run its scores."""
    if variant.startswith(BORROWED):
        task, variant = variant.removeprefix(BORROWED), DEFAULT_VARIANT
    variant = DEFAULT_VARIANT if variant in RESCORED else variant
    return {"task": task, "method": trained_as(method), "variant": variant}


def job_call(job: str, options: Mapping[str, Any]) -> str:
    """As JSON, with a digest of the code behind it, so that an edit reruns it."""
    methods = filter(None, [options.get("method"), *options.get("methods", ())])
    named = [each if is_named(each) else f"{method_module(each)}:DETECTOR" for each in methods]
    if task := options.get("task"):
        named += [f"{type(task).__module__}:TASK", *task.named_code()]
    digests = source_digest("dsi.pipeline.jobs." + job.replace(".", ":")), *map(named_digest, named)
    code = " ".join(digests)
    return json.dumps({"job": job, **to_jsonable_python(options), "code": code})
