"""A Minari dataset's folder. Minari itself is not used, since it may import an environment."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from dsi.importing.keys import default_keys
from dsi.importing.names import in_number_order
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import is_outcome, offered_by
from dsi.importing.readers.hdf5 import hdf5_recordings
from dsi.importing.readers.steps import (
    LazyArray,
    Shape,
    decoded,
    is_picture,
    numbers,
    steps_of,
    timed,
    with_unread,
)
from dsi.importing.recording import Format, Part, Recording, Steps, reading

_OBSERVATIONS = "observations"
_PADDED = ("actions", "rewards")  # to as many rows as there are observations


def _is_minari(folder: Path) -> bool:
    """True of the dataset's `data` folder."""
    has_parts = (folder / "metadata.json").is_file() and any(folder.glob("*/part-0.*"))
    return has_parts or (folder / "main_data.hdf5").is_file()


def _recordings(folder: Path, options: ImportOptions, _: ExitStack) -> list[Recording]:
    if (folder / "main_data.hdf5").is_file():
        return hdf5_recordings(folder / "main_data.hdf5", options)
    metadata = json.loads((folder / "metadata.json").read_bytes())
    leaves = list(_leaves(json.loads(metadata["observation_space"]), _OBSERVATIONS))
    if "action_space" in metadata:
        leaves += _leaves(json.loads(metadata["action_space"]), "actions")
    unread = [key for key, _, dtype in leaves if dtype.hasobject]
    leaves = [leaf for leaf in leaves if leaf[0] not in unread]
    shapes = {key: shape for key, shape, _ in leaves} | {"rewards": ()}
    parts = {
        key: Part(is_picture(shape, dtype), key.startswith(_OBSERVATIONS))
        for key, shape, dtype in leaves
    } | {"rewards": Part(is_camera=False, is_observation=False)}
    episodes = sorted({part.parent for part in folder.glob("*/part-0.*")}, key=in_number_order)
    recordings = [_recording(each, shapes, parts, options.outcome_column) for each in episodes]
    return with_unread(recordings, unread)


FORMAT = Format(_is_minari, _recordings)


def _leaves(space: Mapping[str, Any], key: str) -> Iterator[tuple[str, Shape, np.dtype[Any]]]:
    parts = space.get("subspaces", {})
    for name, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from _leaves(part, f"{key}.{name}")
    if space["type"] in ("Box", "Discrete"):
        yield key, tuple(space.get("shape", ())), np.dtype(space.get("dtype", "float32"))
    elif space["type"] in ("MultiDiscrete", "MultiBinary"):
        size = np.size(space["nvec"]) if "nvec" in space else np.prod(space["n"])
        yield key, (int(size),), np.dtype(int)
    elif not parts:
        yield key, (), np.dtype(object)


def _recording(
    folder: Path, shapes: Mapping[str, Shape], parts: Mapping[str, Part], chosen: str | None
) -> Recording:
    with reading(folder):
        table = _table(folder, ("rewards", "infos"))
        outcomes = offered_by({"rewards": numbers(table["rewards"])[:-1]}, chosen, must_last=True)
        names = [key for key in table.column_names if key != "rewards" and is_outcome(key, chosen)]
        infos = offered_by({key: numbers(table[key]) for key in names}, chosen, must_last=True)
    return Recording(
        *(f"episode_{folder.name}", folder, len(table), parts, partial(_read, folder, shapes)),
        keys=default_keys(parts),
        outcomes=outcomes | infos | outcomes,
        home=folder.parents[1],
    )


def _table(folder: Path, columns: Sequence[str]) -> pyarrow.Table:
    """With a column for each leaf, named by its dotted path."""
    from pyarrow.dataset import dataset  # slow to load, since it loads pandas

    parts = sorted(folder.glob("part-*"), key=in_number_order)
    stored = dataset(parts, format=parts[0].suffix[1:])
    table = stored.to_table([name for name in columns if name in stored.schema.names])
    while any(map(pyarrow.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _read(folder: Path, shapes: Mapping[str, Shape], keys: Sequence[str]) -> dict[str, Steps]:
    table = _table(folder, list({key.partition(".")[0] for key in keys}))
    read: dict[str, Steps] = {}
    for key in keys:
        if pyarrow.types.is_binary(table[key].type):
            read[key] = timed((decoded(cell.as_py()) for cell in table[key]), None)
        else:
            values = np.reshape(numbers(table[key]), (-1, *shapes[key]))
            read[key] = steps_of(
                key, LazyArray.of(values[: -1 if key.startswith(_PADDED) else None])
            )
    return read
