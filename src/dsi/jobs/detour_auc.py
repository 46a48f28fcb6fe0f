"""The policy comparison on GridWorld-M."""

from pathlib import Path

from dsi.evaluation.metrics import RunName, measure_spread, write_metrics
from dsi.evaluation.ranking import ranking_auc
from dsi.evaluation.truth import scores_and_truth


def main(run: RunName, scores: Path, episodes: Path, output: Path) -> None:
    """Measure how well the scores find the detour in policy B's episodes."""
    scored, truth = scores_and_truth(scores, episodes, "B")
    auc = ranking_auc(scored, [each["detour"] for each in truth])
    write_metrics(output, run, {"detour_auc": auc, "spread": measure_spread(scored)})
