"""The groups of episodes that stay in one fold."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.names import column_key, folded, listed


def groups_of(names: Sequence[str], tags: Sequence[Mapping[str, str]], column: str) -> Array:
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
