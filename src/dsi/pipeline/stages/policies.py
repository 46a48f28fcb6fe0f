"""Training and playing policies. An interrupted training goes on from a file beside its curve."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.pipeline.agents.settings import TRUTH, A3cSettings, DqnSettings
from dsi.pipeline.evaluation.metrics import (
    Metrics,
    RunName,
    measure_learning,
    measure_lookahead,
    measure_success,
    write_curve,
    write_metrics,
)
from dsi.pipeline.seeds import episode_seed
from dsi.pipeline.statistics import Estimate, over_episodes, percent
from dsi.pipeline.tasks.base import AnyTask
from dsi.pipeline.tasks.pong import PongRallies
from dsi.runtime.files import atomic_output, file_digest, locked_output
from dsi.runtime.progress import progress

if TYPE_CHECKING:
    from dsi.pipeline.agents.dqn import Training


def train_a3c(
    settings: A3cSettings,
    seed: int,
    steps: list[int],
    checkpoints: Path,
    curve: Path,
    threads: int | None = None,
    code: str = "",
) -> None:
    """Write a Pong policy for each count of `steps`, and the score of every training game."""
    from dsi.pipeline.agents.a3c import train
    from dsi.pipeline.agents.a3c_network import POLICY_FORMAT
    from dsi.pipeline.tasks.pong.game import Pong

    with _resumable(curve) as resume:
        run = train(Pong, settings, steps, seed, resume, code, threads)
        facts = {"settings": settings.model_dump(), "seed": seed, "hardware": run.hardware}
        for count in steps:
            path = checkpoints / f"{count}.safetensors"
            POLICY_FORMAT.write(path, run.snapshots[count], facts | {"steps": count})
        write_curve(curve, run.games)


def train_dqn(
    run: RunName,
    task: AnyTask,
    settings: DqnSettings,
    steps: int,
    lookahead: int | str,
    curve: Path,
    metrics: Path,
    checkpoints: Path | None = None,
    code: str = "",
) -> None:
    """Look a constant number of steps ahead or, with `truth`, to those that truly matter.

    The folder `checkpoints` gets the network at each evaluation.
    """
    from dsi.pipeline.agents.dqn import Training
    from dsi.pipeline.agents.dqn_network import Q_NETWORK_FORMAT

    chosen = TRUTH if lookahead == TRUTH else int(lookahead)
    training = Training(task.game(), settings, chosen, run.seed)
    with _resumable(curve) as resume:
        result = training.train(steps, resume, f"{task} {chosen} {code}")
        if checkpoints:
            facts = {"game": training.game.name, "settings": settings.model_dump()}
            for count, weights in result.snapshots.items():
                path = checkpoints / f"{count}.safetensors"
                Q_NETWORK_FORMAT.write(path, weights, facts | {"steps": count})
        _write_learning(training, run, curve, metrics, {})


def retrain_dqn(
    run: RunName,
    task: AnyTask,
    settings: DqnSettings,
    steps: int,
    model: Path,
    curve: Path,
    metrics: Path,
    code: str = "",
) -> None:
    """Look ahead to the state that the `model` scores highest."""
    from dsi.detectors.api import load_model
    from dsi.pipeline.agents.dqn import Training

    training = Training(task.game(), settings, load_model(model), run.seed)
    with _resumable(curve) as resume:
        training.train(steps, resume, f"{task} {file_digest(model)} {code}")
        _write_learning(training, run, curve, metrics, {})


def retrain_shaped(
    run: RunName,
    task: AnyTask,
    settings: DqnSettings,
    steps: int,
    lookahead: int,
    model: Path,
    recordings: Path,
    curve: Path,
    metrics: Path,
    code: str = "",
) -> None:
    """Shape the rewards with the values of a `model` that was fitted on `recordings`."""
    from dsi.detectors.api import load_model
    from dsi.pipeline.agents.dqn import Training
    from dsi.pipeline.agents.potentials import potential_of, shaped

    with EpisodeStore(recordings) as store:
        potential = potential_of(load_model(model), store, run.variant)
        cost = {"recorded_steps": Estimate(float((store.lengths - 1).sum()) / 1000)}
    game = shaped(task.game(), potential, settings.discount)
    training = Training(game, settings, lookahead, run.seed)
    with _resumable(curve) as resume:
        training.train(steps, resume, f"{task} {file_digest(model)} {lookahead} {code}")
        _write_learning(training, run, curve, metrics, cost)


@contextmanager
def _resumable(curve: Path) -> Iterator[Path]:
    """Locked from the start, since two runs would also share what they resume from."""
    with locked_output(curve):
        yield (resume := Path(f"{curve}.resume"))
        resume.unlink(missing_ok=True)


def _write_learning(
    training: "Training", run: RunName, curve: Path, metrics: Path, more: Metrics
) -> None:
    scores, counts = training.run.scores, getattr(training.algorithm, "chosen", None)
    measured = more | measure_learning(scores) | measure_success(scores)
    if counts is not None:
        measured |= measure_lookahead(counts.tolist())
    write_curve(curve, training.run.games())
    write_metrics(metrics, run, measured)


def take_policy(checkpoints: Path, policy: Path) -> None:
    """Copy the checkpoint that has the name of `policy`."""
    with atomic_output(policy) as scratch:
        shutil.copyfile(checkpoints / policy.name, scratch)


def play_pong(run: RunName, task: PongRallies, games: int, rallies: int, output: Path) -> None:
    """Measure the score of whole games, and how the first rallies end."""
    player = task.player()
    seeds = [episode_seed(run.seed, "test", index) for index in range(max(games, rallies))]
    scores = list(progress(player.game_scores(seeds[:games]), "games", games))
    ends = np.array([each.outcome for each in player.episodes((s, ()) for s in seeds[:rallies])])
    shares = {name: percent(ends == name) for name in ("win", "loss", "timeout")}
    write_metrics(output, run, {"game_score": over_episodes(np.array(scores)), **shares})
