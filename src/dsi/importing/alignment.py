"""Which row of each stream goes with each step."""

from typing import NamedTuple

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError

_SHARE_OF_DURATION = 0.05


class Timeline(NamedTuple):
    key: str
    rows: int
    times: Array | None


def rows_at(steps: Array, lead: Timeline, other: Timeline) -> Array:
    """The rows of `other` at these `steps` of `lead`.

    One row more or less is the last observation, which has no action: the last row is repeated.
    Streams at other rates are matched by time, each from its own start.
    """
    if other.rows and abs(lead.rows - other.rows) <= 1:
        return steps.clip(max=other.rows - 1)
    problem = f"its streams differ in length: {lead.key} {lead.rows}, {other.key} {other.rows}"
    if lead.times is None or other.times is None or min(lead.rows, other.rows) < 2:
        raise DsiError(problem)
    wanted, given = lead.times - lead.times[0], other.times - other.times[0]
    period = max(wanted[-1] / (lead.rows - 1), given[-1] / (other.rows - 1))
    if abs(wanted[-1] - given[-1]) > max(1.5 * period, _SHARE_OF_DURATION * wanted[-1]):
        raise DsiError(f"{problem}, and last {wanted[-1]:.2f} s and {given[-1]:.2f} s")
    # Never a later row, which would show an event before it happens.
    return np.asarray(np.searchsorted(given, wanted[steps] + 1e-6, side="right") - 1)
