"""Which outcomes count as a success."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Self

from dsi.episodes.record import Outcome
from dsi.errors import DsiError


@dataclass(frozen=True)
class Success:
    wanted: Outcome
    """A class, or the lowest return."""

    @classmethod
    def among(cls, outcomes: Sequence[Outcome], chosen: Outcome | None) -> Self:
        """By default the class `success`, or a return of at least the median."""
        if classes := sorted({each for each in outcomes if isinstance(each, str)}):
            wanted = "success" if chosen is None else str(chosen)
            if wanted not in classes and (wanted, classes) != ("success", ["failure"]):
                raise DsiError(f"--success must name one of the outcomes: {', '.join(classes)}")
            return cls(wanted)
        if chosen is not None:
            try:
                return cls(float(chosen))
            except ValueError:
                raise DsiError(f"--success must be a return, not {chosen!r}") from None
        returns = sorted(map(float, outcomes))
        # Where most returns are the lowest, the median would leave no failures.
        above_the_lowest = next((each for each in returns if each > returns[0]), returns[0])
        return cls(max(median_high(returns), above_the_lowest))

    def includes(self, outcome: Outcome) -> bool:
        if isinstance(self.wanted, str) or isinstance(outcome, str):
            return outcome == self.wanted
        return outcome >= self.wanted
