"""How much of the label leaks through an episode's length."""

from pathlib import Path

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.evaluation.priors import guess_from_length
from dsi.statistics import over_episodes


def main(run: RunName, train: Path, test: Path, output: Path) -> None:
    """Guess each test episode's outcome from training episodes of its length."""
    with EpisodeStore(train) as known, EpisodeStore(test) as asked:
        guesses = guess_from_length(known.lengths, known.outcomes, asked.lengths)
        right = np.array(guesses) == np.array(asked.outcomes)
    write_metrics(output, run, {"clean_accuracy": over_episodes(100 * right)})
