"""What is known of a recording besides its steps."""

from collections.abc import Mapping
from typing import NamedTuple

from dsi.episodes.record import Outcome


class Label(NamedTuple):
    outcome: Outcome | None
    tags: Mapping[str, str]
