"""Names in messages and in comparisons."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

NAME_COLUMNS = (
    *("episode", "episode_index", "episode_id", "demo"),
    *("name", "file", "filename", "file_name", "video"),
)
"""The headings of a column that names episodes. The first is the documented one."""

_WORDS_FOR_EPISODE = ("episode", "ep", "eps")


def listed(names: Iterable[object], shown: int = 10) -> str:
    every = list(map(str, names))
    more = f" and {len(every) - shown} more" if len(every) > shown else ""
    return ", ".join(every[:shown]) + more


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def folded(text: str) -> str:
    """Without the differences that people do not see or mean."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def column_key(heading: str) -> str:
    return re.sub(r"[ _-]+", "_", folded(heading))


def words_in(name: str) -> list[str]:
    """Of `TimeUS (raw)`: time, us and raw."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def in_number_order(name: object) -> list[str | int]:
    """A sort key that puts demo_2 before demo_10."""
    parts = re.split(r"(\d{1,18})", str(name))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def numbers_in(name: str) -> list[int]:
    """Those that may count episodes: not a seed's, nor a folder's if the file has its own."""
    return [number for _, number in _labelled_numbers(name)]


def episode_number(name: str, or_last: bool = True) -> int | None:
    """The number that `name` calls its episode's, as `episode_3_cam_1` does, or else its last."""
    numbers = _labelled_numbers(name)
    if called := [number for word, number in numbers if word in _WORDS_FOR_EPISODE]:
        return called[-1]
    return numbers[-1][1] if numbers and or_last else None


def _labelled_numbers(name: str) -> list[tuple[str, int]]:
    for text in (name.rpartition("/")[2], name):
        found = re.findall(r"([^\W\d_]*)[-_= ]?(\d{1,18})", folded(text))
        if numbers := [(word, int(n)) for word, n in found if word not in ("seed", "mp")]:
            return numbers
    return []
