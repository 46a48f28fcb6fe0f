"""From recordings and a simulator to rewind.csv and its page."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field, NonNegativeInt

from dsi.episodes.outcomes import success_among
from dsi.episodes.record import Outcome, as_text
from dsi.episodes.recorder import OutcomeOf
from dsi.errors import DsiError
from dsi.explaining.folder import CHECKS, REPORT
from dsi.explaining.rewound import CURVES, FAILURES, SUMMARY
from dsi.importing.names import listed
from dsi.runtime.files import locked_output, prepare_output, sampled_digest, write_text
from dsi.runtime.interrupts import interrupts_held
from dsi.runtime.paths import stored_path
from dsi.simulating.plays import TOLERANCE, Rollout
from dsi.simulating.recordings import (
    Location,
    explained_recordings,
    open_recordings,
    paths_of,
    read_marks,
)
from dsi.simulating.rewinding import result
from dsi.simulating.rewinding.measuring import failure_from, measure
from dsi.simulating.rewinding.page import PAGE_FILE, write_page
from dsi.simulating.rewinding.result import KINDS, Rewinding
from dsi.simulating.session import Options, Session, Success
from dsi.simulating.simulator import Factory, Policy, Setup

_RESUME, _LITTLE_NOISE = ".rewind.resume", 0.05


class RewindOptions(Options):
    rollouts: int = Field(500, ge=16, le=100_000)
    """For one failure's curve, at most."""
    noise: float | None = Field(None, ge=0, le=1)
    videos: NonNegativeInt = 24


def rewind(
    source: Location | Iterable[Location],
    env: str | Factory,
    policy: str | Policy,
    *,
    output: Location | None = None,
    episodes: Location | Iterable[Location] | None = None,
    env_arguments: Mapping[str, Any] | None = None,
    outcome: str | OutcomeOf | None = None,
    success: Outcome | None = None,
    rescuer: str | Policy | None = None,
    rollouts: int = 500,
    noise: float | None = None,
    videos: int = 24,
    limit: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Rewinding:
    """Go back to the steps of each failure, play on, and find where its chance was lost.

    Args:
        source: The recorder's files, or a folder of `explain`.
        env: A Gymnasium ID, or a function that makes the recorded environment.
        policy: Maps an observation to an action. Its `reset()`, if any, begins each episode.
        output: A folder for rewind.csv, curves.csv, rewind.json and the page.
        episodes: The recorder's files, if `source` is a folder that does not name them.
        env_arguments: For `env`.
        outcome: The recorder's. This, `env` and the policies may also be named as `module:name`.
        success: The class that counts as a success, or the lowest return that does. By default
            that of `explain`, the class with a success's name, or the median return.
        rescuer: Another policy, which plays on in place of the recorded one.
        rollouts: The most that are spent on one failure's curve.
        noise: In the actions of rollouts. By default 0.05 if nothing else is random, or else none.
        videos: How many failures are filmed for the page.
        limit: The most failures that are rewound.
        seed: Decides every random draw.
        workers: How many processes replay.

    Returns:
        Each failure's kind, its step if it has one, and its curve.

    Raises:
        DsiError: If the recordings do not replay, or hold no failure.

    Example:
        >>> def policy(cell):
        ...     return [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0][cell]
        >>> with dsi.RecordEpisodes(gymnasium.make("FrozenLake-v1"), "runs.h5") as env:
        ...     for seed in range(9):
        ...         cell, done = env.reset(seed=seed)[0], False
        ...         while not done:
        ...             cell, _, *ends, _ = env.step(policy(cell))
        ...             done = any(ends)
        >>> found = dsi.rewind("runs.h5", "FrozenLake-v1", policy, limit=1, workers=1)
        >>> failure = found.failures[0]
        >>> failure.before.value > failure.after.value
        True
    """
    chosen = {"rollouts": rollouts, "noise": noise, "videos": videos, "limit": limit, "seed": seed}
    plan = RewindOptions.parse(chosen | {"success": success, "workers": workers}, "")
    sources, folder = paths_of(source), None if output is None else Path(output)
    if not sources:
        raise DsiError("no episodes were given")
    explained = next((x for x in (sources[0], folder) if x and (x / CHECKS).is_file()), None)
    given = paths_of(episodes) or [each for each in sources if each != explained]
    with ExitStack() as held:
        if explained:
            recordings, checks = explained_recordings(explained, read_marks(explained), given, held)
        else:
            recordings, checks = open_recordings(given, held), {}
        if not recordings:
            raise DsiError(f"{listed(sources, 3)}: holds no episode")
        files = list(dict.fromkeys(each.store.path for each in recordings.values()))
        work = folder or Path(held.enter_context(TemporaryDirectory()))
        page = _claim(work, files, held)
        setup = Setup(env, env_arguments or {}, policy, outcome, rescuer)
        session = Session(recordings, setup, plan, held)
        outcomes = session.outcomes()
        wanted = _success(session, list(outcomes.values()), plan.success, checks.get("success"))
        failed = [name for name, each in outcomes.items() if not wanted.includes(each)]
        if not failed:
            raise DsiError(f"{listed(sources, 3)}: every episode is a success; see --success")
        found, rescues = _rewind(session, failed, wanted, plan, work / _RESUME)
        if folder:
            title = as_text(listed([each.name for each in files], 3))
            write_page(page, title, found, rescues, session, wanted, plan.videos, explained)
            stored = {stored_path(each, folder): sampled_digest(each) for each in files}
            with interrupts_held():
                write_text(folder / FAILURES, result.failures_as_csv(found))
                write_text(folder / CURVES, result.curves_as_csv(found))
                write_text(folder / SUMMARY, result.as_json(found, stored))
        (work / _RESUME).unlink()
    return found


def page_in(folder: Path) -> Path:
    """In a folder of `explain`, the usual name is taken."""
    return folder / ("rewind.html" if (folder / CHECKS).exists() else REPORT)


def _claim(folder: Path, inputs: Sequence[Path], held: ExitStack) -> Path:
    """Fail now if the outputs cannot or should not be written. Returns the page's path."""

    def remove_if_empty() -> None:
        with suppress(OSError):
            folder.rmdir()

    held.enter_context(locked_output(folder))
    if not folder.exists():
        held.callback(remove_if_empty)
    kinds = {FAILURES: result.TABLE_FILE, CURVES: result.CURVES_FILE, SUMMARY: result.SUMMARY_FILE}
    for name, kind in (kinds | {page_in(folder).name: PAGE_FILE}).items():
        prepare_output(folder / name, *inputs, kind=kind)
    return page_in(folder)


def _success(
    session: Session, outcomes: Sequence[Outcome], chosen: Outcome | None, explained: Outcome | None
) -> Success:
    """Unlike marks, rollouts need no recorded success."""
    classes, first = sorted({each for each in outcomes if isinstance(each, str)}), outcomes[0]
    if chosen is None and isinstance(first, float) and set(outcomes) == {first}:
        session.warn(f"Every return is {first:g}, so any higher one is a success; see --success.")
        return Success(first + TOLERANCE * (1 + abs(first)))
    if classes and success_among(classes) is None:
        if chosen is None and explained is None and classes != ["failure"]:
            raise DsiError(
                f"none of the outcomes {', '.join(classes)} is known to be the success; name it as"
                " --success, even if no episode had it"
            )
        # A name close to a recorded one is more likely a slip.
        if chosen and not get_close_matches(
            str(chosen).casefold(), list(map(str.casefold, classes)), cutoff=0.8
        ):
            session.warn(f"No recorded episode has the outcome {chosen!r}.")
            return Success(str(chosen))
    return Success.among(outcomes, chosen, explained)


def _rewind(
    session: Session, failed: Sequence[str], success: Success, plan: RewindOptions, resume: Path
) -> tuple[Rewinding, dict[str, Rollout | None]]:
    """Also, by episode, the rollout that shows a rescue."""
    session.check(plan.chosen(failed))
    has_rescuer, noise = session.simulator.setup.rescuer is not None, plan.noise or 0.0
    if plan.noise is None and session.is_deterministic and not has_rescuer:
        noise = _LITTLE_NOISE
        session.warn(
            "The policy and the environment are both deterministic, so every rollout would repeat"
            f" its failure. The actions get a noise of {noise:g}; see --noise."
        )
    options = plan.model_dump(exclude={"workers", "success", "videos"}) | {"noise": noise}
    session.resume(resume, options, success, plan.videos)
    usual = {n: Rollout(0, plan.luck(n, ""), 0, 0, noise, has_rescuer) for n in session.replays}
    jobs = {name: (success, each, plan.rollouts) for name, each in usual.items()}
    measured = session.stage("rewinding", measure, jobs)
    failures = [failure_from(name, measured[name]) for name in jobs]
    failures.sort(
        key=lambda each: ([*KINDS].index(each.kind), each.after.value - each.before.value)
    )
    options = session.simulator.names() | options
    rescues = {name: each["rescue"] and Rollout(*each["rescue"]) for name, each in measured.items()}
    return Rewinding(failures, len(failed), success.wanted, options, session.warnings), rescues
