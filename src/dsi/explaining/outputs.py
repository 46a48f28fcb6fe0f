"""The folder that `dsi explain` writes."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dsi.episodes.scores import write_scores
from dsi.episodes.store import EpisodeStore
from dsi.explaining.checks import CAVEAT, MEANINGS
from dsi.explaining.explanation import Explanation
from dsi.explaining.footage import Imported
from dsi.explaining.moments import write_moments
from dsi.explaining.page.writer import write_page
from dsi.runtime.files import locked_output, prepare_output, write_text
from dsi.runtime.interrupts import interrupts_held

OUTPUTS = ("model.safetensors", "scores.csv", "moments.csv", "checks.json", "report.html")
EPISODES = "episodes.h5"

_CHECKS_VERSION = 1


@contextmanager
def work_folder(output: Path | None, inputs: Sequence[Path]) -> Iterator[Path]:
    """After a failure, only the models that a second try can use stay in it."""
    if output is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
        return
    is_new, work = not output.exists(), output / ".resume"
    with locked_output(output):
        for name in OUTPUTS:
            prepare_output(output / name, *inputs)
        try:
            yield work
        except BaseException:
            with suppress(OSError):
                (work / EPISODES).unlink(missing_ok=True)
                if work.exists():
                    work.rmdir()
                if is_new:
                    output.rmdir()
            raise
        shutil.rmtree(work)


def write_outputs(
    explanation: Explanation,
    episodes: EpisodeStore,
    source: Imported,
    facts: Mapping[str, Any],
    work: Path,
) -> None:
    """They are made in `work`, and move to its parent together. `facts` go into checks.json."""
    explanation.model.save(work / "model.safetensors")
    write_scores(work / "scores.csv", explanation.scores.items(), episodes.origin)
    write_moments(work / "moments.csv", explanation.moments)
    checks = {
        "format": "dsi-checks",
        "version": _CHECKS_VERSION,
        "verdict": explanation.verdict,
        "meaning": f"{MEANINGS[explanation.verdict]} {CAVEAT}",
        "reasons": explanation.reasons,
        "checks": {name: asdict(check) for name, check in explanation.checks.items()},
        "agreement": explanation.agreement and asdict(explanation.agreement),
        "hits": explanation.hits and asdict(explanation.hits),
        "alarm": explanation.alarm and asdict(explanation.alarm),
        "groups": [
            {key: getattr(group, key) for key in ("title", "outcome", "says", "episodes")}
            for group in explanation.groups
        ],
        "warnings": episodes.provenance["warnings"],
        "import": episodes.provenance["import"],
        "sources": [str(each.absolute()) for each in source.paths],
        "source_options": source.options.model_dump(exclude_defaults=True, mode="json"),
        **facts,
        "folds": explanation.folds,
    }
    write_text(work / "checks.json", json.dumps(checks, indent=1) + "\n")
    write_page(work / "report.html", source, episodes, explanation)
    with interrupts_held():
        (work.parent / "verify.json").unlink(missing_ok=True)  # it tested the earlier marks
        for name in OUTPUTS:
            (work / name).replace(work.parent / name)
