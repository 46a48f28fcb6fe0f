"""From recordings to held-out scores, a verdict and a page."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dsi.detectors.data import distinct_outcomes
from dsi.episodes.scores import write_scores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.checks import CAVEAT, MEANINGS, run_checks, verdict_of
from dsi.explaining.evidence import gather_evidence
from dsi.explaining.explanation import Explanation
from dsi.explaining.folds import groups_of
from dsi.explaining.members import train_members
from dsi.explaining.options import ExplainOptions
from dsi.explaining.page.writer import write_page
from dsi.importing.importer import Location, Source, write_import
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes
from dsi.importing.outcomes.label import Label
from dsi.runtime.files import prepare_output, write_text

OUTPUTS = ("model.safetensors", "scores.csv", "checks.json", "report.html")

_CHECKS_VERSION = 1
_FEWEST_IN_A_FOLD = 2


def explain(
    source: Source,
    outcomes: Outcomes | None = None,
    *,
    output: Location | None = None,
    group: str | None = None,
    folds: int = 3,
    seeds: int = 2,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Explanation:
    """Score each episode with models that did not train on it, and check the scores.

    `output` is a folder for the files of `dsi explain`. `settings` are the default detector's,
    and `options` those of `import_episodes`.
    """
    chosen = {"group": group, "folds": folds, "seeds": seeds, "seed": seed}
    plan = ExplainOptions.parse({**chosen, "settings": settings or {}}, "")
    importing = ImportOptions.parse(options or {}, "options")
    inputs = [Path(each) for each in (source, outcomes) if isinstance(each, str | PathLike)]
    with _work_folder(output, inputs) as work:
        check = partial(_refuse_unlearnable, plan, f"{inputs[-1]}: " if inputs else "")
        # Uncompressed, since every model reads it many times.
        write_import(source, work / "episodes.h5", outcomes, importing, False, check)
        with EpisodeStore(work / "episodes.h5") as episodes:
            labels = map(Label, episodes.outcomes, episodes.tags)
            check(dict(zip(episodes.names, labels, strict=True)))  # broken ones may be gone
            explanation = _explain(episodes, plan, work)
            if output is not None:
                _write(explanation, episodes, plan, work)
                for name in OUTPUTS:
                    (work / name).replace(Path(output, name))
    return explanation


@contextmanager
def _work_folder(output: Location | None, inputs: Sequence[Path]) -> Iterator[Path]:
    """After a failure, only the models that a second try can use stay in it."""
    if output is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
        return
    is_new, work = not Path(output).exists(), Path(output, ".resume")
    for name in OUTPUTS:
        prepare_output(Path(output, name), *inputs)
    try:
        yield work
    except BaseException:
        with suppress(OSError):
            (work / "episodes.h5").unlink(missing_ok=True)
            if work.exists():
                work.rmdir()
            if is_new:
                work.parent.rmdir()
        raise
    shutil.rmtree(work)


def _refuse_unlearnable(plan: ExplainOptions, subject: str, labels: Mapping[str, Label]) -> None:
    known = {name: label for name, label in labels.items() if label.outcome is not None}
    if not known:
        raise DsiError(
            f"{subject}no episode has an outcome, so there is nothing to learn; give --outcomes,"
            " a CSV of episode,outcome"
        )
    distinct_outcomes(list(known), [label.outcome for label in known.values()], subject)
    if len(known) < _FEWEST_IN_A_FOLD * plan.folds:
        raise DsiError(
            f"{subject}{len(known)} episodes with an outcome are too few for {plan.folds} folds"
        )
    if plan.group:
        groups_of(list(known), [label.tags for label in known.values()], plan.group)


def _explain(episodes: EpisodeStore, plan: ExplainOptions, work: Path) -> Explanation:
    known = episodes.subset(np.flatnonzero([each is not None for each in episodes.outcomes]))
    groups = groups_of(known.names, known.tags, plan.group) if plan.group else None
    members = train_members(known, groups, plan, work)
    evidence = gather_evidence(known, members, plan.seed)
    checks = run_checks(evidence, known.lengths, members.folds[0])
    held_out = dict(zip(known.names, evidence.scores, strict=True))
    scores = {
        name: held_out.get(name) or members.ensemble.score(episodes.observations(index))
        for index, name in enumerate(episodes.names)
    }
    folds = dict(zip(known.names, members.folds.T.tolist(), strict=True))
    return Explanation(*verdict_of(checks), checks, scores, folds, members.ensemble)


def _write(
    explanation: Explanation, episodes: EpisodeStore, plan: ExplainOptions, folder: Path
) -> None:
    explanation.model.save(folder / "model.safetensors")
    write_scores(folder / "scores.csv", explanation.scores.items(), episodes.origin)
    checks = {
        "format": "dsi-checks",
        "version": _CHECKS_VERSION,
        "verdict": explanation.verdict,
        "meaning": f"{MEANINGS[explanation.verdict]} {CAVEAT}",
        "reasons": explanation.reasons,
        "checks": {name: asdict(check) for name, check in explanation.checks.items()},
        "warnings": episodes.provenance["warnings"],
        "import": episodes.provenance["import"],
        "options": plan.model_dump(),
        "folds": explanation.folds,
    }
    write_text(folder / "checks.json", json.dumps(checks, indent=1, ensure_ascii=False) + "\n")
    write_page(folder / "report.html", explanation, episodes)
