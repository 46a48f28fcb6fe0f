"""The baseline that knows where GridWorld's labels tend to lie."""

from pathlib import Path

from dsi.episodes.scores import StepScores, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.f1 import events
from dsi.evaluation.priors import position_prior


def main(task: str, validation: Path, episodes: Path, output: Path) -> None:
    """Fit the prior to the validation episodes' ground truth, and score `episodes` with it."""
    with EpisodeStore(validation) as known:
        truth = [(outcome, known.truth(index)) for index, outcome in enumerate(known.outcomes)]
    if task == "gridworld-m":
        prior = position_prior([each["detour"] for outcome, each in truth if outcome == "B"])
    else:
        prior = position_prior([events(each) for outcome, each in truth if outcome == "success"])
    with EpisodeStore(episodes) as store:
        scores = (StepScores(prior(length)) for length in store.lengths)
        write_scores(output, zip(store.names, scores, strict=True))
