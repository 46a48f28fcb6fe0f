"""The list of episodes and the gallery of groups."""

import hashlib
from typing import Any

import numpy as np

from dsi.episodes.outcomes import class_name
from dsi.episodes.store import EpisodeStore
from dsi.explaining.explanation import Explanation
from dsi.explaining.failures import Kinds
from dsi.explaining.grouping import Group
from dsi.explaining.moments import reach_of, turn_at
from dsi.explaining.page import media

_EPISODES_HASHED = 8
_SPARKLINE_POINTS = 200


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
