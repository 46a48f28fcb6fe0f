"""Pairs a scores file with the ground truth of the episodes that a measure is about."""

from pathlib import Path

from dsi.episodes.record import Array
from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore


def scores_and_truth(
    scores: Path, episodes: Path, outcome: str
) -> tuple[list[Array], list[dict[str, Array]]]:
    """Both for the episodes that have `outcome`."""
    with EpisodeStore(episodes) as store:
        every = read_scores(scores, store)
        chosen = [index for index, each in enumerate(store.outcomes) if each == outcome]
        return [every[index] for index in chosen], [store.truth(index) for index in chosen]
