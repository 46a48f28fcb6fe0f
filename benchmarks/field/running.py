"""One run of `dsi explain` from the command line, judged against the episodes' known causes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import dsi
from benchmarks.measuring import usage_of
from dsi.episodes.scores import read_scores
from dsi.explaining.baselines import count_hits


def explained(
    episodes: Sequence[dsi.Episode], tolerance: int, seed: int, folder: Path, release: Path | None
) -> dict[str, Any]:
    """The verdict and the hits. `release` is a checkout whose code runs in place of this one's."""
    stored = source = folder / "episodes.h5"
    dsi.write_episodes(stored, (replace(e, name=str(n), truth={}) for n, e in enumerate(episodes)))
    if release:
        source = saved_for_any_release(episodes, folder / "episodes.npz")
    output = folder / "explained"
    used = usage_of("dsi", "explain", source, "--seed", seed, "-o", output, checkout=release)
    checks = json.loads((output / "checks.json").read_text())
    result = {"verdict": checks["verdict"], "checks": checks["checks"], **used._asdict()}
    with dsi.EpisodeStore(stored) as store:
        store.names = list(checks["folds"])
        scores = read_scores(output / "scores.csv", store)
        causes = {n: np.flatnonzero(each.truth.get("cause", ())) for n, each in enumerate(episodes)}
        causes = {n: steps for n, steps in causes.items() if len(steps)}
        if causes:
            result |= asdict(count_hits(store, scores, causes, tolerance))
        for kind in {episodes[n].tags.get("kind") for n in causes} - {None}:
            own = {n: steps for n, steps in causes.items() if episodes[n].tags["kind"] == kind}
            result[f"kind {kind}"] = count_hits(store, scores, own, tolerance).marks
    return result


def saved_for_any_release(episodes: Sequence[dsi.Episode], file: Path) -> Path:
    """As plain arrays, since a release cannot read a later version of our own format."""
    np.savez(
        file,
        observations=np.concatenate([each.observations for each in episodes]),
        episode_lengths=list(map(len, episodes)),
        outcome=[each.outcome for each in episodes],
    )
    return file
