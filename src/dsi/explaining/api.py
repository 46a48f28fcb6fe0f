"""From recordings to held-out scores, a verdict and a page."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from dsi.detectors.api import detector_class, settings_of
from dsi.detectors.data import DataSummary, distinct_outcomes
from dsi.detectors.folds import FEWEST_IN_A_FOLD, assign_folds, usual_fold_count
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.methods.forecast import Forecast
from dsi.detectors.registry import DEFAULT_METHOD
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.alarms import calibrate_alarm
from dsi.explaining.baselines import count_hits
from dsi.explaining.checks import run_checks, verdict_of
from dsi.explaining.evidence import gather_evidence
from dsi.explaining.explanation import Explanation
from dsi.explaining.findings import with_findings
from dsi.explaining.footage import Imported
from dsi.explaining.members import train_members
from dsi.explaining.moments import moments_of, reach_of
from dsi.explaining.options import ExplainOptions
from dsi.explaining.outputs import EPISODES, OUTPUTS, work_folder, write_outputs
from dsi.explaining.splitting import bundles_of, copies_in_words, numbered_by, originals_of
from dsi.explaining.truth import read_truth
from dsi.importing.importer import Location, Source, write_import
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes
from dsi.importing.outcomes.label import Label
from dsi.runtime.files import require_file
from dsi.settings import Settings

log = logging.getLogger(__name__)

_FEWEST_FOLDS_BY_DEFAULT = 3


def explain(
    source: Source,
    outcomes: Outcomes | None = None,
    *,
    output: Location | None = None,
    group: str | None = None,
    folds: int | None = None,
    seeds: int = 2,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    method: str = DEFAULT_METHOD,
    truth: Location | None = None,
    teach: Location | None = None,
    tolerance: int | None = None,
    false_alarms: float = 0.05,
    success: str | None = None,
) -> Explanation:
    """Score each episode with models that did not train on it, and check the marks.

    Args:
        source: A path, or a list of paths, arrays or `Episode`s.
        outcomes: A file, a mapping by name, or one for each episode. By default the source's own.
        output: A folder for the files of `dsi explain`.
        group: A column whose episodes of one value stay in one fold.
        folds: By default 5.
        seeds: How many times the episodes are split and the models trained.
        seed: Decides every random draw.
        settings: Those of the `method`.
        options: Those of `import_episodes`.
        method: The detector whose marks are shown and checked.
        truth: A CSV of known moments, on which hits are counted.
        teach: Such a file, from which the detector learns what kind of step is meant.
        tolerance: The steps by which a hit may miss. By default 4% of the mean length.
        false_alarms: The share of successes in which the model's live alarm may sound.
        success: The outcome that is the success, where its name does not tell for certain.

    Returns:
        The verdict, each episode's scores and moments, and the groups of failures.

    Raises:
        DsiError: If the episodes cannot be read, are too few, or lack outcomes.

    Example:
        >>> runs = np.random.default_rng(0).normal(size=(40, 12, 3))
        >>> runs[::2, 5:, 0] += 8  # every second run goes wrong at step 5
        >>> outcomes = ["failure", "success"] * 20
        >>> moment = dsi.explain(list(runs), outcomes).moments["0"][0]
        >>> moment.step, moment.effect
        (5, 'hurt')
    """
    chosen = {"method": method, "group": group, "folds": folds, "seeds": seeds, "seed": seed}
    plan = ExplainOptions.parse(
        {**chosen, "false_alarms": false_alarms, "settings": dict(settings or {})}, ""
    )
    checked = settings_of(method, plan.settings)
    named = {} if success is None else {"success": success}
    importing = ImportOptions.parse({**(options or {}), **named}, "options")
    if tolerance is not None and tolerance < 0:
        raise DsiError(f"the tolerance must be 0 or more steps, not {tolerance}")
    if teach is not None and method != DEFAULT_METHOD:
        raise DsiError(f"only the method {DEFAULT_METHOD} can be taught, not {method}")
    for file in paths_among([truth, teach]):
        require_file(file)
    given: list[Any] = [source] if isinstance(source, str | PathLike) else list(source)
    sources, lists = paths_among(given), paths_among([outcomes])
    subject = f"{[*sources, *lists][-1]}: " if lists or len(sources) == 1 else ""
    check = partial(refuse_unlearnable, plan, subject, importing.success)
    inputs = [*sources, *lists, *paths_among([truth, teach])]
    with work_folder(None if output is None else Path(output), inputs, OUTPUTS) as work:
        imported = Imported.now(given, importing)
        # Uncompressed, since every model reads it many times.
        write_import(given, work / EPISODES, outcomes, importing, False, check)
        with EpisodeStore(work / EPISODES) as episodes:
            labels = map(Label, episodes.outcomes, episodes.tags)
            check(dict(zip(episodes.names, labels, strict=True)))  # broken ones may be gone
            taught = read_truth(Path(teach), episodes, importing.decimal) if teach else {}
            known = read_truth(Path(truth), episodes, importing.decimal) if truth else taught
            originals = originals_of(episodes)
            if warning := copies_in_words(episodes.names, originals):
                log.warning("warning: %s", warning)
                episodes.provenance["warnings"].append(warning)
            explanation = held_out_explanation(episodes, originals, plan, checked, taught, work)
            held_out = list(explanation.scores.values())
            explanation.model.alarm, alarm = calibrate_alarm(
                held_out,
                episodes.outcomes,
                explanation.model.data.success,
                known,
                plan.false_alarms,
                has_evidence=explanation.verdict != "no-evidence",
            )
            given_steps = {
                episodes.names[n]: sorted({*known.get(n, ()), *taught.get(n, ())})
                for n in known | taught
            }
            explanation = replace(explanation, alarm=alarm, known=given_steps)
            if known:
                scores = [each.score for each in held_out]
                reach = reach_of(episodes.lengths) if tolerance is None else tolerance
                explanation = replace(explanation, hits=count_hits(episodes, scores, known, reach))
            explanation = with_findings(explanation, episodes)
            if output is not None:
                count = 1 + max(max(each) for each in explanation.folds.values())
                used = {"folds": count, "settings": explanation.model.settings.model_dump()}
                facts = {"options": plan.model_dump() | used}
                write_outputs(explanation, episodes, imported, facts, work)
    return explanation


def paths_among(values: list[Any]) -> list[Path]:
    return [Path(each) for each in values if isinstance(each, str | PathLike)]


def refuse_unlearnable(
    plan: ExplainOptions, subject: str, success: str | None, labels: Mapping[str, Label]
) -> None:
    known = {name: label for name, label in labels.items() if label.outcome is not None}
    if not known:
        raise DsiError(
            f"{subject}no episode has an outcome, so there is nothing to learn; give --outcomes,"
            " a CSV of episode,outcome"
        )
    outcomes = [label.outcome for label in known.values()]
    suffice = detector_class(plan.method).successes_suffice
    distinct_outcomes(list(known), outcomes, subject, suffice, success)
    if len(known) < FEWEST_IN_A_FOLD * (folds := plan.folds or _FEWEST_FOLDS_BY_DEFAULT):
        raise DsiError(
            f"{subject}{len(known)} episodes with an outcome are too few for {folds} folds"
        )
    if plan.group:
        numbered_by(list(known), [label.tags for label in known.values()], plan.group)


def held_out_explanation(
    episodes: EpisodeStore,
    originals: Array,
    plan: ExplainOptions,
    settings: Settings,
    taught: Mapping[int, list[int]],
    work: Path,
) -> Explanation:
    """The scores, their moments and the verdict. `originals` tell which episodes are copies."""
    labelled = np.flatnonzero([each is not None for each in episodes.outcomes])
    known = episodes.subset(labelled)
    data, rng = DataSummary.of(known, successes_suffice=True), np.random.default_rng(plan.seed)
    lessons = {n: taught[index] for n, index in enumerate(labelled.tolist()) if index in taught}
    if taught and (len(data.classes) == 1 or not lessons):
        raise DsiError("--teach needs successes and failures, and outcomes for its episodes")
    groups = bundles_of(known, originals[labelled], plan.group)
    targets, count = data.targets(known.outcomes), plan.folds or usual_fold_count(len(known))
    folds = np.stack([assign_folds(targets, groups, count, rng) for _ in range(plan.seeds)])
    markers = judges = train_members(plan.method, settings, data, known, folds, plan.seed, work)
    for models, split in zip(markers.models, folds, strict=True) if lessons else ():
        Forecast.teach(cast(list[Forecast], models), known, split, lessons)
    if plan.method != DEFAULT_METHOD:
        usual = ForecastSettings()
        judges = train_members(DEFAULT_METHOD, usual, data, known, folds, plan.seed, work)
    # A copy is no further evidence, unless its outcome differs.
    cases = list(zip(originals[labelled].tolist(), known.outcomes, strict=True))
    counted = np.sort(np.unique(list(map(repr, cases)), return_index=True)[1])
    marking = replace(markers, folds=folds[:, counted])
    judging = marking if judges is markers else replace(judges, folds=folds[:, counted])
    evidence = gather_evidence(known.subset(counted), marking, judging)
    checks = run_checks(evidence)
    held_out = dict(zip(originals[labelled[counted]], evidence.scores, strict=True))
    scores = {
        name: held_out.get(originals[index]) or markers.ensemble.score(episodes.streams(index))
        for index, name in enumerate(episodes.names)
    }
    reach, blind = reach_of(known.lengths), data.rows(known.outcomes).mean(0)
    moments = {
        name: moments_of(scores[name], outcome, episodes.origin(index), reach, data, blind)
        for index, (name, outcome) in enumerate(zip(episodes.names, episodes.outcomes, strict=True))
    }
    marks = {
        index: [found[0].step]
        for index, found in enumerate(moments.values())
        if found and found[0].effect != "helped"
    }
    every = [each.score for each in scores.values()]
    return Explanation(
        *verdict_of(checks),
        checks,
        scores,
        dict(zip(known.names, folds.T.tolist(), strict=True)),
        markers.ensemble,
        moments,
        count_hits(episodes, every, marks, reach) if marks else None,
    )
