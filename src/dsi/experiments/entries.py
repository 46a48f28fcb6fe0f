"""The experiment that an entry of `tasks` gets."""

from collections.abc import Mapping
from typing import Any

from dsi.experiments.base import Contest, Experiment, Setup
from dsi.experiments.config import Config
from dsi.experiments.sections import TaskEntry
from dsi.reporting.specs import Measure
from dsi.tasks.registry import task_class


def experiment(config: Config, name: str, values: Mapping[str, Any]) -> Experiment:
    ours = {key: value for key, value in values.items() if key in TaskEntry.model_fields}
    entry, source = TaskEntry.parse(ours, f"config: tasks.{name}"), f"config: tasks.{name}"
    task = task_class(values["kind"]).parse({k: values[k] for k in values.keys() - ours}, source)
    own, factor = config.benchmark, entry.more_to_measure
    episodes = {split: count * (1 if split == "train" else factor) for split, count in own.episodes}
    sizes = config.seeds, episodes, own.learned(config.forecast)
    setup = Setup(config, "benchmark", name, entry.title or name, task, *sizes)
    hits = Measure(metric="hits", heading=f"top step within {task.steps_allowed()}")
    return Experiment(name, [setup], {}, [Contest(setup, setup, "hits", hits)])
