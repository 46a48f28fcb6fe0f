"""The baseline that knows where a task's labels tend to lie."""

from pathlib import Path

from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.f1 import events
from dsi.evaluation.priors import position_prior
from dsi.evaluation.truth import known_causes


def main(task: str, validation: Path, episodes: Path, output: Path) -> None:
    """Fit the prior to the validation episodes' ground truth, and score `episodes` with it."""
    with EpisodeStore(validation) as known:
        prior = position_prior(_labels(task, known))
    with EpisodeStore(episodes) as store:
        scores = (StepScores(prior(length)) for length in store.lengths)
        write_scores(output, zip(store.names, scores, strict=True))


def _labels(task: str, known: EpisodeStore) -> list[Array]:
    truth = ((outcome, known.truth(index)) for index, outcome in enumerate(known.outcomes))
    if task == "gridworld-m":
        return [each["detour"] for outcome, each in truth if outcome == "B"]
    if task == "gridworld-s":
        return [events(each) for outcome, each in truth if outcome == "success"]
    return list(known_causes(known).values())
