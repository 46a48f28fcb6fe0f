"""The DQN run whose checkpoints play a dataset."""

from pathlib import Path

from dsi.agents.dqn.games import GAMES
from dsi.agents.dqn.network import Q_NETWORK_FORMAT
from dsi.agents.dqn.settings import DqnSettings, GameName
from dsi.agents.dqn.trainer import Training
from dsi.episodes.curve import write_curve
from dsi.errors import DsiError
from dsi.evaluation.learning import measure_learning
from dsi.evaluation.metrics import RunName, write_metrics

_LOOKAHEAD = 3  # as in Tianshou's Atari example
_SEED = 1000  # shares no draws with the retrainings


def main(
    game: GameName,
    settings: DqnSettings,
    steps: int,
    policies: list[Path],
    curve: Path,
    metrics: Path,
    code: str = "",
) -> None:
    """Write a policy at each evaluation. An interrupted run goes on from a file beside `curve`."""
    if len(policies) != len(counts := settings.evaluation_steps(steps)):
        raise DsiError(f"--policies needs {len(counts)} files, one for each evaluation")
    resume = curve.with_name(f"{curve.name}.resume")
    run = Training(GAMES[game], settings, _LOOKAHEAD, _SEED).train(steps, resume, f"{game} {code}")
    for count, path in zip(counts, policies, strict=True):
        description = {"game": game, "settings": settings.model_dump(), "steps": count}
        Q_NETWORK_FORMAT.write(path, run.snapshots[count], description)
    write_curve(curve, run.games())
    name = RunName(experiment="retraining", task=game, method="dqn", variant="source", seed=_SEED)
    write_metrics(metrics, name, measure_learning(run.scores))
    resume.unlink(missing_ok=True)
