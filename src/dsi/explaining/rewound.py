"""The folder of `dsi rewind`, as `dsi export` reads it."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.explaining.folder import require_sources
from dsi.runtime.files import require_version, sampled_digest
from dsi.runtime.paths import opened_path

FAILURES, CURVES, SUMMARY = "rewind.csv", "curves.csv", "rewind.json"
VERSION = 1


def read_rewound(
    folder: Path, given: Sequence[Path]
) -> tuple[list[Path], dict[str, dict[str, Array]]]:
    """The recordings, unless they are `given`; and the steps, as `read_steps` gives them.

    A step's score is the size of its episode's fall.
    """
    try:
        summary = json.loads((path := folder / SUMMARY).read_bytes())
        require_version(path, summary["version"], VERSION)
        digests = {opened_path(each, folder): known for each, known in summary["sources"].items()}
        steps = {
            each["episode"]: {
                "frame": np.arange(each["steps"]),
                "score": np.full(each["steps"], each["before"]["value"] - each["after"]["value"]),
            }
            for each in summary["failures"]
        }
    except (ValueError, TypeError, KeyError, AttributeError):
        raise DsiError(f"{folder / SUMMARY}: is damaged; rewind again") from None
    sources = list(given) or require_sources(folder, list(digests), "--source")
    for source in sources:
        if source.is_file() and sampled_digest(source) not in digests.values():
            raise DsiError(f"{source}: has changed since it was rewound; rewind it again")
    return sources, steps
