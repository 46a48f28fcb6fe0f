"""A folder of numbered images for each episode."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from dsi.episodes.streams import UNNAMED
from dsi.importing.readers.steps import decoded
from dsi.importing.recording import Moment, Part, Recording, by_key, reading

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".jp2")

_NUMBERED = re.compile(r"(.*?)(\d{1,19}(?:\.\d+)?)(\D*)")


def still_recordings(images: Iterable[Path]) -> list[Recording]:
    """Images of a folder whose names differ only in their last number are one episode."""
    series: dict[Path, dict[str, list[tuple[float, Path]]]] = defaultdict(lambda: defaultdict(list))
    for image in images:
        if found := _NUMBERED.fullmatch(image.stem):
            label = "_".join(filter(None, (found[part].strip("_-. ") for part in (1, 3))))
            number = float(found[2]) if "." in found[2] else int(found[2])
            series[image.parent][label].append((number, image))
    recordings = []
    for folder, by_label in series.items():
        several = {label: frames for label, frames in by_label.items() if len(frames) > 1}
        for label, frames in several.items():
            # A folder with several series holds several cameras, or several episodes.
            name, home = (label, folder) if len(several) > 1 else (folder.absolute().name, None)
            recordings.append(_recording(name or "frames", folder, home, sorted(frames)))
    return recordings


def _recording(
    name: str, folder: Path, home: Path | None, frames: Sequence[tuple[float, Path]]
) -> Recording:
    def picture(image: Path) -> Moment:
        with reading(image.name):
            return Moment(decoded(image))

    problem = warning = None
    gaps = [(b - a, first, second) for (a, first), (b, second) in pairwise(frames)]
    usual = sorted(gaps)[len(gaps) // 2][0]
    if (least := min(gaps))[0] == 0:
        problem = f"{folder}: {least[1].name} and {least[2].name} are the same frame; remove one"
    elif usual == 1 and max(gaps)[0] > 1:
        warning = "numbers are missing among its frames"
    return Recording(
        *(name, folder.absolute() if not folder.name else folder, len(frames)),
        parts={UNNAMED: Part(is_camera=True)},
        read=by_key(lambda key: (picture(image) for _, image in frames)),
        keys=(UNNAMED,),
        home=home,
        warning=warning,
        problem=problem,
    )
