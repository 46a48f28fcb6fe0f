"""`dsi label`: the page, for episodes that have no outcomes yet."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.footage import Imported
from dsi.explaining.page.writer import write_page
from dsi.importing.importer import write_import
from dsi.importing.names import folded, repeated
from dsi.importing.options import ImportOptions
from dsi.runtime.files import prepare_output

_USUAL_CLASSES = ("success", "failure")
_MOST_CLASSES = 9  # one for each digit


def write_labelling_page(
    sources: Sequence[Path],
    page: Path,
    outcomes: Path | None,
    classes: Sequence[str],
    options: Mapping[str, Any],
) -> None:
    """`outcomes` holds those known so far. Without `classes`, the keys give those, or the usual."""
    importing = ImportOptions.parse(options, "options")
    if classes and (repeated(map(folded, classes)) or not 2 <= len(classes) <= _MOST_CLASSES):
        raise DsiError(f"--classes: give 2 to {_MOST_CLASSES} different names, with commas between")
    if page.suffix.lower() not in (".html", ".htm"):
        raise DsiError(f"{page}: the page's name must end in .html")
    prepare_output(page, *sources)
    with tempfile.TemporaryDirectory() as folder:
        write_import(sources, Path(folder, "episodes.h5"), outcomes, importing, compress=False)
        with EpisodeStore(Path(folder, "episodes.h5")) as episodes:
            known = {each for each in episodes.outcomes if each is not None}
            if not classes and known <= set(_USUAL_CLASSES):
                classes = _USUAL_CLASSES
            if classes and (others := known - set(classes)):
                raise DsiError(
                    f"{outcomes or sources[0]}: has the outcome {min(others)!r}, which is not"
                    " among --classes"
                )
            write_page(page, Imported(sources, importing), episodes, None, classes)
