"""The paper's F1 on GridWorld-S."""

from pathlib import Path

from dsi.evaluation.f1 import published_f1, published_labels
from dsi.evaluation.metrics import RunName, measure_spread, write_metrics
from dsi.evaluation.truth import scores_and_truth


def main(run: RunName, scores: Path, episodes: Path, output: Path) -> None:
    """Measure it on the successful episodes, at tolerances 1, 2 and 3."""
    scored, truth = scores_and_truth(scores, episodes, "success")
    labels = [published_labels(each) for each in truth]
    metrics = {f"published_f1_{steps}": published_f1(scored, labels, steps) for steps in (1, 2, 3)}
    write_metrics(output, run, {**metrics, "spread": measure_spread(scored)})
