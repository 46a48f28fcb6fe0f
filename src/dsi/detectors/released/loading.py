"""Reads the descriptions of model formats 1 and 2 as today's."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dsi.detectors.base import Detector
from dsi.detectors.registry import VARIANTS
from dsi.detectors.released.dsi_stable import DsiStable
from dsi.detectors.released.padded_dsi import PaddedDsi
from dsi.detectors.released.recurrent import RecurrentForecast
from dsi.detectors.released.stepwise import Departure, StepwiseForecast
from dsi.episodes.outcomes import success_among, valence
from dsi.episodes.streams import UNNAMED

log = logging.getLogger(__name__)


def released_class(description: Mapping[str, Any]) -> type[Detector[Any]] | None:
    """The class of a design that is no longer trained."""
    if description["method"] == DsiStable.method:
        return DsiStable
    settings = description["settings"]
    if description["method"] == PaddedDsi.method and "reads_padding" in settings:
        return PaddedDsi
    if description["method"] != "forecast" or "progress_weight" not in settings:
        return None
    if len(description["data"].get("classes", ())) == 1:
        return Departure
    return StepwiseForecast if settings.get("design") == "stepwise" else RecurrentForecast


def upgraded(header: dict[str, Any], path: Path) -> dict[str, Any]:
    """Format 3 names the success, the signals and a method's variant."""
    if header["version"] > 2:
        return header
    classes, alarm = header["data"].get("classes", ()), header.get("alarm")
    success = success_among(classes)
    if success is None and alarm:
        # An alarm was once also set where all classes but one were failures by name.
        others = [each for each in classes if valence(each) >= 0]
        success = others[0] if len(others) == 1 else None
    if success is None and alarm:
        log.warning(
            "warning: %s: its alarm is off, since it guessed which outcome is the success;"
            " explain again with --success",
            path,
        )
    header["alarm"] = None if success is None else alarm and alarm | {"success": success}
    _describe(header, success, header["provenance"].get("signals"))
    return header


def _describe(description: dict[str, Any], success: object, signals: list[str] | None) -> None:
    data = description["data"]
    data["success"] = success
    if signals and [len(signals)] == data["observation_shape"]:
        data["signal_names"] = {UNNAMED: signals}
    if description["method"] == PaddedDsi.method:
        description["settings"]["reads_padding"] = True
    if description["method"] in VARIANTS:
        description["settings"]["variant"] = VARIANTS[description["method"]][1]
    if description["settings"].get("discount"):
        # A value for shaping is trained as it was, but has fewer settings.
        kept = ("epochs", "width", "shrink", "max_length", "discount", "smoothing", "lead")
        description["settings"] = {key: description["settings"][key] for key in kept}
    for member in description.get("members", ()):
        _describe(member, success, signals)
