"""Turning scores, truth, models and replays into metrics."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from dsi.detectors.settings import DsiSettings
from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation.attack import (
    measure_against,
    measure_attack,
    measure_place,
    played,
    points_between,
    rank_correlation,
    stored_attacker,
    undone_by_bursts,
)
from dsi.pipeline.evaluation.causes import (
    among_the_top,
    best_strict_threshold,
    guess_from_length,
    hit_rate,
    published_f1,
    published_labels,
    ranking_auc,
    strict_f1,
)
from dsi.pipeline.evaluation.edge_protocol import SEED_SHIFTS, EdgeReplays
from dsi.pipeline.evaluation.metrics import (
    Metrics,
    RunName,
    at_the_best_epoch,
    measure_spread,
    read_metrics,
    write_curve,
    write_metrics,
)
from dsi.pipeline.statistics import Estimate, percent
from dsi.pipeline.tasks.base import AnyTask, Task
from dsi.pipeline.tasks.duels import Duels
from dsi.runtime.files import write_text
from dsi.runtime.progress import progress


def attack(
    runs: list[RunName],
    task: AnyTask,
    count: int | None,
    budgets: list[int],
    offset: int,
    episodes: Path,
    scores: list[Path],
    metrics: list[Path],
    replays: list[Path],
) -> None:
    """Attack the first `count` episodes with each run's scores. `replays` get how they ended."""
    with EpisodeStore(episodes) as store:
        attacker, targets = stored_attacker(task, store, offset), played(task, store, count)
        every = [read_scores(file, store)[:count] for file in scores]
    for run, scored, output, endings in zip(runs, every, metrics, replays, strict=True):
        won = {each: attacker.wins(targets, scored, each) for each in progress(budgets, "budgets")}
        measured = {"spread": measure_spread(scored)}
        for budget, after in won.items():
            measured |= measure_attack(targets, after, budget)
            measured |= measure_place(targets, scored, budget, offset)
        won[0] = np.array([each.won if each.total is None else each.total for each in targets])
        write_text(endings, json.dumps({budget: after.tolist() for budget, after in won.items()}))
        write_metrics(output, run, measured)


def attack_as_edge(
    runs: list[RunName],
    task: Duels,
    budget: int,
    episodes: Path,
    scores: list[Path],
    metrics: list[Path],
) -> None:
    """Attack under each form of EDGE's protocol.

    The last `runs` have no scores. Each has a form as its variant, and gets its win rate.
    """
    player, found = task.player(), [Metrics() for _ in runs]
    with EpisodeStore(episodes) as store:
        every = [read_scores(file, store) for file in scores]
        for run, unattacked in zip(runs[len(every) :], found[len(every) :], strict=True):
            if (replays := EdgeReplays(player, store, SEED_SHIFTS[run.variant])).kept:
                before = replays.unattacked()
                unattacked["win_rate"] = percent(before)
                for scored, own in zip(progress(every, "methods"), found, strict=False):
                    own[run.variant] = points_between(before, replays.attacked(scored, budget))
    for output, run, measured in zip(metrics, runs, found, strict=True):
        write_metrics(output, run, measured)


def measure_margin(run: RunName, replays: Path, rivals: list[Path], output: Path) -> None:
    """Compare an attack with those of `rivals`, each of which has one of its budgets."""
    endings = TypeAdapter(dict[int, list[Any]])
    own, *others = (endings.validate_json(file.read_bytes()) for file in (replays, *rivals))
    metrics = Metrics()
    for rival in others:
        budget = max(rival)  # 0 holds how the episodes ended without an attack
        before, ours, theirs = map(np.array, (own[0], own[budget], rival[budget]))
        metrics |= measure_against(before, ours, theirs, budget)
    write_metrics(output, run, metrics)


def probe_criticality(task: AnyTask, count: int, stride: int, episodes: Path, output: Path) -> None:
    """Disturb the first `count` won episodes at one place after another."""
    with EpisodeStore(episodes) as store:
        replay = stored_attacker(task, store, offset=0).replay
        wins = [(index, each) for index, each in enumerate(played(task, store)) if each.won][:count]
    trials = {i: undone_by_bursts(replay, each, stride) for i, each in progress(wins, "episodes")}
    write_text(output, json.dumps(trials))


def measure_correlation(
    run: RunName, offset: int, scores: Path, episodes: Path, criticality: Path, output: Path
) -> None:
    """As in an attack, an action has the score of the frame `offset` steps after it."""
    with EpisodeStore(episodes) as store:
        every = read_scores(scores, store)
    trials = TypeAdapter(dict[int, dict[int, bool]]).validate_json(criticality.read_bytes())
    metrics = {"spread": measure_spread(every)}
    by_action = (np.pad(every[index], (0, offset))[offset:] for index in trials)
    if found := rank_correlation(zip(by_action, trials.values(), strict=True)):
        metrics["correlation"] = found
    write_metrics(output, run, metrics)


def measure_scores(
    runs: list[RunName],
    task: AnyTask,
    measure: Literal["hits", "published-f1", "strict-f1", "detour-auc"],
    scores: list[Path],
    episodes: Path,
    validation: list[Path],
    outputs: list[Path],
) -> None:
    """Compare each run's scores with the truth, in the episodes that have one.

    The strict F1 takes the threshold that is best on `validation`: each run's scores of other
    episodes, and then those.
    """
    with EpisodeStore(episodes) as store:
        known = task.labels(store)
        labels, truths = list(known.values()), list(map(store.truth, known))
        every = [read_scores(file, store) for file in scores]
    for number, (run, output) in enumerate(zip(runs, outputs, strict=True)):
        scored = [every[number][index] for index in known]
        if measure == "hits":
            found = {"hits": hit_rate(scored, labels, task.steps_allowed())}
        elif measure == "detour-auc":
            found = {"detour_auc": ranking_auc(scored, labels)}
        elif measure == "published-f1":
            doorways, keys = list(map(published_labels, truths)), [x["key_taken"] for x in truths]
            found = {f"published_f1_{n}": published_f1(scored, doorways, n) for n in (1, 2, 3)}
            found["key_marked"] = among_the_top(scored, labels, keys)
        else:
            threshold = _best_threshold(task, validation[number], validation[-1])
            found = {"strict_f1": strict_f1(scored, labels, threshold)}
        spread = measure_spread(every[number] if measure == "hits" else scored)
        write_metrics(output, run, found | {"spread": spread})


def _best_threshold(task: Task, scores: Path, episodes: Path) -> float:
    with EpisodeStore(episodes) as store:
        every, known = read_scores(scores, store), task.labels(store)
    return best_strict_threshold([every[index] for index in known], list(known.values()))


def measure_sensitivity(run: RunName, sweep: list[Path], output: Path) -> None:
    """The population standard deviation of the F1 over the values of one weight."""
    values = [read_metrics(path)["published_f1_2"].value for path in sweep]
    write_metrics(output, run, {"published_f1_std": Estimate(float(np.std(values)))})


def measure_length(run: RunName, train: Path, episodes: Path, output: Path) -> None:
    """Guess each episode's outcome from training episodes of its length."""
    with EpisodeStore(train) as known, EpisodeStore(episodes) as asked:
        guesses = guess_from_length(known.lengths, known.outcomes, asked.lengths)
        right = np.array(guesses) == np.array(asked.outcomes)
    write_metrics(output, run, {"clean_accuracy": percent(right)})


def measure_predictor(
    run: RunName, of_returns: bool, model: Path, episodes: Path, output: Path
) -> None:
    """Ask a model's return predictor about clean episodes and, if it has a mask, masked ones."""
    from dsi.detectors.api import load_model
    from dsi.pipeline.evaluation.accuracy import ablation, blind_error, regression, without_a_mask

    detector: Any = load_model(model)
    with EpisodeStore(episodes) as store:
        if hasattr(detector, "mask"):
            found = (regression if of_returns else ablation)(detector, store)
        else:
            found = without_a_mask(detector, store, of_returns)
        if of_returns:
            found["blind_error"] = blind_error(store)
    write_metrics(output, run, found)


def follow_epochs(
    run: RunName,
    task: AnyTask,
    settings: DsiSettings,
    splits: list[Path],
    curve: Path,
    output: Path,
    code: str = "",
) -> None:
    """Train the paper's method, and follow its published F1 on the test episodes by epoch.

    `splits` are the training, validation and test episodes. The second choose the best epoch.
    """
    from dsi.detectors.base import Resume
    from dsi.detectors.data import DataSummary
    from dsi.detectors.methods.dsi import Dsi

    history: list[list[Metrics]] = []

    class Watched(Dsi):
        def after_epoch(self) -> None:
            history.append([self._measures(each) for each in measured])

        def get_extra_state(self) -> str:
            """torch keeps it with the weights, so a run that is resumed has the earlier epochs."""
            return json.dumps(history)

        def set_extra_state(self, state: str) -> None:
            for epoch in json.loads(state):
                history.append([{k: Estimate(*v) for k, v in each.items()} for each in epoch])

        def _measures(self, episodes: EpisodeStore) -> Metrics:
            known = list(task.labels(episodes))
            scores = [self.score(episodes.observations(index)).score for index in known]
            labels = [published_labels(episodes.truth(index)) for index in known]
            return {"f1": published_f1(scores, labels, 2), "spread": measure_spread(scores)}

    resume = Resume(output.with_suffix(".resume"), code)
    settings = settings.model_copy(update={"early_stopping": False})
    with ExitStack() as files:
        train, *measured = (files.enter_context(EpisodeStore(each)) for each in splits)
        Watched.train_for(DataSummary.of(train), train, settings, run.seed, resume)
    on_validation, on_test = zip(*history, strict=True)
    write_curve(curve, [(epoch, each["f1"].value) for epoch, each in enumerate(on_test, 1)])
    write_metrics(output, run, at_the_best_epoch(on_validation, on_test))
    resume.path.unlink(missing_ok=True)
