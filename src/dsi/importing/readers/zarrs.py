"""Diffusion policy's replay buffer: a zarr with `data/<key>` and `meta/episode_ends`."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from dsi.errors import DsiError
from dsi.importing.names import in_number_order
from dsi.importing.options import ImportOptions
from dsi.importing.readers.flat import FlatArrays, is_observation
from dsi.importing.readers.steps import LazyArray
from dsi.importing.recording import Recording


def is_zarr(path: Path) -> bool:
    if path.is_dir():
        return (path / ".zgroup").is_file() or (path / "zarr.json").is_file()
    return path.name.lower().endswith(".zarr.zip")


def zarr_recordings(path: Path, options: ImportOptions, open_files: ExitStack) -> list[Recording]:
    try:
        import zarr
    except ModuleNotFoundError:
        raise DsiError("reading zarr needs the extra `zarr`") from None
    stores = zarr.storage
    store = stores.LocalStore(path, read_only=True) if path.is_dir() else stores.ZipStore(path)
    open_files.callback(store.close)
    root = zarr.open_group(store, mode="r")
    if "data" not in root or "meta/episode_ends" not in root:
        raise DsiError("a zarr, but without diffusion policy's `data` and `meta/episode_ends`")
    arrays = dict(_leaves(root["data"], ""))
    observed = [key for key in arrays if is_observation(key, options)]
    arrays |= dict(_leaves(root["meta"], ""))
    return FlatArrays(path, arrays, observed.__contains__, options).recordings()


def _leaves(node: Any, key: str) -> Iterator[tuple[str, LazyArray]]:
    if not hasattr(node, "shape"):
        for name in sorted(node.keys(), key=in_number_order):
            yield from _leaves(node[name], f"{key}/{name}" if key else name)
    elif "pickle" not in str(node.metadata.to_dict()).lower() and not node.dtype.hasobject:
        # That codec would run code from the file.
        yield key, LazyArray(tuple(node.shape), node.dtype, partial(_rows, node))


def _rows(array: Any, rows: Any) -> Any:
    try:
        return array[rows]
    except RuntimeError as error:  # as Blosc reports a damaged chunk
        raise DsiError(f"{array.path} is damaged: {error}") from None
