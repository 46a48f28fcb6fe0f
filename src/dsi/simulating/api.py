"""From a folder of `dsi explain` and a simulator to verify.json and the page."""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from dsi.episodes.record import Outcome
from dsi.episodes.recorder import OutcomeOf
from dsi.errors import DsiError
from dsi.explaining.folder import (
    CHECKS,
    MOMENTS,
    REPORT,
    REPORT_FILE,
    SCORES,
    VERIFIED,
    VERIFIED_FILE,
    read_checks,
    require_folder,
    require_sources,
)
from dsi.explaining.page import templates
from dsi.runtime.files import file_digest, locked_output, prepare_output, write_text
from dsi.runtime.progress import progress
from dsi.runtime.sources import package_digest
from dsi.settings import Settings
from dsi.simulating.experiment import Case, Experiment, Ledger
from dsi.simulating.recordings import Recording, Scored, find_recordings, read_marks
from dsi.simulating.reproduction import Reproduced, reproduce
from dsi.simulating.simulator import Factory, Policy, Setup, Simulator
from dsi.simulating.tries import Rules, Success, conduct
from dsi.simulating.verification import COLUMNS, LEGEND, Verification, moments_of, side_of
from dsi.simulating.workers import Workers, workers_like

log = logging.getLogger(__name__)

Location = str | PathLike[str]

_VERSION = 1
_ACTIONS_BEFORE_A_STRIDE = 2
_LONGEST_TRY = 10  # times the longest recording
_MOSTLY = 0.99
_BEGIN, _END, _BEFORE = '<section id="verification">', "</section><!-- verification -->\n", "<main>"


class VerifyOptions(Settings):
    tries: int = Field(8, ge=1, le=10_000)
    width: PositiveInt | None = None
    """The actions that one try changes. By default two more than the stride."""
    moments: PositiveInt = 3
    """Of an episode, at most."""
    limit: PositiveInt | None = None
    """The most successes to replay, and the most failures."""
    success: str | float | None = None
    """The class that is a success, or the lowest return that is."""
    seed: NonNegativeInt = 0
    workers: PositiveInt | None = None


def verify(
    folder: Location,
    env: str | Factory,
    policy: str | Policy,
    *,
    episodes: Location | Iterable[Location] | None = None,
    env_arguments: Mapping[str, Any] | None = None,
    outcome: str | OutcomeOf | None = None,
    success: Outcome | None = None,
    tries: int = 8,
    width: int | None = None,
    moments: int = 3,
    limit: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Verification:
    """Change the actions at the moments marked in `folder`, and count the outcomes that turn.

    Args:
        folder: From `explain`. It gains verify.json, and its page a section.
        env: A Gymnasium ID, or a function that makes the recorded environment.
        policy: Maps an observation to an action. Its `reset()`, if any, begins each episode.
        episodes: The recorder's file, if the folder does not name it.
        env_arguments: For `env`.
        outcome: The recorder's. This, `env` and `policy` may also be named as `module:name`.
        success: The class that counts as a success, or the lowest return that does. By default
            that of `explain`, or else the median return.
        tries: How often each moment is changed.
        width: How many actions a try changes.
        moments: The most that are tried in an episode.
        limit: The most episodes that are tried.
        seed: Decides every random draw.
        workers: How many processes replay.

    Returns:
        How many successes were undone and failures rescued, beside the blind baselines.

    Raises:
        DsiError: If the recordings have changed or do not replay, or nothing is marked.

    Example:
        >>> def policy(observation):
        ...     return int(observation[2] > 0)
        >>> with dsi.RecordEpisodes(gymnasium.make("CartPole-v1"), "runs.h5") as env:
        ...     for seed in range(12):
        ...         observation, done = env.reset(seed=seed)[0], False
        ...         while not done:
        ...             observation, _, done, *_ = env.step(policy(observation))
        >>> _ = dsi.explain("runs.h5", output="explained", method="frame-difference")
        >>> found = dsi.verify("explained", "CartPole-v1", policy, tries=2, moments=1, workers=1)
        >>> found.options["tries"]
        2
    """
    counts = {"tries": tries, "width": width, "moments": moments, "limit": limit}
    plan = VerifyOptions.parse({**counts, "success": success, "seed": seed, "workers": workers}, "")
    require_folder(folder := Path(folder))
    given = list(map(Path, [episodes] if isinstance(episodes, str | PathLike) else episodes or ()))
    with ExitStack() as held:
        held.enter_context(locked_output(folder))  # which `explain` takes too
        prepare_output(output := folder / VERIFIED, *given, kind=VERIFIED_FILE)
        marks, scored = _digests_of_marks(folder), read_marks(folder)
        if not any(each.marks for each in scored.values()):
            raise DsiError(f"{folder}: marks no moment, so there is nothing to verify")
        checks = {} if given and not (folder / CHECKS).exists() else read_checks(folder)
        sources = given or require_sources(folder, checks["sources"], "--episodes")
        digests = checks.get("digests", {}) | ({"sources": ()} if given else {})
        recordings = find_recordings(scored, sources, digests, held)
        simulator = Simulator(Setup(env, env_arguments or {}, policy, outcome))
        held.callback(simulator.env.close)
        resume = folder / ".verify.resume"
        with workers_like(simulator, plan.workers, len(recordings)) as pool:
            found = _verify(
                scored, recordings, simulator, pool, plan, checks.get("success"), resume
            )
        if _digests_of_marks(folder) != marks:
            raise DsiError(f"{folder}: its marks changed while they were verified; verify again")
        write_text(output, _as_json(found, marks))
        _add_to_page(folder / REPORT, found)
        resume.unlink()
    return found


def _digests_of_marks(folder: Path) -> dict[str, str]:
    return {n: file_digest(folder / n) for n in (SCORES, MOMENTS) if (folder / n).exists()}


def _verify(
    scored: Mapping[str, Scored],
    recordings: Mapping[str, Recording],
    simulator: Simulator,
    workers: Workers,
    plan: VerifyOptions,
    explained_success: Outcome | None,
    resume: Path,
) -> Verification:
    replays = _reproduce_all(recordings, workers)
    outcomes = [each.outcome for each in replays.values()]
    success = Success.among(outcomes, plan.success, explained_success)
    won = {name: success.includes(each.outcome) for name, each in replays.items()}
    cases = [
        Case(name, replays[name].script, won[name], scored[name].marks[: plan.moments])
        for name in _chosen(scored, won, plan)
    ]
    width = plan.width or max(each.stride for each in scored.values()) + _ACTIONS_BEFORE_A_STRIDE
    longest = max(len(each.script.actions) for each in replays.values())
    rules = Rules(width, success, _LONGEST_TRY * longest)
    options = plan.model_dump(exclude={"workers", "success"}) | {"width": width}
    warnings = _warnings(list(replays.values()))
    conducts = dict(workers.run(conduct, ((case.name, (case.script,)) for case in cases)))
    identity = [
        [options, rules, simulator.identity(), package_digest()],
        [(case.name, case.marks, recordings[case.name].store.digest) for case in cases],
        [(conducts[case.name], replays[case.name].repeated_actions) for case in cases],
    ]
    ledger = Ledger(resume, hashlib.sha256(ascii(identity).encode()).hexdigest())
    findings = Experiment(workers, ledger, rules, plan.tries, plan.seed).run(cases)
    undone, rescued = (
        side_of([each for each in findings if each.case.won == side], [*won.values()].count(side))
        for side in (True, False)
    )
    moments = moments_of(findings, plan.tries, width)
    options = simulator.names() | options
    return Verification(undone, rescued, moments, success.wanted, options, warnings)


def _reproduce_all(recordings: Mapping[str, Recording], workers: Workers) -> dict[str, Reproduced]:
    jobs = ((name, each.read()) for name, each in recordings.items())
    replays = dict(progress(workers.run(reproduce, jobs), "replaying", len(recordings)))
    return {name: replays[name] for name in recordings}


def _chosen(
    scored: Mapping[str, Scored], won: Mapping[str, bool], plan: VerifyOptions
) -> list[str]:
    """The marked episodes, up to the limit of each kind. Their order is random."""
    marked = [name for name, each in scored.items() if each.marks]
    shuffled = [marked[n] for n in np.random.default_rng(plan.seed).permutation(len(marked))]
    sides = ([name for name in shuffled if won[name] == side] for side in (True, False))
    return [name for side in sides for name in side[: plan.limit]]


def _warnings(replays: Sequence[Reproduced]) -> list[str]:
    warnings = []
    actions = sum(len(each.script.actions) for each in replays)
    if (repeated := sum(each.repeated_actions for each in replays) / actions) < _MOSTLY:
        warnings.append(
            f"The policy repeats {repeated:.0%} of the recorded actions. Unless it is random, it is"
            " not the one that was recorded."
        )
    if not all(each.saw_observations for each in replays):
        warnings.append(
            "The recorded frames are not the environment's observations, so replays were checked"
            " only by their rewards, lengths and outcomes."
        )
    for warning in warnings:
        log.warning("warning: %s", warning)
    return warnings


def _as_json(found: Verification, marks: Mapping[str, str]) -> str:
    content = {"format": "dsi-verify", "version": _VERSION, "digests": marks, **asdict(found)}
    for key, side in (("undone", found.undone), ("rescued", found.rescued)):
        if side:
            content[key]["says"] = side.says
    for row, moment in zip(content["moments"], found.moments, strict=True):
        row["says"] = moment.says
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _add_to_page(path: Path, found: Verification) -> None:
    """In place of any earlier section, so that the page's clips need not be made again."""
    page = path.read_text("utf-8", "replace") if path.is_file() and REPORT_FILE.holds(path) else ""
    head, player, rest = page.partition(_BEFORE)
    if '<template id="verified">' not in head:
        log.warning("warning: %s: is no page of dsi explain, so it gains no section", path)
        return
    moments = [[each.episode, each.step, each.says] for each in found.moments]
    template = templates(__package__).get_template("section.html")
    section = template.render(found=found, columns=COLUMNS, legend=LEGEND, moments=moments)
    write_text(path, f"{head.partition(_BEGIN)[0]}{_BEGIN}\n{section}\n{_END}{player}{rest}")
