"""What `dsi info` says of an episode file."""

from collections import Counter
from typing import Any

import numpy as np

from dsi.episodes.store import EpisodeStore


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
        "lengths": _range(episodes.lengths),
        "outcomes": outcomes,
        "tags": sorted({key for tags in episodes.tags for key in tags}),
        "import": episodes.provenance.get("import"),
    }


def in_words(facts: dict[str, Any]) -> str:
    lengths, outcomes, shape = facts["lengths"], facts["outcomes"], facts["observation_shape"]
    parts = [f"{count} {name}" for name, count in outcomes.get("counts", {}).items()]
    if outcomes["kind"] == "returns":
        parts.append("returns from {min:g} to {max:g}, median {median:g}".format(**outcomes))
    if outcomes["missing"]:
        parts.append(f"{outcomes['missing']} without one")
    kind = "frames" if len(shape) == 3 else "vectors"
    return (
        f"episodes: {facts['episodes']}\n"
        f"steps: {facts['steps']} ({lengths['min']} to {lengths['max']} an episode)\n"
        f"observations: {kind} of {'x'.join(map(str, shape))}\n"
        f"outcomes: {', '.join(parts)}"
    )


def _range(values: np.ndarray) -> dict[str, float]:
    extremes = {"min": values.min().item(), "max": values.max().item()}
    return extremes | {"median": float(np.median(values)), "mean": float(values.mean())}
