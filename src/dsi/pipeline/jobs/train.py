"""The jobs that train policies. An interrupted one goes on from a file beside its curve."""

from pathlib import Path

from pydantic import PositiveInt

from dsi.episodes.curve import write_curve
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.agents.a3c.settings import A3cSettings
from dsi.pipeline.agents.dqn.settings import TRUTH, DqnSettings
from dsi.pipeline.evaluation.learning import measure_learning, measure_lookahead, measure_success
from dsi.pipeline.evaluation.metrics import RunName, write_metrics
from dsi.pipeline.statistics import Estimate
from dsi.pipeline.tasks.registry import AnyTask
from dsi.runtime.files import file_digest


def a3c(
    settings: A3cSettings,
    seed: int,
    steps: list[int],
    policies: list[Path],
    curve: Path,
    code: str = "",
    threads: PositiveInt | None = None,
) -> None:
    """Write a Pong policy for each step count, and the score of every training game."""
    from dsi.pipeline.agents.a3c.policy_file import POLICY_FORMAT
    from dsi.pipeline.agents.a3c.trainer import train
    from dsi.pipeline.tasks.pong.game import Pong

    files, resume = dict(zip(steps, policies, strict=True)), Path(f"{curve}.resume")
    run = train(Pong, settings, steps, seed, resume, code, threads)
    facts = {"settings": settings.model_dump(), "seed": seed, "hardware": run.hardware}
    for count, path in files.items():
        POLICY_FORMAT.write(path, run.snapshots[count], facts | {"steps": count})
    write_curve(curve, run.games)
    resume.unlink(missing_ok=True)


def dqn(
    run: RunName,
    task: AnyTask,
    settings: DqnSettings,
    steps: int,
    curve: Path,
    metrics: Path,
    n: int = 1,
    model: Path | None = None,
    recordings: Path | None = None,
    policies: tuple[Path, ...] = (),
    code: str = "",
) -> None:
    """Look `n` steps ahead or, given a `model`, to the state that it scores highest.

    With the `recordings` that it was fitted on, the model shapes the rewards instead. `policies`
    get the network at each evaluation.
    """
    from dsi.detectors.api import load_model
    from dsi.pipeline.agents.dqn.adaptive import AdaptiveDQN
    from dsi.pipeline.agents.dqn.network import Q_NETWORK_FORMAT
    from dsi.pipeline.agents.dqn.potentials import potential_of, shaped
    from dsi.pipeline.agents.dqn.trainer import Training

    game, resume, measured = task.game(), Path(f"{curve}.resume"), {}
    detector = load_model(model) if model else None
    if detector and recordings:
        with EpisodeStore(recordings) as store:
            game = shaped(game, potential_of(detector, store, run.variant), settings.discount)
            measured["recorded_steps"] = Estimate(float((store.lengths - 1).sum()) / 1000)
        detector = None
    lookahead = TRUTH if run.method == TRUTH else detector or n
    training = Training(game, settings, lookahead, run.seed)
    result = training.train(steps, resume, f"{task} {model and file_digest(model)} {n} {code}")
    for count, path in zip(settings.evaluation_steps(steps), policies, strict=bool(policies)):
        description = {"game": game.name, "settings": settings.model_dump(), "steps": count}
        Q_NETWORK_FORMAT.write(path, result.snapshots[count], description)
    measured |= measure_learning(result.scores) | measure_success(result.scores)
    if isinstance(training.algorithm, AdaptiveDQN):
        measured |= measure_lookahead(training.algorithm.chosen.tolist())
    write_curve(curve, result.games())
    write_metrics(metrics, run, measured)
    resume.unlink(missing_ok=True)
