"""Several blind rules in one job, since starting torch takes longer than any of them."""

from pathlib import Path

from dsi.detectors.api import fit, score_to_file


def main(episodes: Path, methods: list[str], seed: int, outputs: list[Path]) -> None:
    """Write the scores of each method."""
    for method, output in zip(methods, outputs, strict=True):
        score_to_file(fit(episodes, method, seed=seed), episodes, output)
