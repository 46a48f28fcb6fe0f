"""Puts the page together, with its list of episodes and its gallery of groups."""

import hashlib
from collections.abc import Sequence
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
from dsi.explaining.moments import reach_of, turn_at
from dsi.explaining.page import Head, media, write_document
from dsi.explaining.page.details import Details
from dsi.importing.names import listed

_EPISODES_HASHED = 8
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
    rows = rows_of(episodes, found)
    places = {name: index for index, name in enumerate(episodes.names)}
    groups, kinds = found.groups if found else [], Kinds.of(episodes)
    examples = {places[n]: group.moments[n].step for group in groups for n in group.examples}
    in_list = [places[name] for group in groups for name in group.episodes]
    # Unlabelled episodes come first, so that a second page has those that a full one left out.
    in_list = in_list or sorted(places.values(), key=lambda n: episodes.outcomes[n] is not None)
    foremost = _with_partners(list(examples), rows)
    order = _with_partners([*examples, *in_list], rows)
    details = Details(episodes, footage, found)

    def head() -> Head:
        classes = list(next(iter(found.scores.values())).chances) if found else []
        overview = {
            "identity": identity(episodes),
            "labelling": found is None,
            "rows": rows,
            "order": in_list,
            "groups": [card_of(each, found, places, details.stills) for each in groups if found],
            "bestKind": kinds.best,
            "classes": list(map(class_name, classes)),
            "bestClass": found.model.data.best if found and classes else 0,
            "choices": list(choices) or _outcomes(episodes, kinds),
        }
        return overview, {
            "title": _title(source, path),
            "state": found.verdict if found else "labelling",
            "found": found,
            "meanings": MEANINGS,
            "caveat": CAVEAT,
            "warnings": episodes.provenance["warnings"],
            "notes": details.notes(),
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


def identity(episodes: EpisodeStore) -> str:
    """Under it a browser keeps a review. It stays the same when outcomes are corrected."""
    digest = hashlib.sha256(ascii([episodes.names, episodes.lengths.tolist()]).encode())
    for index in range(min(len(episodes), _EPISODES_HASHED)):
        digest.update(episodes.observations(index).tobytes())
    return digest.hexdigest()[:16]


def rows_of(episodes: EpisodeStore, found: Explanation | None) -> list[dict[str, Any]]:
    facts = zip(
        episodes.names, episodes.outcomes, episodes.lengths.tolist(), episodes.tags, strict=True
    )
    rows = [
        {"name": name, "outcome": outcome, "steps": steps, "tags": list(tags.items())}
        for name, outcome, steps, tags in facts
    ]
    if found is None:
        return rows
    places = {name: index for index, name in enumerate(episodes.names)}
    reach, kinds = reach_of(episodes.lengths), Kinds.of(episodes).of_episode
    for number, group in enumerate(found.groups):
        for name in group.episodes:
            row = rows[places[name]]
            row |= {"group": number, "kind": kinds[places[name]]}
            if moment := group.moments.get(name):
                row |= {"step": moment.step, "score": round(moment.size, 6)}
                row |= _turn(found, name, moment.step, reach)
            if partner := found.partners.get(name):
                row["partner"] = places[partner[0]], partner[1]
    return rows


def card_of(
    group: Group, found: Explanation, places: dict[str, int], stills: dict[int, tuple[str, str]]
) -> dict[str, Any]:
    """An example shows a still, or else the signal that moved the forecast most."""
    examples = []
    for name in group.examples:
        index, step = places[name], group.moments[name].step
        causes = found.attributions.get(name, {}).get(step, [])
        example: dict[str, Any] = {"index": index}
        if index in stills:
            camera, example["still"] = stills[index]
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
    """Up is better. Where no class is the best, the turn names the class that gains most."""
    scores = found.scores[name]
    if scores.prediction is None:
        return {}
    classes = list(scores.chances)
    forecasts = np.column_stack([*scores.chances.values()] or [scores.prediction])
    turns = turn_at(forecasts, step, reach, forecasts[0])
    if (best := found.model.data.best) is not None:
        return {"turn": float(f"{turns[best]:.3g}")}
    return {"turn": float(f"{turns.max():.3g}"), "toward": class_name(classes[turns.argmax()])}
