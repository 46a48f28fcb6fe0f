"""Table 4's trainings, in one."""

from pathlib import Path
from typing import Any

from dsi.detectors.api import detector_class
from dsi.detectors.base import Resume
from dsi.detectors.paper.masking import MaskingDetector
from dsi.detectors.paper.sweep import fit_sweep
from dsi.episodes.store import EpisodeStore


def main(
    episodes: Path,
    method: str,
    variants: dict[str, Any],
    seed: int,
    outputs: list[Path],
    code: str = "",
) -> None:
    """Fit a model for each variant's settings, going on from an interrupted attempt."""
    kind = detector_class(method)
    assert issubclass(kind, MaskingDetector)
    settings: list[Any] = [kind.settings_type.parse(each, name) for name, each in variants.items()]
    resume = Resume(outputs[0].with_name("sweep.resume"), code)
    with EpisodeStore(episodes) as store:
        detectors = fit_sweep(kind, store, settings, seed, resume)
    for detector, output in zip(detectors, outputs, strict=True):
        detector.save(output)
    resume.path.unlink(missing_ok=True)
