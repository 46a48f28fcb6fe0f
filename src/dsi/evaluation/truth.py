"""Pairs a scores file with the ground truth of the episodes that a measure is about."""

from pathlib import Path

from dsi.episodes.record import Array
from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError


def scores_and_truth(
    scores: Path, episodes: Path, outcome: str
) -> tuple[list[Array], list[dict[str, Array]]]:
    """Both for the episodes that have `outcome`."""
    with EpisodeStore(episodes) as store:
        every = read_scores(scores, store)
        chosen = [index for index, each in enumerate(store.outcomes) if each == outcome]
        return [every[index] for index in chosen], [store.truth(index) for index in chosen]


def known_causes(store: EpisodeStore) -> dict[int, Array]:
    """By the index of each episode that has one."""
    causes = {index: store.truth(index)["cause"] for index in range(len(store))}
    if not (found := {index: cause for index, cause in causes.items() if cause.any()}):
        raise DsiError(f"{store.path}: no episode has a known cause; collect more episodes")
    return found
