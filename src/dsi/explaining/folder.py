"""The folder of `dsi explain`, as later commands read it. They need no torch, so nor does this."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.runtime.files import Kind, require_file, require_version
from dsi.runtime.paths import opened_path

MODEL, SCORES, MOMENTS = "model.safetensors", "scores.csv", "moments.csv"
CHECKS, REPORT, VERIFIED = "checks.json", "report.html", "verify.json"
CHECKS_VERSION = 2

_PAGE = r'<!doctype html>.*?<title>[^<]*: ({})</title>\s*<link rel="icon" href="data:,">'
REPORT_FILE = Kind.starting("report", _PAGE.format("supported|doubtful|no-evidence"))
LABELLING_FILE = Kind.starting("labelling page", _PAGE.format("labelling"))
MOMENTS_FILE = Kind.starting("table of moments", r"episode,step,frame,time,size,effect\r?\n")
CHECKS_FILE = Kind.starting("file of checks", r'\{\s*"format": "dsi-checks"')
VERIFIED_FILE = Kind.starting("verification", r'\{\s*"format": "dsi-verify"')


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise DsiError(f"{folder}: no such folder; give the output of dsi explain")


def read_checks(folder: Path) -> dict[str, Any]:
    """Its `sources` come as paths that lead to them from here."""
    require_file(path := folder / CHECKS)
    try:
        checks = dict(json.loads(path.read_bytes()))
        require_version(path, checks.get("version", 1), CHECKS_VERSION)
        return checks | {"sources": [opened_path(x, folder) for x in checks.get("sources", ())]}
    except (ValueError, TypeError):
        raise DsiError(f"{path}: is damaged; explain again") from None


def require_sources(folder: Path, sources: list[Path], option: str) -> list[Path]:
    """Those of `read_checks`, if they are still there. `option` names them anew."""
    if not sources:
        raise DsiError(f"{folder / CHECKS}: names no recordings; give them as {option}")
    for source in sources:
        if not source.exists():
            raise DsiError(f"{source}: is no longer there; give its new place as {option}")
    return sources


def read_steps(folder: Path) -> dict[str, dict[str, Array]]:
    """By episode name, each step's `score` and `frame`, and its `time` if that is known."""
    episodes: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with episode_rows(folder / SCORES, "episode,step,score in step order") as rows:
        for name, row in rows:
            own, step, score = episodes[name], int(row["step"]), float(row["score"])
            if step != len(own["score"]) or not math.isfinite(score):
                raise ValueError
            own["score"].append(score)
            own["frame"].append(int(row.get("frame") or step))
            if row.get("time"):
                own["time"].append(float(row["time"]))
    if not episodes:
        raise DsiError(f"{folder / SCORES}: has no scores")
    return {name: {k: np.array(v) for k, v in own.items()} for name, own in episodes.items()}


@contextmanager
def episode_rows(path: Path, expected: str) -> Iterator[Iterator[tuple[str, dict[str, str]]]]:
    """Each with its episode's name, less the apostrophe that guards it in a spreadsheet."""
    require_file(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            yield ((row["episode"].removeprefix("'"), row) for row in csv.DictReader(file))
        except (KeyError, TypeError, ValueError, AttributeError, csv.Error):
            raise DsiError(f"{path}: expected UTF-8 rows of {expected}") from None
