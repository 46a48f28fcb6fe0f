"""What `dsi info` says of an episode file."""

from collections import Counter
from typing import Any

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED


def summary(episodes: EpisodeStore) -> dict[str, Any]:
    known = [outcome for outcome in episodes.outcomes if outcome is not None]
    outcomes: dict[str, Any] = {"kind": "none", "missing": len(episodes) - len(known)}
    if known and isinstance(known[0], str):
        outcomes |= {"kind": "classes", "counts": dict(sorted(Counter(known).items()))}
    elif known:
        outcomes |= {"kind": "returns", "distinct": len(set(known)), **_range(np.array(known))}
    return {
        "episodes": len(episodes),
        "steps": int(episodes.lengths.sum()),
        "observation_shape": list(episodes.observation_shape),
        "streams": {name: list(shape) for name, shape in episodes.stream_shapes.items()},
        "shown": {name: list(shape) for name, shape in episodes.shown_shapes.items()},
        "lengths": _range(episodes.lengths),
        "outcomes": outcomes,
        "tags": sorted({key for tags in episodes.tags for key in tags}),
        "import": episodes.provenance.get("import"),
    }


def in_words(facts: dict[str, Any]) -> str:
    lengths, outcomes = facts["lengths"], facts["outcomes"]
    parts = [f"{count} {name}" for name, count in outcomes.get("counts", {}).items()]
    if outcomes["kind"] == "returns":
        parts.append("returns from {} to {}, median {}".format(*_told_apart(outcomes)))
    if outcomes["missing"]:
        parts.append(f"{outcomes['missing']} without one")
    streams = [f"observations: {_kind(facts['observation_shape'])}"]
    if list(facts["streams"]) != [UNNAMED]:
        streams.append(f"streams: {_listed(facts['streams'])}")
    if facts["shown"]:
        streams.append(f"for the page only: {_listed(facts['shown'])}")
    lines = [
        f"episodes: {facts['episodes']}",
        f"steps: {facts['steps']} ({lengths['min']} to {lengths['max']} an episode)",
        *streams,
        f"outcomes: {', '.join(parts)}",
    ]
    return "\n".join(lines)


def _kind(shape: list[int]) -> str:
    return f"{'frames' if len(shape) == 3 else 'vectors'} of {'x'.join(map(str, shape))}"


def _listed(shapes: dict[str, list[int]]) -> str:
    return ", ".join(f"{name} ({_kind(shape)})" for name, shape in shapes.items())


def _told_apart(returns: dict[str, Any]) -> list[str]:
    """Six digits would hide the differences between returns with a large offset."""
    digits = 6 if returns["max"] - returns["min"] > 1e-3 * abs(returns["max"]) else 15
    return [f"{returns[key]:.{digits}g}" for key in ("min", "max", "median")]


def _range(values: np.ndarray) -> dict[str, float]:
    extremes = {"min": values.min().item(), "max": values.max().item()}
    return extremes | {"median": float(np.median(values)), "mean": float(values.mean())}
