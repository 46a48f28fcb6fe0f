"""The best fixed window for an attack."""

import logging
from pathlib import Path

from dsi.episodes.scores import StepScores, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.stored_attack import played, stored_attacker
from dsi.evaluation.window import best_window

log = logging.getLogger(__name__)


def main(
    agent: str,
    policy: Path,
    validation: Path,
    episodes: Path,
    budget: int,
    offset: int,
    output: Path,
) -> None:
    """Choose the window by attacking the validation episodes, and score `episodes` with it."""
    with EpisodeStore(validation) as store:
        window = best_window(stored_attacker(agent, policy, store, offset), played(store), budget)
    log.info("the best window is centred on frame %d (negative: from the end)", window.centre)
    with EpisodeStore(episodes) as store:
        scores = (StepScores(window.scores(length)) for length in store.lengths)
        write_scores(output, zip(store.names, scores, strict=True))
