"""What a game offers so that its episodes can be attacked."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from dsi.episodes.record import Episode

WIN = "win"

Plan = tuple[int, Collection[int]]
"""An episode's seed, and the steps at which its action is attacked."""


class Player(Protocol):
    """A module of `dsi.agents` makes one in `player_of(policy, provenance of stored episodes)`."""

    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]: ...

    def outcomes(self, plans: Sequence[Plan]) -> list[str]:
        """Those of `episodes`, found faster."""
