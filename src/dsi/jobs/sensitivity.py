"""The last column of the paper's Table 4."""

from pathlib import Path

import numpy as np

from dsi.evaluation.metrics import RunName, read_metrics, write_metrics
from dsi.statistics import Estimate


def main(run: RunName, metrics: list[Path], output: Path) -> None:
    """Take the population standard deviation of the F1 over the values of one weight."""
    values = [read_metrics(path)["published_f1_2"].value for path in metrics]
    write_metrics(output, run, {"published_f1_std": Estimate(float(np.std(values)))})
