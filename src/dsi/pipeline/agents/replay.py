"""What a game offers so that its episodes can be attacked, and what spares it whole replays."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from dsi.episodes.record import Episode, Outcome

WIN = "win"

Plan = tuple[int, Collection[int]]
"""An episode's seed, and the steps at which its action is attacked."""

StateT = TypeVar("StateT")
OutcomeT = TypeVar("OutcomeT")

_SPACING = 16  # steps between bookmarks


class Player(Protocol):
    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]: ...

    def outcomes(self, plans: Sequence[Plan]) -> Sequence[Outcome | None]:
        """Those of `episodes`, found faster."""


class Bookmarks(Generic[StateT]):
    """Moments of unattacked episodes, from which a replay can go on."""

    def __init__(self) -> None:
        self._by_seed: dict[int, dict[int, StateT]] = {}

    def start(self, plan: Plan) -> tuple[int, StateT] | None:
        """The last step before the plan's attack that has a bookmark, and the state there."""
        marks = self._by_seed.get(plan[0], {})
        step = max((each for each in marks if _precedes_attack(each, plan)), default=None)
        return None if step is None else (step, marks[step])

    def offer(self, plan: Plan, step: int, state: Callable[[], StateT]) -> None:
        """Call this before each action. `state` is asked for only if it will be kept."""
        if step and step % _SPACING == 0 and _precedes_attack(step, plan):
            marks = self._by_seed.setdefault(plan[0], {})
            if step not in marks:
                marks[step] = state()


def _precedes_attack(step: int, plan: Plan) -> bool:
    return all(step <= attacked for attacked in plan[1])


def once_each(
    plans: Sequence[Plan], play: Callable[[list[Plan]], Iterable[OutcomeT]]
) -> list[OutcomeT]:
    """The outcome of every plan, though equal ones are played only once."""
    keys: list[Plan] = [(seed, frozenset(attacked)) for seed, attacked in plans]
    distinct = list(dict.fromkeys(keys))
    found = dict(zip(distinct, play(distinct), strict=True))
    return [found[key] for key in keys]
