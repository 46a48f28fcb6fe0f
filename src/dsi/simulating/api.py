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

from dsi.episodes.record import Outcome
from dsi.episodes.recorder import OutcomeOf
from dsi.errors import DsiError
from dsi.runtime.files import locked_output, prepare_output, write_text
from dsi.runtime.progress import progress
from dsi.runtime.sources import source_digest
from dsi.simulating.experiment import Case, Experiment
from dsi.simulating.ledger import Ledger
from dsi.simulating.marks import Scored, read_marks, read_sources
from dsi.simulating.options import VerifyOptions
from dsi.simulating.page.section import add_to_page
from dsi.simulating.recordings import Recording, find_recordings
from dsi.simulating.reproduction import Reproduced, reproduce
from dsi.simulating.simulator import Factory, Policy, Setup, Simulator
from dsi.simulating.success import Success
from dsi.simulating.tries import Rules
from dsi.simulating.verification import Verification, moments_of, side_of
from dsi.simulating.workers import Workers, workers_like

log = logging.getLogger(__name__)

Location = str | PathLike[str]

_VERSION = 1
_ACTIONS_BEFORE_A_STRIDE = 2
_LONGEST_TRY = 10  # times the longest recording
_MOSTLY = 0.99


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
        success: The class that counts as a success, or the lowest return that does.
        tries: How often each moment is changed.
        width: How many actions a try changes.
        moments: The most that are tried in an episode.
        limit: The most episodes that are tried.
        seed: Decides every random draw.
        workers: How many processes replay.

    Returns:
        How many successes were undone and failures rescued, beside the blind baselines.

    Raises:
        DsiError: If the environment does not replay the recordings, or nothing is marked.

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
    folder = Path(folder)
    if not folder.is_dir():
        raise DsiError(f"{folder}: no such folder; give the output of dsi explain")
    scored = read_marks(folder)
    if not any(each.marks for each in scored.values()):
        raise DsiError(f"{folder}: marks no moment, so there is nothing to verify")
    given = [episodes] if isinstance(episodes, str | PathLike) else episodes
    sources = list(map(Path, given or read_sources(folder)))
    prepare_output(output := folder / "verify.json")
    with ExitStack() as held:
        held.enter_context(locked_output(output))
        recordings = find_recordings(scored, sources, held)
        simulator = Simulator(Setup(env, env_arguments or {}, policy, outcome))
        held.callback(simulator.env.close)
        resume = folder / ".verify.resume"
        with workers_like(simulator, plan.workers, len(recordings)) as pool:
            found = _verify(scored, recordings, simulator, pool, plan, resume)
        write_text(output, _as_json(found))
        add_to_page(folder / "report.html", found)
        resume.unlink()
    return found


def _verify(
    scored: Mapping[str, Scored],
    recordings: Mapping[str, Recording],
    simulator: Simulator,
    workers: Workers,
    plan: VerifyOptions,
    resume: Path,
) -> Verification:
    replays = _reproduce_all(recordings, workers)
    success = Success.among([each.outcome for each in replays.values()], plan.success)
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
    identity = [
        [options, rules, len(warnings), simulator.identity(), source_digest(__name__)],
        [(case.name, case.marks, recordings[case.name].store.digest) for case in cases],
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


def _as_json(found: Verification) -> str:
    content = {"format": "dsi-verify", "version": _VERSION, **asdict(found)}
    for key, side in (("undone", found.undone), ("rescued", found.rescued)):
        if side:
            content[key]["says"] = side.says
    for row, moment in zip(content["moments"], found.moments, strict=True):
        row["says"] = moment.says
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"
