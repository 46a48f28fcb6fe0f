"""Episodes that are already ours: in memory, or in an episode file."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dsi.episodes.record import Episode, Outcome
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.importing.names import repeated
from dsi.importing.readers.keys import steps_of
from dsi.importing.recording import IN_MEMORY, Recording, Steps, reading


def memory_recordings(episodes: Iterable[Episode | ArrayLike]) -> list[Recording]:
    recordings = []
    for position, each in enumerate(episodes):
        if isinstance(each, Episode):
            name = each.name or str(position)
            steps = partial(steps_of, {"obs": each.observations}, each.source_times)
            recordings.append(_ours(name, IN_MEMORY, len(each), steps, each.outcome, each.tags))
        else:
            with reading(f"episode {position}"):
                values = np.atleast_1d(each)
            steps = partial(steps_of, {"obs": values})
            recordings.append(Recording(str(position), IN_MEMORY, len(values), steps))
    if twice := repeated(each.name for each in recordings):
        raise DsiError(f"the name {twice[0]!r} is a duplicate; each episode needs its own")
    return recordings


def stored_recordings(store: EpisodeStore) -> list[Recording]:
    """They can be read while `store` is open."""
    return [
        _ours(name, store.path, int(length), partial(store.__getitem__, index), outcome, tags)
        for index, (name, length, outcome, tags) in enumerate(
            zip(store.names, store.lengths, store.outcomes, store.tags, strict=True)
        )
    ]


def _ours(
    name: str,
    path: Path,
    length: int,
    read: Callable[[], Steps | Episode],
    outcome: Outcome | None,
    tags: Mapping[str, str],
) -> Recording:
    outcomes = {} if outcome is None else {"outcome": outcome}
    return Recording(name, path, length, read, outcomes=outcomes, tags=tags)
