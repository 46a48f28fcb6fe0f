"""The agreement of scores with the simulator's own criticality."""

from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.criticality import rank_correlation
from dsi.evaluation.metrics import RunName, measure_spread, write_metrics


def main(
    run: RunName, scores: Path, episodes: Path, criticality: Path, offset: int, output: Path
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
