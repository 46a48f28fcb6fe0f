"""From a folder of `dsi explain` and a simulator to verify.json and the page."""

import json
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dsi.episodes.record import Outcome
from dsi.episodes.recorder import OutcomeOf
from dsi.errors import DsiError
from dsi.explaining.folder import (
    MOMENTS,
    REPORT,
    REPORT_FILE,
    SCORES,
    VERIFIED,
    VERIFIED_FILE,
    require_folder,
)
from dsi.explaining.page import templates
from dsi.runtime.files import file_digest, locked_output, prepare_output, write_text
from dsi.simulating.recordings import Location, Scored, explained_recordings, paths_of, read_marks
from dsi.simulating.session import Session, Success
from dsi.simulating.simulator import Factory, Policy, Setup
from dsi.simulating.verifying.experiment import Case, Experiment, VerifyOptions
from dsi.simulating.verifying.verification import (
    COLUMNS,
    LEGEND,
    Verification,
    moments_of,
    side_of,
    verdict_of,
)

log = logging.getLogger(__name__)

_VERSION = 1
_ACTIONS_BEFORE_A_STRIDE = 2
_BEGIN, _END, _BEFORE = '<section id="verification">', "</section><!-- verification -->\n", "<main>"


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
        folder: From `explain`. It gains verify.json, and its page a section and a new verdict.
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
    given, resume = paths_of(episodes), folder / ".verify.resume"
    with ExitStack() as held:
        held.enter_context(locked_output(folder))  # which `explain` takes too
        prepare_output(output := folder / VERIFIED, *given, kind=VERIFIED_FILE)
        marks, scored = _digests_of_marks(folder), read_marks(folder)
        if not any(each.marks for each in scored.values()):
            raise DsiError(f"{folder}: marks no moment, so there is nothing to verify")
        recordings, checks = explained_recordings(folder, scored, given, held)
        setup = Setup(env, env_arguments or {}, policy, outcome)
        session = Session({name: recordings[name] for name in scored}, setup, plan, held)
        found = _verify(session, scored, checks, plan, resume)
        if _digests_of_marks(folder) != marks:
            raise DsiError(f"{folder}: its marks changed while they were verified; verify again")
        write_text(output, _as_json(found, marks))
        _add_to_page(folder / REPORT, found)
        resume.unlink()
    return found


def _digests_of_marks(folder: Path) -> dict[str, str]:
    return {n: file_digest(folder / n) for n in (SCORES, MOMENTS) if (folder / n).exists()}


def _verify(
    session: Session,
    scored: Mapping[str, Scored],
    checks: Mapping[str, Any],
    plan: VerifyOptions,
    resume: Path,
) -> Verification:
    outcomes = session.outcomes()
    success = Success.among(list(outcomes.values()), plan.success, checks.get("success"))
    won = {name: success.includes(each) for name, each in outcomes.items()}
    marked = {name: each.marks[: plan.moments] for name, each in scored.items() if each.marks}
    names = [
        n for side in (True, False) for n in plan.chosen([n for n in marked if won[n] == side])
    ]
    session.check(names)
    cases = [Case(n, len(session.replays[n].script.actions), won[n], marked[n]) for n in names]
    width = plan.width or max(each.stride for each in scored.values()) + _ACTIONS_BEFORE_A_STRIDE
    options = plan.model_dump(exclude={"workers", "success"})
    options |= {"width": width, "deterministic": session.is_deterministic}
    session.resume(resume, options, success, cases)
    findings = Experiment(session, plan, width, success).run(cases)
    undone, rescued = (
        side_of([each for each in findings if each.case.won == side], [*won.values()].count(side))
        for side in (True, False)
    )
    return Verification(
        undone,
        rescued,
        moments_of(findings, plan.tries, width, session.is_deterministic),
        success.wanted,
        session.simulator.names() | options,
        session.warnings,
        *verdict_of([each for each in (undone, rescued) if each], checks.get("verdict")),
    )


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
    head, verdict = head.partition(_BEGIN)[0], found.verdict
    head = re.sub(r"[\w-]+</title>", f"{verdict}</title>", head, count=1)
    head = re.sub(r'<body class=".*?">', f'<body class="{verdict}">', head, count=1)
    banner = f'<p id="verdict"><strong>Verdict: {verdict}.</strong> {found.reason}</p>'
    head = re.sub(r'(?s)<p id="verdict">.*?</p>', banner, head, count=1)
    gallery = f'<details id="gallery" {"open" * (verdict != "no-evidence")}>'
    rest = re.sub(r'<details id="gallery".*?>', gallery, rest, count=1)
    rest = re.sub(r'<p id="unsure".*?</p>', "", rest, count=1)  # it speaks for the old verdict
    write_text(path, f"{head}{_BEGIN}\n{section}\n{_END}{player}{rest}")
