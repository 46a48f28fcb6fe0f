"""NumPy files: one episode each, or many end to end."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from dsi.episodes.record import Array, Outcome
from dsi.errors import DsiError
from dsi.importing.names import listed
from dsi.importing.readers.keys import Shape, choose_keys, steps_of
from dsi.importing.recording import RETURN, SUCCESS, Recording, Steps

SUFFIXES = (".npy", ".npz")
MAX_ARRAY_BYTES = 16 * 2**30

_OBSERVATIONS = (
    *("frames", "images", "video", "pixels"),
    *("obs", "observations", "observation", "states", "state"),
)
_REWARDS = ("rewards", "rews", "reward")
_LAST_STEPS = ("dones", "terminals", "timeouts", "terminations", "truncations")
_FLAGS = ("success", "successes", "is_success")
_OUTCOMES = ("outcome", "outcomes", *_FLAGS, "episode_returns", "returns", "return")


def array_recordings(path: Path, wanted: Sequence[str]) -> list[Recording]:
    with path.open("rb") as file:
        if not file.read(len(npy.MAGIC_PREFIX)).startswith((npy.MAGIC_PREFIX, b"PK")):
            raise DsiError("not a NumPy file, or an empty one")
    return _Archive(path, wanted).recordings() if path.suffix.lower() == ".npz" else _plain(path)


def _plain(path: Path) -> list[Recording]:
    def read(*episode: int) -> Steps:
        return steps_of({"obs": np.load(path, mmap_mode="r")[episode]})

    shape = np.load(path, mmap_mode="r").shape
    if not shape:
        raise DsiError("holds one number, not an episode")
    if len(shape) < 5:
        return [Recording(path.stem, path, shape[0], read)]
    return [Recording(f"episode_{n}", path, shape[1], partial(read, n)) for n in range(shape[0])]


class _Archive:
    """Objects in it are never loaded, since unpickling runs code."""

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self.path, self.shapes = path, _shapes(path)
        per_step = {key: shape[1:] for key, shape in self.shapes.items() if shape}
        if not wanted and len(per_step) > 1:
            wanted = [key for key in _OBSERVATIONS if key in per_step][:1]
            if not wanted:
                raise DsiError(f"choose the observations among {listed(per_step)} with --keys")
        self.keys = choose_keys(per_step, wanted)
        self.rows = self.shapes[self.keys[0]][0]

    def recordings(self) -> list[Recording]:
        given = self._load(_OUTCOMES)
        rewards = next(iter(self._load(_REWARDS).values()), None)
        places = self._places(given)
        # Loaded once for all episodes, and freed with the last of them.
        observations = cache(partial(self._load, self.keys))

        def read(rows: int | slice) -> Steps:
            return steps_of({key: values[rows] for key, values in observations().items()})

        recordings = []
        for number, (rows, actions) in enumerate(places):
            outcomes = self._outcomes(given, number, len(places), actions)
            if rewards is not None:
                outcomes.setdefault(RETURN, float(np.atleast_1d(rewards)[actions].sum()))
            name = self.path.stem if len(places) == 1 else f"episode_{number}"
            length = (
                self.shapes[self.keys[0]][1] if isinstance(rows, int) else rows.stop - rows.start
            )
            recordings.append(
                Recording(name, self.path, length, partial(read, rows), self.keys, outcomes)
            )
        return recordings

    def _places(self, given: Mapping[str, Array]) -> Sequence[tuple[int | slice, int | slice]]:
        """Each episode's rows among the observations, and among the actions."""
        marks = self._load(("indices", "episode_starts", "episode_ends", "episode_lengths"))
        axes = len(self.shapes[self.keys[0]])
        if "indices" in marks:  # of imitation, whose episodes have one more observation
            cuts = [0, *marks["indices"].tolist(), self.rows - len(marks["indices"]) - 1]
            spans = enumerate(pairwise(cuts))
            return [(slice(a + k, b + k + 1), slice(a, b)) for k, (a, b) in spans]
        if "episode_starts" in marks:
            ends = np.flatnonzero(marks["episode_starts"])
        elif "episode_ends" in marks:
            ends = marks["episode_ends"]
        elif "episode_lengths" in marks:
            ends = marks["episode_lengths"].cumsum()
        elif axes == 5 or (axes > 2 and self._has_one_outcome_a_row(given)):
            return [(row, row) for row in range(self.rows)]
        else:
            flags = [each.ravel() for each in self._load(_LAST_STEPS).values()]
            ends = np.flatnonzero(np.any(flags, axis=0)) + 1
            if flags and len(flags[0]) == self.rows - 1:  # one episode, with its last observation
                ends = ends[:0]
        if ends.max(initial=0) > self.rows:
            raise DsiError(f"its episodes end at row {ends.max()}, but it has {self.rows} rows")
        cuts = sorted({0, *map(int, ends), self.rows})
        return [(slice(*span), slice(*span)) for span in pairwise(cuts)] or [(slice(0, 0),) * 2]

    def _has_one_outcome_a_row(self, given: Mapping[str, Array]) -> bool:
        plural = [values for key, values in given.items() if key.endswith(("outcomes", "returns"))]
        return self.rows > 1 and any(values.shape == (self.rows,) for values in plural)

    def _outcomes(
        self, given: Mapping[str, Array], number: int, count: int, actions: int | slice
    ) -> dict[str, Outcome | bool]:
        outcomes: dict[str, Outcome | bool] = {}
        for key, values in given.items():
            if key in _FLAGS:
                own = values.ravel()[number] if values.size == count else values[actions]
                outcomes[SUCCESS] = bool(np.any(own))
            elif values.size == count:
                name = RETURN if "return" in key else "outcome"
                value = values.ravel()[number].item()
                outcomes[name] = value.decode() if isinstance(value, bytes) else value
        return outcomes

    def _load(self, keys: Sequence[str]) -> dict[str, Array]:
        with np.load(self.path) as archive:
            return {key: archive[key] for key in keys if key in self.shapes}


def _shapes(path: Path) -> dict[str, Shape]:
    shapes = {}
    with ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                is_old = npy.read_magic(file) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
                shape, _, dtype = read_header(file)
            if np.prod(shape, dtype=float) * dtype.itemsize > MAX_ARRAY_BYTES:
                raise DsiError(
                    f"{member.filename} is past the limit of {MAX_ARRAY_BYTES // 2**30} GiB;"
                    " save one file for each episode"
                )
            if not dtype.hasobject:
                shapes[member.filename.removesuffix(".npy")] = shape
    return shapes
