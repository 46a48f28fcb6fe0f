"""What `dsi explain` writes, and the page of `dsi label`."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dsi.detectors.base import MODEL_FORMAT
from dsi.episodes.scores import SCORES_FILE, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining import folder
from dsi.explaining.checks import CAVEAT, MEANINGS
from dsi.explaining.explanation import Explanation
from dsi.explaining.footage import Imported, footage_of
from dsi.explaining.moments import write_moments
from dsi.explaining.page.writer import write_page
from dsi.importing.importer import write_import
from dsi.importing.names import folded, repeated
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.sheet import copy_beside
from dsi.runtime.files import Kind, locked_output, prepare_output, write_text
from dsi.runtime.interrupts import interrupts_held
from dsi.runtime.paths import stored_path, stored_provenance

EPISODES = "episodes.h5"

OUTPUTS = {
    folder.MODEL: MODEL_FORMAT.file_kind,
    folder.SCORES: SCORES_FILE,
    folder.MOMENTS: folder.MOMENTS_FILE,
    folder.CHECKS: folder.CHECKS_FILE,
    folder.REPORT: folder.REPORT_FILE,
    folder.VERIFIED: folder.VERIFIED_FILE,
}

_USUAL_CLASSES = ("success", "failure")
_MOST_CLASSES = 9  # one for each digit


@contextmanager
def work_folder(
    output: Path | None, inputs: Sequence[Path], outputs: Mapping[str, Kind]
) -> Iterator[Path]:
    """After a failure, only the models that a second try can use stay in it."""
    if output is None:
        with tempfile.TemporaryDirectory() as temporary:
            yield Path(temporary)
        return
    is_new, work = not output.exists(), output / ".resume"
    with locked_output(output):
        for name, kind in outputs.items():
            prepare_output(output / name, *inputs, kind=kind)
        (work / EPISODES).unlink(missing_ok=True)  # a kill may have left it
        try:
            yield work
        except BaseException:
            with suppress(OSError):
                (work / EPISODES).unlink(missing_ok=True)
                copy_beside(work / EPISODES).unlink(missing_ok=True)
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
    output = work.parent
    with footage_of(source, episodes) as footage:
        write_page(work / folder.REPORT, source, footage, episodes, explanation)
        filmed = {name: footage.digests(name) for name in episodes.names} if footage else {}
    replayed = {name: episodes.replay_digest(n) for n, name in enumerate(episodes.names)}
    write_scores(work / folder.SCORES, explanation.scores.items(), episodes.origin)
    write_moments(work / folder.MOMENTS, explanation.moments)
    checks = {
        "format": "dsi-checks",
        "version": folder.CHECKS_VERSION,
        "verdict": explanation.verdict,
        "meaning": f"{MEANINGS[explanation.verdict]} {CAVEAT}",
        "reasons": explanation.reasons,
        "checks": {name: asdict(check) for name, check in explanation.checks.items()},
        "agreement": explanation.agreement and asdict(explanation.agreement),
        "hits": explanation.hits and asdict(explanation.hits),
        "alarm": None if explanation.alarm is None else asdict(explanation.alarm),
        "groups": [
            {key: getattr(group, key) for key in ("title", "outcome", "says", "episodes")}
            for group in explanation.groups
        ],
        "warnings": episodes.provenance["warnings"],
        "success": explanation.model.data.success,
        "import": stored_provenance(episodes.provenance, output)["import"],
        "sources": [stored_path(each, output) for each in source.paths],
        "source_options": source.options.model_dump(
            exclude={"encoder"}, exclude_defaults=True, mode="json"
        ),
        "digests": {
            "episodes": episodes.digest,
            "sources": source.digests,
            "cameras": {name: each for name, each in filmed.items() if each},
            "replays": {name: each for name, each in replayed.items() if each},
        },
        **facts,
        "folds": explanation.folds,
    }
    write_text(work / folder.CHECKS, json.dumps(checks, indent=1) + "\n")
    with interrupts_held():
        explanation.model.save(output / folder.MODEL)  # in place, since it may name a path
        (output / folder.VERIFIED).unlink(missing_ok=True)  # it tested the earlier marks
        for name in OUTPUTS.keys() - {folder.MODEL, folder.VERIFIED}:
            (work / name).replace(output / name)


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
    prepare_output(page, *sources, kind=folder.LABELLING_FILE)
    with tempfile.TemporaryDirectory() as temporary:
        write_import(sources, Path(temporary, EPISODES), outcomes, importing, compress=False)
        with EpisodeStore(Path(temporary, EPISODES)) as episodes:
            known = {each for each in episodes.outcomes if each is not None}
            if not classes and known <= set(_USUAL_CLASSES):
                classes = _USUAL_CLASSES
            if classes and (others := known - set(classes)):
                raise DsiError(
                    f"{outcomes or sources[0]}: has the outcome {min(others)!r}, which is not"
                    " among --classes"
                )
            with footage_of(source := Imported(sources, importing), episodes) as footage:
                write_page(page, source, footage, episodes, None, classes)
