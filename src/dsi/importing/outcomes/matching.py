"""Finds the recording that a typed name means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from dsi.episodes.record import as_text
from dsi.errors import DsiError
from dsi.importing.names import episode_number, folded, listed, numbers_in
from dsi.importing.recording import IN_MEMORY, Recording

_SUFFIX = re.compile(r"\.(mp4|webm|avi|gif|mov|mkv|m4v|np[yz]|csv|tsv|parquet|h5|hdf5)$")
_BARE_NUMBER = re.compile(r"(\d{1,18})([.,]0+)?")
_ONLY_AN_EPISODE = re.compile(r"(?:episode|eps?)[-_ ]?(\d{1,18})", re.IGNORECASE)


class _Match(NamedTuple):
    agreeing: int
    """How many parts of the typed path, from its end, are the recording's."""
    is_elsewhere: bool
    """Whether a folder in front of those is not."""
    position: int


class NameIndex:
    """Case and a file's extension do not matter. A bare 7 finds `run_007`.

    `ep_007` finds `episode_7`, as the episodes of an array are called.

    Folders in front need not be the recording's own, since data moves, unless they name another
    run of the same kind, as `day2` does for `day1`.
    """

    def __init__(self, names: Sequence[str], places: Sequence[Sequence[Path]] = ()) -> None:
        """`places` gives for each name the paths, without a suffix, that it is also known by."""
        self.names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._by_stem: dict[str, list[tuple[int, list[str], Path | None]]] = defaultdict(list)
        for index, name in enumerate(names):
            known = [(_parts(str(place)), place) for place in places[index]] if places else []
            if not any(parts[-len(_parts(name)) :] == _parts(name) for parts, _ in known):
                self._by_stem[_parts(name)[-1]].append((index, _parts(name), None))
            for parts, place in known:
                self._by_stem[parts[-1]].append((index, parts, place))
        self._by_number = _by_number(names)

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        places = [
            [part.place for part in (each, *each.members) if part.position is None or part is each]
            for each in recordings
        ]
        is_on_disk = all(each.path != IN_MEMORY for each in recordings)
        return cls([each.name for each in recordings], places if is_on_disk else ())

    def find(self, typed: str) -> int | None:
        """The position of the name that `typed` means, if any. If several fit, it is refused."""
        match = self._match(typed)
        return match.position if match else None

    def find_all(self, typed: Iterable[str]) -> dict[str, int]:
        """Likewise. Where some name the recordings' own folder, those of others are not taken."""
        distinct = list(dict.fromkeys(typed))
        self._refuse_another_count(distinct)
        matches = {each: match for each in distinct if (match := self._match(each))}
        closest = max((match.agreeing for match in matches.values()), default=0)
        return {
            each: match.position
            for each, match in matches.items()
            if not match.is_elsewhere or match.agreeing == closest
        }

    def _refuse_another_count(self, typed: Sequence[str]) -> None:
        """People count from 1 and programs from 0, which would give each its neighbour's."""
        by_number = {int(found[1]): each for each in typed if (found := _as_number(each))}
        if self._exact.keys() & by_number.values() and not all(map(str.isdigit, self.names)):
            return  # they are the names themselves
        given, own = sorted(by_number), sorted(self._by_number)
        counts = list(range(len(self.names))), list(range(1, len(self.names) + 1))
        if len(given) > 1 and (given, own) in (counts, counts[::-1]):
            same, shifted = (self._by_number[n][0] for n in (1, 1 + own[0] - given[0]))
            raise DsiError(
                f"these count from {given[0]} and the episodes from {own[0]}, so {by_number[1]!r}"
                f" may be {self.names[same]} or {self.names[shifted]}; number them alike"
            )

    def _match(self, typed: str) -> _Match | None:
        if typed in self._exact:
            return _Match(len(_parts(typed)), False, self._exact[typed])
        # A leading apostrophe is how spreadsheets, and our own scores, mark text.
        for parts in (_parts(typed), _parts(typed.removeprefix("'"))):
            known = self._by_stem.get(parts[-1], [])
            matches = [match for each in known if (match := _compared(parts, *each))]
            if matches:
                best = max(matches, key=lambda match: (match.agreeing, not match.is_elsewhere))
                self._only(typed, [each.position for each in matches if each[:2] == best[:2]])
                return best
        number = _as_number(typed)
        found = self._by_number.get(int(number[1]), []) if number else []
        if not _BARE_NUMBER.fullmatch(typed):
            found = [each for each in found if _ONLY_AN_EPISODE.fullmatch(self.names[each])]
        return _Match(1, False, self._only(typed, found)) if found else None

    def _only(self, typed: str, found: list[int]) -> int:
        if len(found := list(dict.fromkeys(found))) > 1:
            raise DsiError(f"{typed!r} may be any of {listed(self.names[i] for i in found)}")
        return found[0]


def _as_number(typed: str) -> re.Match[str] | None:
    return _BARE_NUMBER.fullmatch(typed) or _ONLY_AN_EPISODE.fullmatch(typed)


def _parts(name: str) -> list[str]:
    parts = re.split(r"[/\\]", _SUFFIX.sub("", folded(as_text(name))))
    return [part for part in parts if part not in ("", ".", "..")] or [""]


def _compared(typed: list[str], index: int, own: list[str], place: Path | None) -> _Match | None:
    for agreeing, (given, actual) in enumerate(zip(typed[::-1], own[::-1], strict=False)):
        if given != actual:
            is_of_a_series = re.sub(r"\d+", "0", given) == re.sub(r"\d+", "0", actual)
            above = place.parents[agreeing : agreeing + 1] if place else ()
            is_beside = any((folder / given).is_dir() for folder in above)
            return None if is_of_a_series or is_beside else _Match(agreeing, True, index)
    return _Match(min(len(typed), len(own)), False, index)


def _by_number(names: Sequence[str]) -> dict[int, list[int]]:
    """A name goes by the number that it calls its episode's, or else by each that varies."""
    values = defaultdict(set)
    for name in names:
        for place, number in enumerate(numbers_in(name)):
            values[place].add(number)
    found = defaultdict(list)
    for index, name in enumerate(names):
        numbers = numbers_in(name)
        varying = [number for place, number in enumerate(numbers) if len(values[place]) > 1]
        own = episode_number(name, or_last=False)
        for number in [own] if own is not None else varying or numbers[-1:]:
            found[number].append(index)
    return found
