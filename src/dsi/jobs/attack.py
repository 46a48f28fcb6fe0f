"""An attack on a policy."""

import json
from pathlib import Path

from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.attack import measure_attack
from dsi.evaluation.metrics import RunName, measure_spread, write_metrics
from dsi.evaluation.stored_attack import played, stored_attacker
from dsi.runtime.files import write_text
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
    replays: Path,
) -> None:
    """Attack the first `count` episodes at each budget. `replays` says which were still won."""
    with EpisodeStore(episodes) as store:
        attacker = stored_attacker(agent, policy, store, offset)
        targets, scored = played(store, count), read_scores(scores, store)[:count]
    metrics = {"spread": measure_spread(scored)}
    won = {each: attacker.wins(targets, scored, each) for each in progress(budgets, "budgets")}
    for budget, after in won.items():
        metrics |= measure_attack(targets, after, budget)
    write_text(replays, json.dumps({budget: after.tolist() for budget, after in won.items()}))
    write_metrics(output, run, metrics)
