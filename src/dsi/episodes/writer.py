"""Writes an episode file from a stream of episodes."""

import hashlib
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.episodes.store import ABSENT, FORMAT, VERSION
from dsi.errors import DsiError
from dsi.runtime.files import atomic_output

_CHUNK_BYTES = 2**17


def write_episodes(
    path: str | PathLike[str],
    episodes: Iterable[Episode],
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """Store `episodes`, with a note of how they were made. A failure leaves `path` untouched.

    An episode without a name is named by its position.
    """
    with _new_hdf5_file(Path(path)) as (file, disk):
        file.attrs.update(format=FORMAT, version=VERSION)
        file.attrs["provenance"] = json.dumps(dict(provenance or {}), default=str)
        writer = _Writer(file)
        for position, episode in enumerate(episodes):
            name = episode.name or str(position)
            try:
                writer.add(name, episode)
            except DsiError as error:
                raise DsiError(f"{path}: episode {name!r}: {error}") from None
            disk.check()
        if not writer.index:
            raise DsiError(f"{path}: there are no episodes to write")
        writer.finish()


class _Disk(io.FileIO):
    """Keeps a failed write from HDF5, which would crash the process when it closes the file."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
        with self._keeping_errors():
            while left:
                left = left[super().write(left) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._keeping_errors():
            return super().truncate(size)
        return 0

    def check(self) -> None:
        if self._error:
            raise self._error

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = error


@contextmanager
def _new_hdf5_file(path: Path) -> Iterator[tuple[h5py.File, _Disk]]:
    with atomic_output(path) as scratch, _Disk(scratch, "w+") as disk:
        try:
            with h5py.File(disk, "w") as file:
                yield file, disk
        finally:
            disk.check()


class _Writer:
    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.index: dict[str, dict[str, Any]] = {}
        self.datasets: dict[str, h5py.Dataset] = {}
        self.outcome_types: set[type] = set()
        self.truth_names: list[str] = []
        self.digest = hashlib.sha256()

    def add(self, name: str, episode: Episode) -> None:
        self._check_against_earlier(name, episode)
        outcome = episode.outcome
        row = {
            "name": name,
            "length": len(episode),
            "label": outcome if isinstance(outcome, str) else "",
            "return": outcome if isinstance(outcome, float) else math.nan,
            "seed": ABSENT if episode.seed is None else int(episode.seed),
        }
        self._append("observations", episode.observations)
        for key, values in (("actions", episode.actions), ("rewards", episode.rewards)):
            row[key] = ABSENT if values is None else len(values)
            if values is not None:
                self._append(key, values)
        for key, values in episode.truth.items():
            self._append(f"truth/{key}", values)
        self.index[name] = row
        self.digest.update(repr((episode.observations.shape, outcome)).encode())
        self.digest.update(np.ascontiguousarray(episode.observations).data)

    def _check_against_earlier(self, name: str, episode: Episode) -> None:
        if name in self.index:
            raise DsiError("an earlier episode has the same name")
        self.outcome_types.add(type(episode.outcome))
        if {str, float} <= self.outcome_types:
            raise DsiError("outcomes must be all class names or all numbers")
        if not self.index:
            self.truth_names = sorted(episode.truth)
        if sorted(episode.truth) != self.truth_names:
            raise DsiError(f"has the truth {sorted(episode.truth)}, not {self.truth_names}")

    def _append(self, key: str, values: Array) -> None:
        if key not in self.datasets:
            self.datasets[key] = self._create(key, values)
        data = self.datasets[key]
        if len(values) == 0:
            return
        if values.shape[1:] != data.shape[1:]:
            raise DsiError(
                f"{key} have shape {values.shape[1:]}, but earlier ones have {data.shape[1:]}"
            )
        if not np.array_equal(values.astype(data.dtype, copy=False), values, equal_nan=True):
            raise DsiError(f"{key} of type {values.dtype} do not fit the earlier {data.dtype}")
        data.resize(len(data) + len(values), axis=0)
        data[-len(values) :] = values

    def _create(self, key: str, values: Array) -> h5py.Dataset:
        shape = values.shape[1:]
        # A first episode whose rewards happen to be whole must not fix their type.
        dtype = np.dtype(np.float64) if key == "rewards" else values.dtype
        rows = max(1, _CHUNK_BYTES // (math.prod(shape) * dtype.itemsize))
        return self.file.create_dataset(
            key,
            (0, *shape),
            dtype,
            maxshape=(None, *shape),
            chunks=(rows, *shape),
            compression="gzip",  # the one filter that every HDF5 reader has
            compression_opts=1,
        )

    def finish(self) -> None:
        rows = list(self.index.values())
        for column in rows[0]:
            dtype = h5py.string_dtype() if column in ("name", "label") else None
            values = [row[column] for row in rows]
            self.file.create_dataset(f"episodes/{column}", data=values, dtype=dtype)
        self.file.attrs["digest"] = self.digest.hexdigest()
