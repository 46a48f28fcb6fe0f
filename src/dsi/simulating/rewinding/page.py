"""The page of `dsi explain`, filled with measured curves and with replays."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dsi.episodes.outcomes import class_name
from dsi.episodes.pictures import resized, target_shape
from dsi.episodes.record import Array, Outcome
from dsi.episodes.spaces import parts_of
from dsi.episodes.streams import UNNAMED
from dsi.explaining.encoding import as_rgb
from dsi.explaining.folder import SCORES, episode_rows
from dsi.explaining.footage import Take
from dsi.explaining.page import details_script, media, write_document
from dsi.importing.readers.steps import timed
from dsi.runtime.files import Kind
from dsi.runtime.paths import without_folders
from dsi.simulating.plays import Play, Rollout, visit
from dsi.simulating.reproduction import Replay
from dsi.simulating.rewinding.result import CAUSES, KINDS, Failure, Rewinding
from dsi.simulating.session import Session, Success
from dsi.simulating.simulator import Simulator

log = logging.getLogger(__name__)

PAGE_FILE = Kind.starting("page of rewind", r"<!doctype html>.*?<title>[^<]*: rewound</title>")

_MOST_REPLAYED, _MOST_SIGNALS, _EXAMPLES = 300, 32, 3
_SIDE, _FRAMES = 320, 200  # of a clip; a longer episode skips some


def write_page(
    path: Path,
    title: str,
    found: Rewinding,
    rescues: Mapping[str, Rollout | None],
    session: Session,
    success: Success,
    videos: int,
    explained: Path | None,
) -> None:
    """The first `videos` failures are filmed. The folder `explained` has their forecasts."""
    jobs = {}
    for number, each in enumerate(found.failures[:_MOST_REPLAYED]):
        names = session.recordings[each.episode].store.signal_names
        jobs[each.episode] = rescues[each.episode], success, names, number < videos
    plays = session.stage("filming", _shown, jobs)
    is_probability, forecasts = _forecasts(explained, success.wanted) if explained else (False, {})
    rows, details, rescued = list[dict[str, Any]](), list[dict[str, Any]](), []
    kinds = [kind for kind, count in found.counts.items() if count]
    for index, failure in enumerate(found.failures):
        name, steps = failure.episode, len(failure.curve.probability)
        own, *rescue = plays.get(name, [{"lacks": ["signals", "footage"]}])
        row = {"name": name, "outcome": session.recordings[name].outcome, "kind": "failure"}
        rows.append(row | {"steps": steps, "group": kinds.index(failure.kind)} | _drop(failure))
        details.append(own | _measured(failure, forecasts.get(name)))
        rescued += [(index, each) for each in rescue]
    for index, rescue in rescued:
        failed, start = rows[index], rescue.pop("start")
        failed |= {"partner": [len(rows), failed.get("step", 0)], "partnerIs": "a rescue"}
        row = {
            "name": f"{failed['name']} (rescued)",
            "outcome": rescue["outcome"],
            "kind": "success",
        }
        row |= {"steps": rescue["steps"], "group": len(kinds), "step": start}
        rows.append(row | {"partner": [index, start], "partnerIs": "the recording"})
        details.append(rescue | {"moments": [{"step": start, "effect": "played on from here"}]})
    groups = [_card(kind, found.failures) for kind in kinds]
    if rescued:
        says = "Each follows a failure up to some step, and then plays on to a success."
        card = {"title": "Rescues", "kind": "success", "says": says, "examples": []}
        groups.append(card | {"count": len(rescued)})
    digest = session.recordings[found.failures[0].episode].store.digest[:16]
    for entry in rows:
        entry |= {"tags": [], "known": [], "prints": [digest + entry["name"]]}
        entry["spans"] = {"frame": [0, entry["steps"] - 1]}
    overview = {
        "kind": "rewound",
        "rows": rows,
        "order": list(range(len(rows))),
        "groups": groups,
        "bestKind": "success",
        "classes": [class_name(success.wanted)] * is_probability,
        "bestClass": 0,
        "choices": [],
    }
    notes = _notes(found, [each[0] for each in plays.values()])
    head = {"title": title, "state": "rewound", "rewound": found, "warnings": found.warnings}
    scripts = (
        details_script(index, {"frame": list(range(row["steps"]))} | each)
        for index, (row, each) in enumerate(zip(rows, details, strict=True))
    )
    write_document(path, scripts, lambda: (overview, head | {"notes": notes}))


def _drop(failure: Failure) -> dict[str, Any]:
    turn = round(failure.after.value - failure.before.value, 3)
    return {} if failure.step is None else {"step": failure.step, "turn": turn}


def _measured(failure: Failure, forecast: Array | None) -> dict[str, Any]:
    """`forecast` has a row of frame and value for each step that was explained."""
    curve, says = failure.curve, failure.says
    steps = np.arange(len(curve.probability))
    return {
        "measured": [media.numbers(each) for each in (curve.probability, curve.low, curve.high)],
        "forecasts": [] if forecast is None else [media.numbers(np.interp(steps, *forecast.T))],
        "moments": [] if failure.step is None else [{"step": failure.step, "effect": says}],
        "says": f"{says.capitalize()}.",
    }


def _card(kind: Any, failures: Sequence[Failure]) -> dict[str, Any]:
    own = {index: each for index, each in enumerate(failures) if each.kind == kind}
    title, says = KINDS[kind]
    if causes := Counter(each.cause for each in own.values() if each.cause).most_common():
        says += f" Lost {'; '.join(f'{CAUSES[cause]}: {count}' for cause, count in causes)}."
    examples = [
        {"index": n, "curve": "probability", "values": media.numbers(each.curve.probability)}
        for n, each in list(own.items())[:_EXAMPLES]
    ]
    return {
        "title": title,
        "kind": "failure",
        "count": len(own),
        "says": says,
        "examples": [each | {"scale": [0, 1]} for each in examples],
    }


def _notes(found: Rewinding, shown: Sequence[Mapping[str, Any]]) -> list[str]:
    problems = dict.fromkeys(each["problem"] for each in shown if "problem" in each)
    notes = [f"The replays could not be rendered: {each}" for each in problems]
    for note in notes:
        log.warning("warning: %s", note)
    if any(each["lacks"] for each in shown):
        notes.append("Only the first failures have video; --videos films more.")
    if len(shown) < len(found.failures):
        notes.append(f"Only the first {len(shown)} failures have signals and a rescue.")
    return notes


def _forecasts(folder: Path, success: Outcome) -> tuple[bool, dict[str, Array]]:
    """Whether they are probabilities of `success`; and by episode, rows of frame and value."""
    column, forecasts = None, dict[str, list[tuple[float, float]]]()
    with episode_rows(folder / SCORES, "episode,step,score") as rows:
        for name, row in rows:
            has_classes = any(key.startswith("p(") for key in row)
            if value := row.get(column := f"p({success})" if has_classes else "prediction"):
                frame = float(row.get("frame") or row["step"])
                forecasts.setdefault(name, []).append((frame, float(value)))
    return column != "prediction", {name: np.array(each) for name, each in forecasts.items()}


def _shown(
    simulator: Simulator,
    replay: Replay,
    rescue: Rollout | None,
    success: Success,
    names: Mapping[str, Sequence[str]],
    is_filmed: bool,
) -> list[dict[str, Any]]:
    """The page's details of the failure, and of its rescue if that wins again."""
    script, parts = replay.script, [each for each in parts_of(simulator.env) if each.is_numeric]
    vectors, cameras = ([p for p in parts if p.is_image == is_image] for is_image in (False, True))
    skip = math.ceil(len(script.actions) / _FRAMES)

    def details_of(rollout: Rollout | None) -> dict[str, Any]:
        frames, details = dict[int, Array](), dict[str, Any](lacks=["footage"] * (not is_filmed))

        def note(play: Play) -> list[Array]:
            is_due = play.outcome is not None or not (play.now % skip or len(frames) > 3 * _FRAMES)
            if is_filmed and is_due:
                picture = None if "problem" in details else _rendered(play, details)
                if picture is None and cameras and cameras[0].space.dtype == np.uint8:
                    picture = cameras[0].numbers(play.observation)
                if picture is not None:
                    frames[play.now] = resized(as_rgb(picture), *target_shape(picture.shape, _SIDE))
            return [part.numbers(play.observation) for part in vectors]

        play = Play(simulator, script, note)
        outcome = play.go_to(rollout.start).roll_out(rollout) if rollout else play.replay().outcome
        if frames:
            take = Take(partial(timed, frames.values(), None), np.array(list(frames)))
            clip = media.clip(take, {"frame": np.arange(play.now + 1)}, 2 * _SIDE)
            details["clips"] = [{"camera": "replay", **clip}]
        streams = {
            p.name: np.array([each[n] for each in play.notes]) for n, p in enumerate(vectors)
        }
        signals = [(name, *media.levels(values)) for name, values in _signals(streams, names)]
        return details | {"signals": signals, "outcome": outcome, "steps": play.now + 1}

    shown = [visit(simulator, script, partial(details_of, None))]
    if rescue:
        again = visit(simulator, script, partial(details_of, rescue))
        shown += [again | {"start": rescue.start}] * success.includes(again["outcome"])
    return shown


def _rendered(play: Play, details: dict[str, Any]) -> Array | None:
    """The mode is set only meanwhile, since some environments step otherwise while they have it."""
    bare, mode = play.env.unwrapped, play.env.unwrapped.render_mode
    if "rgb_array" not in (mode, *bare.metadata.get("render_modes", ())):
        return None
    try:
        bare.render_mode = "rgb_array"
        picture: Array = np.array(play.env.render(), np.uint8)
    except Exception as error:  # such as a missing library or display
        details["problem"] = without_folders(f"{type(error).__name__}: {error}")
        return None
    finally:
        bare.render_mode = mode
    return picture


def _signals(
    streams: Mapping[str, Array], names: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, Array]]:
    every = (
        (
            names[key][n] if key in names else f"signal {n}" if key == UNNAMED else f"{key}[{n}]",
            each,
        )
        for key, values in streams.items()
        for n, each in enumerate(values.T)
    )
    return islice(every, _MOST_SIGNALS)
