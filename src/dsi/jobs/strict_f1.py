"""The strict F1 on GridWorld-S."""

from pathlib import Path

from dsi.evaluation.f1 import best_strict_threshold, events, strict_f1
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.evaluation.truth import scores_and_truth


def main(
    run: RunName,
    scores: Path,
    episodes: Path,
    validation_scores: Path,
    validation_episodes: Path,
    output: Path,
) -> None:
    """Measure it on the successful episodes, at the threshold that is best on validation."""
    scored, truth = scores_and_truth(validation_scores, validation_episodes, "success")
    threshold = best_strict_threshold(scored, [events(each) for each in truth])
    scored, truth = scores_and_truth(scores, episodes, "success")
    estimate = strict_f1(scored, [events(each) for each in truth], threshold)
    write_metrics(output, run, {"strict_f1": estimate})
