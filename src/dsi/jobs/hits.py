"""The measure of the planted problems and of GridWorld-matched."""

from pathlib import Path

from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.causes import hit_rate
from dsi.evaluation.metrics import RunName, measure_spread, write_metrics
from dsi.evaluation.truth import known_causes


def main(run: RunName, scores: Path, episodes: Path, tolerance: int, output: Path) -> None:
    """How often the top step lies at a cause, in the episodes that have one."""
    with EpisodeStore(episodes) as store:
        every, causes = read_scores(scores, store), known_causes(store)
    hits = hit_rate([every[index] for index in causes], list(causes.values()), tolerance)
    write_metrics(output, run, {"hits": hits, "spread": measure_spread(every)})
