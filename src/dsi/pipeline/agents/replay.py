"""What a game offers so that its episodes can be attacked."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from dsi.episodes.record import Episode, Outcome

WIN = "win"

Plan = tuple[int, Collection[int]]
"""An episode's seed, and the steps at which its action is attacked."""


class Player(Protocol):
    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]: ...

    def outcomes(self, plans: Sequence[Plan]) -> Sequence[Outcome | None]:
        """Those of `episodes`, found faster."""
