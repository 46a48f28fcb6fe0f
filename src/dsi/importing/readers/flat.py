"""Named arrays that hold one episode, or many: a row each, or end to end."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.alignment import seconds
from dsi.importing.keys import ACTIONS, clock_among, default_keys, is_reward, keys_called, last_part
from dsi.importing.names import column_key
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import is_outcome, offered_by
from dsi.importing.readers.cuts import MARKS, UNFINISHED, find_cuts, row_lengths, rows_are_episodes
from dsi.importing.readers.steps import LazyArray, steps_of
from dsi.importing.recording import Part, Recording, Steps, by_key


def is_observation(key: str, options: ImportOptions) -> bool:
    """False for what arrays of this name usually are: actions, outcomes and ends."""
    is_other = last_part(key) in (*ACTIONS, *MARKS) or key in options.ends
    return not is_other and not is_outcome(key, options.outcome_column)


class FlatArrays:
    """`observed` says which arrays are observations, and `keys` which are read by default."""

    def __init__(
        self,
        path: Path,
        arrays: Mapping[str, LazyArray],
        observed: Callable[[str], bool],
        options: ImportOptions,
        keys: tuple[str, ...] | None = None,
    ) -> None:
        self.path, self.arrays, self.options = path, arrays, options
        of_steps = {key: each for key, each in arrays.items() if each.shape}
        parts = {key: Part(each.is_camera, observed(key)) for key, each in of_steps.items()}
        self.keys = default_keys(parts) if keys is None else keys
        wanted = [key for name in options.keys for key in keys_called(name, parts)]
        others = sorted(parts, key=lambda key: -arrays[key].shape[0])
        if not (leads := [key for key in (*wanted, *self.keys, *others) if observed(key)] + others):
            raise DsiError("holds no observations")
        self.lead, self.observed, self.has_default = leads[0], observed, keys is not None
        self.rows = arrays[self.lead].shape[0]
        self.has_tail = False
        self.lengths: list[int] = []
        self.edges: list[int] | None = None
        """None where a row is an episode."""

    def recordings(self) -> list[Recording]:
        self._cut()
        count, chosen = len(self.lengths), self.options.outcome_column
        first = {key: own for key in self.arrays if (own := self._steps(key, 0)) is not None}
        parts = {key: Part(each.is_camera, self.observed(key)) for key, each in first.items()}
        keys = self.keys if self.has_default else default_keys(parts)
        small = {
            key: array.whole()
            for key, array in self.arrays.items()
            if is_outcome(key, chosen) or self._is_tag(key)
        }
        recordings = []
        for number, length in enumerate(self.lengths):
            read = by_key(partial(self._read, number))
            recording = Recording(self.path.stem, self.path, length, parts, read, keys)
            if count > 1:
                home = self.path.with_suffix("")
                recording = replace(recording, name=f"episode_{number}", home=home, position=number)
            recordings.append(self._labelled(recording, number, small))
        return recordings

    def _cut(self) -> None:
        by_row = self.options.rows == "episodes" or (
            self.options.rows is None
            and not self.options.ends
            and rows_are_episodes(self.arrays, self.lead, self.options.outcome_column)
        )
        if by_row:
            if len(self.arrays[self.lead].shape) < 2:
                raise DsiError(f"{self.lead} has one axis, so its rows cannot be episodes")
            self.lengths = row_lengths(self.arrays, self.lead)
        else:
            self.edges, self.has_tail = find_cuts(self.arrays, self.rows, self.options.ends)
            self.lengths = [stop - start for start, stop in pairwise(self.edges)]

    def _steps(self, key: str, number: int, array: LazyArray | None = None) -> LazyArray | None:
        """The episode's share of an array, or None if the array is not one of steps."""
        array, count = array or self.arrays[key], len(self.lengths)
        if self.edges is None:
            if len(array.shape) < 2 or array.shape[0] != count:
                return None
            fewer = self.arrays[self.lead].shape[1] - array.shape[1]
            return array.row(number).span(0, self.lengths[number] - fewer) if fewer < 2 else None
        start, stop = self.edges[number : number + 2]
        # Actions lack each episode's last observation, or only the very last.
        surplus = array.shape[0] - self.rows if array.shape else None
        if surplus in (count, -count):
            each = 1 if surplus == count else -1
            return array.span(start + each * number, stop + each * (number + 1))
        return array.span(start, stop) if surplus in (0, -1) else None

    def _is_of_episodes(self, array: LazyArray) -> bool:
        count = len(self.lengths)
        return array.shape in ((), (count,), (count, 1), (count - self.has_tail,))

    def _is_tag(self, key: str) -> bool:
        array = self.arrays[key]
        is_single = array.shape == () or self._steps(key, 0) is None
        return (
            is_single
            and self._is_of_episodes(array)
            and last_part(key) not in MARKS
            and "/" not in key
        )

    def _labelled(self, recording: Recording, number: int, small: Mapping[str, Array]) -> Recording:
        if self.has_tail and number == len(self.lengths) - 1:
            return replace(recording, warning=UNFINISHED)
        chosen, columns, tags = self.options.outcome_column, {}, {}
        for key, values in small.items():
            array = LazyArray.of(values)
            own = self._steps(key, number, array)
            if self._is_of_episodes(array) and (own is None or not is_reward(key)):
                columns[key] = values.ravel()[number if values.ndim else 0, None]
            elif own is not None:
                columns[key] = own.whole()
            elif len(self.lengths) == 1 and is_reward(key):  # frames may have been skipped
                columns[key] = values
            else:
                raise DsiError(
                    f"{key} has the shape {values.shape}, which fits neither its"
                    f" {len(self.lengths)} episode(s) nor their {sum(self.lengths)} steps; --ends"
                    " or --rows says how to cut them"
                )
            if not is_outcome(key, chosen):
                value = columns[key].item()
                tags[column_key(key)] = value.decode() if isinstance(value, bytes) else str(value)
        return replace(recording, outcomes=offered_by(columns, chosen, False), tags=tags)

    def _read(self, number: int, key: str) -> Steps:
        array = self._steps(key, number)
        assert array is not None
        return steps_of(key, array, self._times(number, array.shape[0]))

    def _times(self, number: int, steps: int) -> Array | None:
        """Counted from the episode's start, if an array of them rises in a known unit."""
        key = clock_among(self.arrays)
        own = self._steps(key, number) if key else None
        if key and own and own.shape == (steps,) and steps and own.dtype.kind in "iuf":
            with suppress(DsiError):
                times, _ = seconds(key, own.whole(), np.arange(steps), self.options.time_unit)
                return np.asarray(times - times[0])
        return None
