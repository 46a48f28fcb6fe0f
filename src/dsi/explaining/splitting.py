"""Which episodes stay in one fold: copies of each other, and those of one day or scene."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.importing.names import column_key, folded, listed


def originals_of(episodes: EpisodeStore) -> Array:
    """For each episode, the index of the first that has the very same observations."""
    firsts: dict[bytes, int] = {}
    originals = []
    for index in range(len(episodes)):
        digest = hashlib.sha256()
        for values in episodes.streams(index).values():
            digest.update(values.data)
        originals.append(firsts.setdefault(digest.digest(), index))
    return np.array(originals)


def bundles_of(episodes: EpisodeStore, originals: Array, column: str | None) -> Array | None:
    """A number for each episode, which those of one fold share. None if each may go anywhere."""
    if column is None and len(set(originals)) == len(episodes):
        return None
    bundles = numbered_by(episodes.names, episodes.tags, column) if column else originals.copy()
    firsts: dict[int, int] = {}
    for index, original in enumerate(originals.tolist()):
        bundles[bundles == bundles[index]] = bundles[firsts.setdefault(original, index)]
    if len(set(bundles)) < 2:
        cause = (
            f"copies join every {column}" if column else "all episodes have the same observations"
        )
        raise DsiError(f"{cause}, so none can be held out")
    return np.unique(bundles, return_inverse=True)[1]


def copies_in_words(names: Sequence[str], originals: Array) -> str | None:
    pairs = [f"{names[n]} of {names[first]}" for n, first in enumerate(originals) if first != n]
    if not pairs:
        return None
    return (
        f"{len(pairs)} episode(s) are copies ({listed(pairs, 3)}); each stays in the fold of its"
        " original, and the checks count it once"
    )


def numbered_by(names: Sequence[str], tags: Sequence[Mapping[str, str]], column: str) -> Array:
    """A number for each episode's value in `column`."""
    keyed = [{column_key(key): folded(value) for key, value in each.items()} for each in tags]
    known = dict.fromkeys(key for each in keyed for key in each)
    if column_key(column) not in known:
        raise DsiError(f"--group: there is no column {column!r}, only {listed(known) or 'none'}")
    values = [each.get(column_key(column), "") for each in keyed]
    if empty := [name for name, value in zip(names, values, strict=True) if not value]:
        raise DsiError(f"--group: {column!r} is empty for {listed(empty)}")
    if len(set(values)) < 2:
        raise DsiError(f"--group: every episode has the {column} {values[0]!r}; folds need two")
    return np.unique(values, return_inverse=True)[1]
