"""HDF5 files of episodes: robomimic's, Isaac Lab's, Minari's and our own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from dsi.episodes.record import Outcome
from dsi.episodes.store import FORMAT
from dsi.errors import DsiError
from dsi.importing.names import in_number_order
from dsi.importing.readers.keys import Shape, choose_keys, decoded, steps_of, timed
from dsi.importing.recording import (
    RETURN,
    SUCCESS,
    Moment,
    Recording,
    Signals,
    Steps,
    success_flags,
)

SUFFIXES = (".hdf5", ".h5")
_JPEG_START = b"\xff\xd8\xff"


def is_episode_file(path: Path) -> bool:
    if not path.is_file() or not h5py.is_hdf5(path):
        return False
    with _open(path) as file:
        return str(file.attrs.get("format")) == FORMAT


def hdf5_recordings(path: Path, wanted: Sequence[str]) -> list[Recording]:
    with _open(path) as file:
        if any(name.startswith("episode_") for name in file):
            return _each(path, file, "observations", wanted)
        if not isinstance(file.get("data"), h5py.Group):
            raise DsiError("an HDF5 file, but not one of robomimic, Isaac Lab, Minari or dsi")
        recordings = _each(path, file["data"], "obs", wanted)
        rewards = [demo["rewards"] for demo in file["data"].values() if "rewards" in demo]
        if not all(np.isin(each, (0, 1)).all() for each in rewards):
            return recordings
    return list(map(_with_success_from_sparse_rewards, recordings))


def _open(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        raise DsiError(f"{path}: not an HDF5 file, or a truncated one") from None


def _each(path: Path, parent: h5py.Group, member: str, wanted: Sequence[str]) -> list[Recording]:
    names = sorted((n for n in parent if isinstance(parent[n], h5py.Group)), key=in_number_order)
    observed = [parent[name][member] for name in names if member in parent[name]]
    if not observed:
        raise DsiError(
            f"its episodes have no `{member}`; robomimic's dataset_states_to_obs.py adds them"
        )
    keys = choose_keys({key: _shape(data) for key, data in _leaves(observed[0])}, wanted)
    recordings = []
    for name in names:
        episode = parent[name]
        arrays = dict(_leaves(episode[member])) if member in episode else {}
        length = len(arrays.get(keys[0], ()))
        read = partial(_read, path, f"{episode.name}/{member}", keys)
        recordings.append(Recording(name, path, length, read, keys, _outcomes(episode)))
    return recordings


def _leaves(node: h5py.Group | h5py.Dataset, key: str = "") -> Iterator[tuple[str, h5py.Dataset]]:
    """The arrays of numbers under `node`, by their paths from it."""
    if isinstance(node, h5py.Group):
        for name in sorted(node, key=in_number_order):
            yield from _leaves(node[name], f"{key}/{name}" if key else name)
    elif node.ndim and not h5py.check_string_dtype(node.dtype):
        yield key or "observations", node


def _holds_jpegs(data: h5py.Dataset) -> bool:
    """Minari's flag for this is unreliable, and JPEGs of one length look like vectors."""
    is_bytes = (h5py.check_vlen_dtype(data.dtype) or data.dtype) == np.uint8
    return is_bytes and data.ndim <= 2 and len(data) > 0 and data[0].tobytes()[:3] == _JPEG_START


def _shape(data: h5py.Dataset) -> Shape:
    shape: Shape = decoded(data[0].tobytes()).shape if _holds_jpegs(data) else data.shape[1:]
    return shape


def _read(path: Path, member: str, keys: Sequence[str]) -> Steps:
    with _open(path) as file:
        if member not in file:
            raise DsiError("there are no observations")
        if isinstance(steps := _steps(file[member], keys), Signals):
            return steps

    def pictures() -> Iterator[Moment]:
        with _open(path) as file:
            moments = _steps(file[member], keys)
            assert not isinstance(moments, Signals)
            yield from moments

    return pictures()


def _steps(node: h5py.Group | h5py.Dataset, keys: Sequence[str]) -> Steps:
    arrays = dict(_leaves(node))
    if _holds_jpegs(first := arrays[keys[0]]):
        return timed((decoded(row.tobytes()) for row in first), None)
    return steps_of({key: arrays[key] for key in keys})


def _outcomes(episode: h5py.Group) -> dict[str, Outcome | bool]:
    outcomes: dict[str, Outcome | bool] = {}
    if "success" in episode.attrs:
        outcomes[SUCCESS] = bool(episode.attrs["success"])
    if "rewards" in episode:
        outcomes[RETURN] = float(np.sum(episode["rewards"]))
    for key in ("infos/success", "infos/is_success"):
        if key in episode:
            outcomes |= success_flags(episode[key][:])
    return outcomes


def _with_success_from_sparse_rewards(recording: Recording) -> Recording:
    if RETURN not in recording.outcomes:
        return recording
    success = {SUCCESS: bool(recording.outcomes[RETURN])}
    return replace(recording, outcomes={**success, **recording.outcomes})
