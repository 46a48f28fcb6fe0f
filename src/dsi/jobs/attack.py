"""An attack on a policy."""

from pathlib import Path

from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.metrics import RunName, measure_spread, write_metrics
from dsi.evaluation.stored_attack import played, stored_attacker
from dsi.runtime.progress import progress


def main(
    run: RunName,
    agent: str,
    policy: Path,
    episodes: Path,
    scores: Path,
    count: int,
    budgets: list[int],
    offset: int,
    output: Path,
) -> None:
    """Attack the first `count` episodes at each budget."""
    with EpisodeStore(episodes) as store:
        attacker = stored_attacker(agent, policy, store, offset)
        targets, scored = played(store, count), read_scores(scores, store)[:count]
    metrics = {"spread": measure_spread(scored)}
    for budget in progress(budgets, "budgets"):
        metrics |= attacker.measure(targets, scored, budget)
    write_metrics(output, run, metrics)
