"""The baselines that look inside the policy."""

from pathlib import Path
from typing import Literal

from dsi.agents.pong import PongPlayer
from dsi.episodes.scores import StepScores, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.runtime.progress import progress


def main(
    method: Literal["policy-value", "policy-confidence"], policy: Path, episodes: Path, output: Path
) -> None:
    """Score a frame by the policy's value, or by the probability of its likeliest action."""
    with EpisodeStore(episodes) as store:
        player = PongPlayer(policy, store.provenance["actions"])

        def score(index: int) -> StepScores:
            value, confidence = player.opinions(store.observations(index))
            return StepScores(value if method == "policy-value" else confidence)

        scores = map(score, progress(range(len(store)), "scoring"))
        write_scores(output, zip(store.names, scores, strict=True))
