"""Finds the recording that a typed name means."""

import re
from collections import defaultdict
from collections.abc import Sequence

from dsi.errors import DsiError
from dsi.importing.names import folded, last_number, listed
from dsi.importing.readers import arrays, videos

_SUFFIXES = (*videos.SUFFIXES, *arrays.SUFFIXES, ".csv", ".tsv", ".parquet")
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, _SUFFIXES))})$")


class NameIndex:
    """Case, a file's extension and folders in front do not matter. A bare 7 finds `run_007`."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._by_ending: dict[str, list[int]] = defaultdict(list)
        self._by_number: dict[int | None, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            for ending in _endings(name):
                self._by_ending[ending].append(index)
            self._by_number[last_number(name)].append(index)

    def find(self, typed: str) -> int | None:
        if typed in self._exact:
            return self._exact[typed]
        # A leading apostrophe is how spreadsheets, and our own scores, mark text.
        for ending in _endings(typed) + _endings(typed.removeprefix("'")):
            if ending in self._by_ending:
                return self._only(typed, self._by_ending[ending])
        number = re.fullmatch(r"(\d{1,18})([.,]0+)?", typed)
        return self._only(typed, self._by_number.get(int(number[1]), [])) if number else None

    def _only(self, typed: str, found: list[int]) -> int | None:
        if len(found) > 1:
            raise DsiError(f"{typed!r} may be any of {listed(self.names[i] for i in found)}")
        return found[0] if found else None


def _endings(name: str) -> list[str]:
    """Of a/b.mp4: a/b, and b."""
    parts = re.split(r"[/\\]", _SUFFIX.sub("", folded(name)))
    return ["/".join(parts[start:]) for start in range(len(parts))]
