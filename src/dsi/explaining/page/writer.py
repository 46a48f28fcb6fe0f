"""Puts the page together, with its list of episodes and its gallery of groups."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dsi.episodes.outcomes import class_name
from dsi.episodes.record import as_text
from dsi.episodes.store import EpisodeStore
from dsi.explaining.checks import CAVEAT, MEANINGS
from dsi.explaining.explanation import Explanation
from dsi.explaining.footage import Footage, Imported
from dsi.explaining.grouping import Group, Kinds
from dsi.explaining.moments import class_gaining, forecast_turn, reach_of
from dsi.explaining.page import Head, media, write_document
from dsi.explaining.page.details import Details
from dsi.explaining.page.prints import prints_of
from dsi.importing.names import listed
from dsi.importing.outcomes.sheet import copy_beside

_SPARKLINE_POINTS = 200


def write_page(
    path: Path,
    source: Imported,
    footage: Footage | None,
    episodes: EpisodeStore,
    found: Explanation | None,
    choices: Sequence[str] = (),
) -> None:
    """Without an explanation it is a page for labelling, which offers the outcomes `choices`."""
    rows = rows_of(episodes, found, prints_of(source, footage, episodes))
    places = {name: index for index, name in enumerate(episodes.names)}
    in_list = [places[name] for group in (found.groups if found else []) for name in group.episodes]
    # Unlabelled episodes come first, so that a second page has those that a full one left out.
    in_list = in_list or sorted(places.values(), key=lambda n: episodes.outcomes[n] is not None)
    overview = {
        "kind": "report" if found else "labelling",
        "sheet": json.loads(copy_beside(episodes.path).read_bytes()),
        "choices": list(choices) or _outcomes(episodes, Kinds.of(episodes)),
    }
    head = {"title": _title(source, path), "state": found.verdict if found else "labelling"}
    write_rows(path, Details(episodes, footage, found, {}), rows, in_list, overview, head)


def write_rows(
    path: Path,
    details: Details,
    rows: list[dict[str, Any]],
    in_list: list[int],
    overview: Mapping[str, Any],
    variables: Mapping[str, Any],
) -> None:
    """`in_list` is the order of the `rows`. The last two add to the page's `Head`."""
    episodes, found = details.episodes, details.found
    places = {name: index for index, name in enumerate(episodes.names)}
    groups, kinds = found.groups if found else [], Kinds.of(episodes)
    examples = {places[n]: group.moments[n].step for group in groups for n in group.examples}
    foremost = _with_partners(list(examples), rows)
    order = _with_partners([*examples, *in_list], rows)

    def head() -> Head:
        classes = list(next(iter(found.scores.values())).chances) if found else []
        shown = {
            "rows": rows,
            "order": in_list,
            "groups": [card_of(each, found, places, details.stills) for each in groups if found],
            "bestKind": kinds.best,
            "line": kinds.line,
            "classes": list(map(class_name, classes)),
            "bestClass": found.model.data.best if found and classes else 0,
        }
        told = {"found": found, "meanings": MEANINGS, "caveat": CAVEAT, "notes": details.notes()}
        return {**shown, **overview}, {
            "warnings": episodes.provenance["warnings"],
            **told,
            **variables,
        }

    write_document(path, details.scripts(order, examples, set(foremost)), head)


def _title(source: Imported, page: Path) -> str:
    """Each source with its folder. Episodes from memory go by the folder of the outputs."""
    paths = [each.resolve() for each in source.paths]
    own = next((each.name for each in page.resolve().parents if each.name[:1] != "."), "")
    return as_text(listed((Path(path.parent.name, path.name) for path in paths), 3) or own)


def _with_partners(indices: list[int], rows: list[dict[str, Any]]) -> list[int]:
    pairs = ([index, *rows[index].get("partner", ())[:1]] for index in indices)
    return list(dict.fromkeys(index for pair in pairs for index in pair))


def _outcomes(episodes: EpisodeStore, kinds: Kinds) -> list[Any]:
    """Those to which an outcome may be corrected, the best first. None for returns."""
    known = sorted({each for each in episodes.outcomes if each is not None})
    if len(known) > 2 and not isinstance(known[0], str):
        return []
    known.sort(key=lambda each: class_name(each) != kinds.best)
    return known + ["failure"] * (len(known) == 1 and isinstance(known[0], str))


def rows_of(
    episodes: EpisodeStore, found: Explanation | None, prints: list[list[str]]
) -> list[dict[str, Any]]:
    rows = []
    for index, name in enumerate(episodes.names):
        origin, steps = media.origin_of(episodes, index), int(episodes.lengths[index])
        row: dict[str, Any] = {"name": name, "outcome": episodes.outcomes[index], "steps": steps}
        row |= {"tags": list(episodes.tags[index].items()), "prints": prints[index]}
        row["spans"] = {unit: values[[0, -1]].tolist() for unit, values in origin.items()}
        row["known"] = [
            {"step": step} | {unit: values[step].item() for unit, values in origin.items()}
            for step in (found.known.get(name, []) if found else [])
        ]
        rows.append(row)
    if found is None:
        return rows
    places = {name: index for index, name in enumerate(episodes.names)}
    reach, kinds = reach_of(episodes.lengths), Kinds.of(episodes).of_episode
    for number, group in enumerate(found.groups):
        for name in group.episodes:
            row = rows[places[name]]
            row |= {"group": number, "kind": kinds[places[name]]}
            if moment := group.moments.get(name) or next(iter(found.moments[name]), None):
                row |= {"step": moment.step, "score": round(moment.size, 6)}
                row |= _turn(found, name, moment.step, reach)
            if partner := found.partners.get(name):
                row["partner"] = places[partner[0]], partner[1]
    return rows


def card_of(
    group: Group, found: Explanation, places: dict[str, int], stills: dict[int, media.Stills]
) -> dict[str, Any]:
    """An example shows stills, or else the signal that moved the forecast most."""
    examples = []
    for name in group.examples:
        index, step = places[name], group.moments[name].step
        causes = found.attributions.get(name, {}).get(step, [])
        example: dict[str, Any] = {"index": index}
        if index in stills:
            camera, example["stills"], _ = stills[index]
            example["region"] = next((c.region for c in causes if c.stream == camera), None)
        else:
            curves = [(each.name, each.values) for each in causes if each.signal is not None]
            example["curve"], values = (*curves, ("score", found.scores[name].score))[0]
            kept = values[:: len(values) // _SPARKLINE_POINTS + 1]
            example["values"] = media.numbers(kept - np.float64(kept[0]))
        examples.append(example)
    return {
        "title": group.title,
        "kind": group.outcome,
        "count": len(group.episodes),
        "says": group.says,
        "examples": examples,
    }


def _turn(found: Explanation, name: str, step: int, reach: int) -> dict[str, Any]:
    """Up is better. Of several classes, or with none the best, it names the one that gains most."""
    scores, best = found.scores[name], found.model.data.best
    if scores.prediction is None:
        return {}
    turns = forecast_turn(scores, step, reach)
    turn: dict[str, Any] = {"turn": float(f"{turns.max() if best is None else turns[best]:.3g}")}
    if (best is None or len(turns) > 2) and turn["turn"]:
        turn["toward"] = class_gaining(scores, step, reach)
    return turn
