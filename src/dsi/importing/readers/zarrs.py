"""Diffusion policy's replay buffer: a zarr with `data/<key>` and `meta/episode_ends`."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from dsi.errors import DsiError
from dsi.importing.names import in_number_order
from dsi.importing.options import ImportOptions
from dsi.importing.readers.flat import FlatArrays, is_observation
from dsi.importing.readers.steps import LazyArray, decoded, with_unread
from dsi.importing.recording import Format, Recording

_IMAGE_CODECS = ("imagecodecs_jpeg2k", "imagecodecs_jpeg", "imagecodecs_png")


def _is_zarr(path: Path) -> bool:
    if path.is_dir():
        return (path / ".zgroup").is_file() or (path / "zarr.json").is_file()
    return path.name.lower().endswith(".zarr.zip")


def _recordings(path: Path, options: ImportOptions, open_files: ExitStack) -> list[Recording]:
    try:
        import zarr
    except ModuleNotFoundError:
        raise DsiError("reading zarr needs the extra `zarr`") from None
    _register_image_codecs()
    stores = zarr.storage
    store = stores.LocalStore(path, read_only=True) if path.is_dir() else stores.ZipStore(path)
    open_files.callback(store.close)
    root = zarr.open_group(store, mode="r")
    if "data" not in root or "meta/episode_ends" not in root:
        raise DsiError("a zarr, but without diffusion policy's `data` and `meta/episode_ends`")
    top = path if path.is_dir() else zipfile.Path(open_files.enter_context(zipfile.ZipFile(path)))
    found = dict(_leaves(root["data"], top / "data"))
    observed = [key for key in found if is_observation(key, options)]
    found |= _leaves(root["meta"], top / "meta")
    arrays = {key: array for key, array in found.items() if array}
    recordings = FlatArrays(path, arrays, observed.__contains__, options).recordings()
    return with_unread(recordings, [key for key in found if key not in arrays])


FORMAT = Format(_is_zarr, _recordings)


def _register_image_codecs() -> None:
    """Pillow reads the cameras that imagecodecs wrote, unless that package has offered itself."""
    from numcodecs import abc, registry  # type: ignore[import-untyped]

    methods = {
        "__init__": lambda self, **settings: None,
        "decode": lambda self, data, out=None: decoded(bytes(data)),
        "encode": None,
    }
    for name in set(_IMAGE_CODECS) - {*registry.codec_registry, *registry.entries}:
        registry.register_codec(type(name, (abc.Codec,), {"codec_id": name, **methods}))


def _leaves(group: Any, folder: Path | zipfile.Path) -> Iterator[tuple[str, LazyArray | None]]:
    """None for an array that cannot be read. Zarr's own listing would fail at the first such."""
    for name in sorted(
        (each.name for each in folder.iterdir() if each.is_dir()), key=in_number_order
    ):
        try:
            node = group[name]
        except (KeyError, ValueError):
            yield name, None
            continue
        if not hasattr(node, "shape"):
            yield from ((f"{name}/{key}", array) for key, array in _leaves(node, folder / name))
        elif "pickle" in str(node.metadata.to_dict()).lower() or node.dtype.hasobject:
            yield name, None  # that codec would run code from the file
        else:
            yield name, LazyArray(tuple(node.shape), node.dtype, partial(_rows, node))


def _rows(array: Any, rows: Any) -> Any:
    try:
        return array[rows]
    except RuntimeError as error:  # as Blosc reports a damaged chunk
        raise DsiError(f"{array.path} is damaged: {error}") from None
