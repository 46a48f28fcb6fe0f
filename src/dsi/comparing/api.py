"""From the recordings of two agents to compare.csv and its page."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dsi.comparing import result
from dsi.comparing.joining import AGENTS, Side, read_both, write_joined
from dsi.comparing.page import PAGE_FILE, write_page
from dsi.comparing.pairs import PAIR_TAG, Partings, find_pairs
from dsi.comparing.result import CHANGES, Comparison, Pair, Shift, change_of
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.episodes.record import Array, as_text
from dsi.episodes.scores import SCORES_FILE, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.api import held_out_explanation, paths_among, refuse_unlearnable
from dsi.explaining.explanation import Explanation
from dsi.explaining.findings import with_findings
from dsi.explaining.folder import REPORT
from dsi.explaining.grouping import UNKNOWN, Kinds
from dsi.explaining.options import ExplainOptions
from dsi.explaining.outputs import work_folder
from dsi.explaining.splitting import originals_of
from dsi.importing.importer import Location, Source
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes
from dsi.importing.outcomes.label import Label
from dsi.runtime.files import write_text
from dsi.runtime.interrupts import interrupts_held

log = logging.getLogger(__name__)

_PAIRS, _SUMMARY, _DIFFERENCES = "compare.csv", "compare.json", "differences.csv"
_OUTPUTS = {
    _PAIRS: result.TABLE_FILE,
    _SUMMARY: result.SUMMARY_FILE,
    _DIFFERENCES: SCORES_FILE,
    REPORT: PAGE_FILE,
}


def compare(
    a: Source,
    b: Source,
    outcomes: Sequence[Outcomes | None] | Location = (None, None),
    *,
    output: Location | None = None,
    success: str | float | None = None,
    group: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Comparison:
    """Find what agent B fixed and broke, beside agent A.

    Args:
        a: The recordings of the earlier agent, as any source that `explain` takes.
        b: Those of the other.
        outcomes: Those of each, as for `explain`. One file will do if no name occurs in both.
        output: A folder for compare.csv, compare.json, differences.csv and the page.
        success: The outcome that is the success, or the lowest return that is. By default the
            class with a success's name, or the mean return of both.
        group: A column whose episodes of one value stay in one fold. By default, a pair does.
        seed: Decides every random draw.
        settings: Those of the default detector.
        options: Those of `import_episodes`, for both.

    Returns:
        The success rates, the pairs, and how each group of failures has changed.

    Raises:
        DsiError: If the episodes cannot be read, lack outcomes, or differ in their signals.

    Example:
        >>> old, new = np.random.default_rng(0).normal(size=(2, 20, 12, 3))
        >>> old[:10, 5:, 0] += 8  # ten runs go wrong at step 5
        >>> new[8:12, 5:, 0] += 8  # and then four
        >>> outcomes = [runs[:, -1, 0] < 4 for runs in (old, new)]
        >>> dsi.compare(list(old), list(new), outcomes).counts
        {'broken': 2, 'fixed': 8, 'both-fail': 2, 'both-succeed': 8}
    """
    chosen = {"group": group or PAIR_TAG, "seed": seed, "settings": dict(settings or {})}
    plan, named = ExplainOptions.parse(chosen, ""), {} if success is None else {"success": success}
    importing = ImportOptions.parse({**(options or {}), **named}, "options")
    sources = [[each] if isinstance(each, str | PathLike) else list(each) for each in (a, b)]
    is_one_file = isinstance(outcomes, str | PathLike)
    lists: list[Any] = [outcomes] * 2 if isinstance(outcomes, str | PathLike) else list(outcomes)
    if len(lists) != 2:
        raise DsiError(f"give the outcomes of each of the two agents, not {len(lists)} of them")
    folder = None if output is None else Path(output)
    inputs = paths_among([*sources[0], *sources[1], *lists])
    with work_folder(folder, inputs, _OUTPUTS) as work, ExitStack() as held:
        work.mkdir(parents=True, exist_ok=True)
        copies = Path(held.enter_context(TemporaryDirectory(dir=work)))
        sides = read_both(sources, _titles(sources), lists, importing, copies, held)
        if is_one_file and (both := {*sides[0].episodes.names} & {*sides[1].episodes.names}):
            raise DsiError(f"{outcomes}: both agents have {min(both)!r}; give each its own file")
        first = len(sides[0].episodes)
        pairs = [(i, first + j) for i, j in find_pairs(sides[0].episodes, sides[1].episodes)]
        write_joined(copies / "both.h5", sides, _tags(sides, pairs), importing.success)
        episodes = held.enter_context(EpisodeStore(copies / "both.h5"))
        found, steps = _compare(episodes, sides, pairs, plan, work)
        if folder:
            write_page(work / REPORT, sides, episodes, found, steps)
            write_text(work / _PAIRS, result.as_csv(found.pairs))
            write_text(work / _SUMMARY, result.as_json(found))
            write_scores(work / _DIFFERENCES, found.behaviour.scores.items(), episodes.origin)
            with interrupts_held():
                for name in _OUTPUTS:
                    (work / name).replace(work.parent / name)
    return found


def _titles(sources: Sequence[list[Any]]) -> list[str]:
    """As few of the last parts of their paths as tell them apart."""
    paths = [[each.resolve().parts[1:] for each in paths_among(given)] for given in sources]
    for count in (1, 2, 3):
        titles = [listed(("/".join(parts[-count:]) for parts in each), 2) for each in paths]
        if titles[0] != titles[1]:
            break
    return [
        as_text(x) or f"the {which}" for x, which in zip(titles, ("first", "second"), strict=True)
    ]


def _tags(sides: Sequence[Side], pairs: Sequence[tuple[int, int]]) -> list[dict[str, str]]:
    agents = [side.agent for side in sides for _ in side.episodes.names]
    leads = {b: a for a, b in pairs}
    return [{"agent": each, PAIR_TAG: str(leads.get(n, n))} for n, each in enumerate(agents)]


def _compare(
    episodes: EpisodeStore,
    sides: Sequence[Side],
    pairs: Sequence[tuple[int, int]],
    plan: ExplainOptions,
    work: Path,
) -> tuple[Comparison, dict[tuple[int, int], Pair]]:
    """Also its pairs by their indices."""
    kinds, warnings = Kinds.of(episodes), episodes.provenance["warnings"]
    is_b = np.arange(len(episodes)) >= len(sides[0].episodes)
    is_known = np.array([each is not None for each in episodes.outcomes])
    succeeds = np.array([each == kinds.best for each in kinds.of_episode])

    def shift(flags: Array) -> Shift:
        paired = flags[np.array(pairs, int).reshape(-1, 2)]
        return Shift.of(flags[is_known & ~is_b], flags[is_known & is_b], paired)

    def warn(text: str) -> None:
        log.warning("warning: %s", text)
        warnings.append(text)

    by_agent = episodes.subset(np.arange(len(episodes)))
    by_agent.outcomes = [AGENTS[each] for each in is_b.tolist()]
    subject = listed(side.title for side in sides)
    behaviour = _explained(by_agent, subject, plan, work)
    has_kinds = len(set(kinds.of_episode) - {UNKNOWN}) > 1
    outcomes = _explained(episodes, subject, plan, work) if has_kinds else None
    if kinds.line is not None:
        warn(f"a return of {kinds.line:g}, the mean, or more counts as a success; see --success")
    partings = Partings(episodes, pairs) if pairs else None
    if partings and not partings.begin_alike:
        warn("paired episodes begin no more alike than others, so what is fixed or broken is luck")
    every = outcomes.groups if outcomes else []
    group_of = {name: group for group in every for name in group.episodes}

    def facts(index: int) -> tuple[Any, ...]:
        group = group_of.get(name := episodes.names[index])
        moment = group and group.moments.get(name)
        title = group.title if group else kinds.of_episode[index]
        return name.partition("/")[2], episodes.outcomes[index], moment and moment.step, title

    found = {}
    for a, b in pairs:
        names, ends, moments, titles = zip(facts(a), facts(b), strict=True)
        parting = partings and partings.step_of(a, b)
        found[a, b] = Pair._make(
            [*names, change_of(*succeeds[[a, b]]), *ends, parting, *moments, *titles]
        )
    found = dict(sorted(found.items(), key=lambda each: CHANGES.index(each[1].change)))
    groups = {
        group.title: shift(np.isin(episodes.names, group.episodes))
        for group in every
        if group.outcome not in (kinds.best, UNKNOWN)
    }
    titled, rows = (sides[0].title, sides[1].title), list(found.values())
    return Comparison(titled, shift(succeeds), rows, groups, outcomes, behaviour, warnings), found


def _explained(
    episodes: EpisodeStore, subject: str, plan: ExplainOptions, work: Path
) -> Explanation:
    labels = map(Label, episodes.outcomes, episodes.tags)
    refuse_unlearnable(plan, f"{subject}: ", None, dict(zip(episodes.names, labels, strict=True)))
    settings = ForecastSettings.parse(plan.settings, "settings")
    found = held_out_explanation(episodes, originals_of(episodes), plan, settings, {}, work)
    return with_findings(found, episodes)
