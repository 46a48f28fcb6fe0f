"""How well a Pong policy plays."""

from pathlib import Path

import numpy as np

from dsi.agents.pong import PongPlayer
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.runtime.progress import progress
from dsi.statistics import over_episodes
from dsi.tasks.pong_rules import Actions
from dsi.tasks.seeds import episode_seed


def main(
    run: RunName, policy: Path, actions: Actions, games: int, rallies: int, output: Path
) -> None:
    """Measure the score of whole games, and how the first rallies end."""
    player = PongPlayer(policy, actions)
    seeds = [episode_seed(run.seed, "test", index) for index in range(max(games, rallies))]
    scores = list(progress(player.game_scores(seeds[:games]), "games", games))
    outcomes = np.array(
        [each.outcome for each in player.episodes((s, ()) for s in seeds[:rallies])]
    )
    shares = {
        name: over_episodes(100.0 * (outcomes == name)) for name in ("win", "loss", "timeout")
    }
    write_metrics(output, run, {"game_score": over_episodes(np.array(scores)), **shares})
