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


def in_number_order(name: object) -> list[str | int]:
    """A sort key that puts demo_2 before demo_10."""
    parts = re.split(r"(\d{1,18})", str(name))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def last_number(name: str) -> int | None:
    found = re.search(r"(\d{1,18})$", name)
    return int(found[1]) if found else None
