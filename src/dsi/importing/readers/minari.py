"""A Minari dataset's folder. Minari itself is not used, since it may import an environment."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.dataset

from dsi.importing.names import in_number_order
from dsi.importing.readers.columns import numbers
from dsi.importing.readers.hdf5 import hdf5_recordings
from dsi.importing.readers.keys import Shape, choose_keys, decoded, steps_of, timed
from dsi.importing.recording import RETURN, Recording, Steps, reading, success_flags

_OBSERVATIONS = "observations"


def is_minari(folder: Path) -> bool:
    """True of the dataset's `data` folder."""
    has_parts = (folder / "metadata.json").is_file() and any(folder.glob("*/part-0.*"))
    return has_parts or (folder / "main_data.hdf5").is_file()


def minari_recordings(folder: Path, wanted: Sequence[str]) -> list[Recording]:
    if (folder / "main_data.hdf5").is_file():
        return hdf5_recordings(folder / "main_data.hdf5", wanted)
    space = json.loads(json.loads((folder / "metadata.json").read_bytes())["observation_space"])
    shapes = dict(_leaves(space, _OBSERVATIONS))
    chosen = {key: shapes[key] for key in choose_keys(shapes, wanted)}
    episodes = sorted({part.parent for part in folder.glob("*/part-0.*")}, key=in_number_order)
    return [_recording(episode, chosen) for episode in episodes]


def _leaves(space: Mapping[str, Any], key: str) -> Iterator[tuple[str, Shape]]:
    parts = space.get("subspaces", {})
    for name, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from _leaves(part, f"{key}.{name}")
    if space["type"] in ("Box", "Discrete"):
        yield key, tuple(space.get("shape", ()))


def _recording(folder: Path, shapes: Mapping[str, Shape]) -> Recording:
    with reading(folder):
        table = _table(folder, ("rewards", "infos"))
        outcomes: dict[str, Any] = {RETURN: float(numbers(table["rewards"])[:-1].sum())}
        for key in ("infos.success", "infos.is_success"):
            if key in table.column_names:
                outcomes |= success_flags(numbers(table[key]))
    read = partial(_read, folder, shapes)
    return Recording(f"episode_{folder.name}", folder, len(table), read, tuple(shapes), outcomes)


def _table(folder: Path, columns: Sequence[str]) -> pyarrow.Table:
    """With a column for each leaf, named by its dotted path."""
    parts = sorted(folder.glob("part-*"), key=in_number_order)
    stored = pyarrow.dataset.dataset(parts, format=parts[0].suffix[1:])
    table = stored.to_table([name for name in columns if name in stored.schema.names])
    while any(map(pyarrow.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _read(folder: Path, shapes: Mapping[str, Shape]) -> Steps:
    table = _table(folder, [_OBSERVATIONS])
    if pyarrow.types.is_binary((first := table[next(iter(shapes))]).type):
        return timed((decoded(cell.as_py()) for cell in first), None)
    return steps_of(
        {key: np.reshape(numbers(table[key]), (-1, *shape)) for key, shape in shapes.items()}
    )
