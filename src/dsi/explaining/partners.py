"""For a failure's moment, the step of a success that was reached in the most similar way."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.explaining.states import States

_MOST_CANDIDATES, _MOST_STEPS = 200, 400
_TIME_WEIGHT = 1.0  # of the squared difference in time, as a share of the mean length
_OTHER_TASK = 1e3


def find_partners(
    states: States, moments: Mapping[int, int], candidates: Sequence[int], reach: int
) -> dict[int, tuple[int, int]]:
    """From each episode's step to a candidate and its step.

    Only the steps before the moment are compared, since the moment is where the two should part.
    """
    if not moments or not candidates:
        return {}
    episodes, before = states.episodes, -np.array([1 + reach // 2, 2 * reach, 4 * reach])

    def approaches(index: int, steps: Array) -> Array:
        weighted = states.at(index, steps[:, None] + before) * np.sqrt(states.weights / len(before))
        rows: Array = weighted.reshape(len(steps), -1)
        return rows

    times = np.array(list(moments.values()))[:, None]
    wanted = np.concatenate(list(map(approaches, moments, times)))
    tasks = np.array([episodes.tags[index].get("task", "") for index in moments])
    least, found = np.full(len(moments), np.inf), np.zeros((len(moments), 2), int)
    for index in candidates[:: -(-len(candidates) // _MOST_CANDIDATES)]:
        steps = states.spread_steps(index, _MOST_STEPS)
        offered = approaches(index, steps)
        # Squared distances, less what is the same for every candidate.
        distances = np.square(offered).sum(1) - 2 * wanted @ offered.T
        distances += _TIME_WEIGHT * np.square((steps - times) / episodes.lengths.mean())
        distances += _OTHER_TASK * (tasks != episodes.tags[index].get("task", ""))[:, None]
        is_nearer = distances.min(1) < least
        least[is_nearer] = distances.min(1)[is_nearer]
        found[is_nearer, 0], found[is_nearer, 1] = index, steps[distances.argmin(1)[is_nearer]]
    return {
        index: (other, step) for index, (other, step) in zip(moments, found.tolist(), strict=True)
    }
