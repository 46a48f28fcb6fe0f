"""The experiment that an entry of `tasks` gets, as far as its task allows."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from dsi.errors import DsiError
from dsi.pipeline.experiments import attacks, retraining
from dsi.pipeline.experiments.base import (
    ACCURACY,
    Contest,
    Experiment,
    Retraining,
    Setup,
    Specs,
    table,
)
from dsi.pipeline.experiments.config import Config, overlay
from dsi.pipeline.experiments.sections import BLIND_RULES, TaskEntry
from dsi.pipeline.reporting.specs import Measure
from dsi.pipeline.tasks.base import Task, task_class
from dsi.pipeline.tasks.gym import DQN, GymTask
from dsi.runtime.named import source_of

_CHANGE = attacks.CHANGE.model_copy(update={"bounds": (None, None)})
_MEASURES = (
    attacks.WIN_RATE.model_copy(update={"optional": True}),
    Measure(metric="mean_return", heading="Return before", bounds=(None, None), optional=True),
    _CHANGE,
    attacks.MARGIN.model_copy(update={"bounds": (None, None)}),
    attacks.WINS_LOST.model_copy(update={"optional": True}),
    attacks.WINS,
    ACCURACY,
)


def experiment(config: Config, name: str) -> Experiment:
    try:
        return _experiment(config, name, *_parse(config, config.tasks[name]))
    except DsiError as error:
        raise DsiError(f"config: tasks.{name}: {error}") from None


def _parse(config: Config, values: Mapping[str, Any]) -> tuple[TaskEntry, list[Task]]:
    """An entry mixes the keys of its experiment and of its task. Each policy gets a task."""
    kind = task_class(values.get("kind", "gym"))
    if unknown := values.keys() - (allowed := [*kind.model_fields, *TaskEntry.model_fields]):
        raise DsiError(f"unknown key {min(unknown)!r}; allowed: {', '.join(allowed)}")
    usual = config.benchmark.model_dump(include={"episodes", "dsi", "peers", "mask_size"})
    chosen = {key: value for key, value in values.items() if key not in kind.model_fields}
    entry = TaskEntry.parse(overlay(overlay(usual, config.task_defaults), chosen), "")
    fields = {key: value for key, value in values.items() if key not in chosen}
    several = isinstance(policies := fields.get("policy"), list) and policies
    tasks = [kind.parse(fields | {"policy": each}, "") for each in several or ()]
    return entry, tasks or [kind.parse(fields, "")]


def _experiment(config: Config, name: str, entry: TaskEntry, tasks: list[Task]) -> Experiment:
    for text in {text for task in tasks for text in task.named_code()}:
        source_of(text)  # a mistyped module is better found now than in a job
    environment = tasks[0].without_policy()
    trained = [isinstance(task, GymTask) and task.policy == DQN for task in tasks]
    network = {"weights": retraining.source_policies(config, name, entry)[-1:]}
    tasks = [
        t.model_copy(update=network) if dqn else t for t, dqn in zip(tasks, trained, strict=True)
    ]
    episodes = {k: n * (1 if k == "train" else entry.more_to_measure) for k, n in entry.episodes}
    sizes = entry.seeds or config.seeds, episodes, config.learned(entry)
    first = replace(
        Setup(config, "benchmark", name, entry.title or name, tasks[0], *sizes),
        variants=retraining.discounted(entry),
        shard_episodes=entry.shard_episodes,
        budgets=entry.budgets,
        transfer_budgets=entry.budgets,
    )
    others = [replace(first, name=f"{name}-policy{n}", task=t) for n, t in enumerate(tasks[1:], 2)]
    missing = [package for package in entry.needs if not find_spec(package)]
    left_out = f"{first.title} was left out, because it needs {' and '.join(missing)}."
    steered, specs = Retraining(name, first, environment, entry), Specs()
    if any(trained):
        specs |= retraining.source_specs(steered, "Its last checkpoint plays the episodes.")
    if "attack" in tasks[0].evaluations():
        specs |= _attacks(first, others)
    retrains = entry.retraining
    if retrains is None:
        retrains = not missing and tasks[0].has_discrete_actions()
    specs |= retraining.retrainings(steered) if retrains else {}
    contents = [first, *others], specs, _contests(first), steered
    inclusion, compared = (left_out * bool(missing), entry.in_all), tuple(x.name for x in others)
    return Experiment(name, first.title, *contents, *inclusion, compared=compared)


def _contests(setup: Setup) -> list[Contest]:
    hits = Measure(metric="hits", heading=f"top step within {setup.task.steps_allowed()}")
    contests = {
        "hits": Contest(setup, setup, "hits", hits),
        "attack": attacks.attack_contest(setup, _CHANGE, min(setup.budgets), "change by {} steps"),
    }
    return [contests[each] for each in setup.task.evaluations() if each in contests][:1]


def _attacks(first: Setup, others: list[Setup]) -> Specs:
    config, headings, sizes = first.config, ("Method", "Steps attacked"), first.episodes
    note = (
        f"{sizes['train']} training, {sizes['validation']} validation and {sizes['test']} attacked"
        " episodes, new for each seed. The change compares each episode with itself."
    )
    reading = attacks.READING.format("a random action", "win rate (in points) or the return falls")
    rows = attacks.attack_rows(first, first.budgets, BLIND_RULES | attacks.BLIND)
    notes = note, attacks.MARGIN_NOTE
    attack = table(config, f"Attacks on {first.title}", reading, notes, headings, _MEASURES, rows)
    attacked = {f"policy {n}": setup for n, setup in enumerate([first, *others], 1)}
    policies = "; ".join(f"{k} is {v.task.origin().get('policy')}" for k, v in attacked.items())
    transfer = table(
        config,
        f"Transfer on {first.title}",
        "The same attack, on policies that played none of the detectors' training episodes. Policy"
        " 1, which did, is the reference.",
        (f"Here {policies}. The window is chosen anew for each.", note),
        ("Attacked", *headings),
        _MEASURES,
        attacks.transfer_rows(attacked, {"policy 1": first}, first.budgets),
    )
    name = f"table_{first.name}"
    return {f"{name}_attack": attack, **({f"{name}_transfer": transfer} if others else {})}
