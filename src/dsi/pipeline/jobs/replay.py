"""The jobs that need a task's simulator or its policy."""

import json
import logging
from pathlib import Path

import numpy as np

from dsi.episodes.scores import StepScores, read_scores, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation.attack import measure_attack, measure_place
from dsi.pipeline.evaluation.criticality import undone_by_bursts
from dsi.pipeline.evaluation.metrics import RunName, measure_spread, write_metrics
from dsi.pipeline.evaluation.stored_attack import played, stored_attacker
from dsi.pipeline.evaluation.window import best_window
from dsi.pipeline.statistics import over_episodes
from dsi.pipeline.tasks.pong import PongRallies
from dsi.pipeline.tasks.registry import AnyTask
from dsi.runtime.files import write_text
from dsi.runtime.progress import progress
from dsi.runtime.seeds import episode_seed

log = logging.getLogger(__name__)


def attack(
    runs: list[RunName],
    task: AnyTask,
    episodes: Path,
    scores: list[Path],
    count: int | None,
    budgets: list[list[int]],
    offset: int,
    metrics: list[Path],
    replays: list[Path],
) -> None:
    """Attack the first `count` episodes with each run's scores, at each run's budgets.

    `replays` get how each episode ended.
    """
    with EpisodeStore(episodes) as store:
        attacker, targets = stored_attacker(task, store, offset), played(task, store, count)
        every = [read_scores(file, store)[:count] for file in scores]
    attacks = list(zip(runs, every, budgets, metrics, replays, strict=True))
    for run, scored, own_budgets, output, endings in progress(attacks, "attacks"):
        won = {each: attacker.wins(targets, scored, each) for each in own_budgets}
        measured = {"spread": measure_spread(scored)}
        for budget, after in won.items():
            measured |= measure_attack(targets, after, budget)
            measured |= measure_place(targets, scored, budget, offset)
        write_text(endings, json.dumps({budget: after.tolist() for budget, after in won.items()}))
        write_metrics(output, run, measured)


def window(
    task: AnyTask, validation: Path, episodes: Path, budgets: tuple[int], offset: int, output: Path
) -> None:
    """Choose a window by attacking the validation episodes, and score `episodes` with it."""
    with EpisodeStore(validation) as store:
        best = best_window(stored_attacker(task, store, offset), played(task, store), *budgets)
    log.info("the best window is centred on frame %d (negative: from the end)", best.centre)
    with EpisodeStore(episodes) as store:
        scores = (StepScores(best.scores(length)) for length in store.lengths)
        write_scores(output, zip(store.names, scores, strict=True))


def criticality(task: AnyTask, episodes: Path, count: int, stride: int, output: Path) -> None:
    """Disturb the first `count` won episodes at one place after another."""
    with EpisodeStore(episodes) as store:
        replay = stored_attacker(task, store, offset=0).replay
        wins = [(index, each) for index, each in enumerate(played(task, store)) if each.won][:count]
    trials = {i: undone_by_bursts(replay, each, stride) for i, each in progress(wins, "episodes")}
    write_text(output, json.dumps(trials))


def insides(task: PongRallies, opinion: str, episodes: Path, output: Path) -> None:
    """Score a frame by the policy's value, or by the probability of its likeliest action."""
    player, column = task.player(), ["policy-value", "policy-confidence"].index(opinion)
    with EpisodeStore(episodes) as store:
        videos = map(store.observations, progress(range(len(store)), "scoring"))
        scores = (StepScores(player.opinions(frames)[column]) for frames in videos)
        write_scores(output, zip(store.names, scores, strict=True))


def play(run: RunName, task: PongRallies, games: int, rallies: int, output: Path) -> None:
    """Measure the score of whole games, and how the first rallies end."""
    player = task.player()
    seeds = [episode_seed(run.seed, "test", index) for index in range(max(games, rallies))]
    scores = list(progress(player.game_scores(seeds[:games]), "games", games))
    ends = np.array([each.outcome for each in player.episodes((s, ()) for s in seeds[:rallies])])
    shares = {name: over_episodes(100.0 * (ends == name)) for name in ("win", "loss", "timeout")}
    write_metrics(output, run, {"game_score": over_episodes(np.array(scores)), **shares})
