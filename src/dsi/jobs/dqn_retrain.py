"""DQN from scratch, with a constant or an adaptive lookahead."""

from pathlib import Path

from dsi.agents.dqn.adaptive import AdaptiveDQN
from dsi.agents.dqn.games import GAMES
from dsi.agents.dqn.settings import DqnSettings, GameName
from dsi.agents.dqn.trainer import Training
from dsi.detectors.api import load_model
from dsi.episodes.curve import write_curve
from dsi.evaluation.learning import measure_learning, measure_lookahead
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.runtime.files import file_digest


def main(
    run: RunName,
    game: GameName,
    settings: DqnSettings,
    steps: int,
    curve: Path,
    metrics: Path,
    n: int = 1,
    model: Path | None = None,
    code: str = "",
) -> None:
    """Look `n` steps ahead or, given a `model`, to the state that it scores highest."""
    training = Training(GAMES[game], settings, load_model(model) if model else n, run.seed)
    lookahead = file_digest(model) if model else n
    resume = curve.with_name(f"{curve.name}.resume")
    result = training.train(steps, resume, f"{game} {lookahead} {code}")
    measured = measure_learning(result.scores)
    if isinstance(training.algorithm, AdaptiveDQN):
        measured |= measure_lookahead(training.algorithm.chosen.tolist())
    write_curve(curve, result.games())
    write_metrics(metrics, run, measured)
    resume.unlink(missing_ok=True)
