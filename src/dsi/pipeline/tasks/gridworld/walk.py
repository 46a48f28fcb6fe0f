"""MiniGrid's key corridor, and the scripted policies that walk it.

It is recorded as the paper does: one frame for each move to a new cell.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.world_object import Door, Key, WorldObj
from minigrid.envs.keycorridor import KeyCorridorEnv

from dsi.episodes.record import Array, Episode
from dsi.pipeline.tasks.gridworld.view import agent_view

Cell = tuple[int, int]
_STEPS: list[Cell] = [(int(x), int(y)) for x, y in DIR_TO_VEC]

# Of the explorer.
RANDOM_MOVES = 24
SHARE_THAT_FETCH_THE_KEY = 0.15


class _KeyCorridor(KeyCorridorEnv):
    def gen_obs(self) -> dict[str, Any]:
        return {}  # nothing reads the symbolic view, which is most of a step's cost


class Walk:
    """One episode in the making. Turning, opening and picking up are part of a move."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.env = _KeyCorridor(room_size=6, num_rows=3)
        self.env.reset(seed=seed)
        grid = self.env.grid
        cells = [(x, y) for x in range(grid.width) for y in range(grid.height)]
        self.doors = [cell for cell in cells if isinstance(self._at(cell), Door)]
        self.key = next(cell for cell in cells if isinstance(self._at(cell), Key))
        self.locked_door = next(cell for cell in self.doors if not self.can_enter(cell))
        self.goal = next(cell for cell in cells if self._at(cell) is self.env.obj)
        self.succeeded = False
        self._frames: list[Array] = []
        self._moves: list[int] = []
        self._rewards: list[float] = []
        self._truth: list[dict[str, bool]] = []
        self._lost_key_at: int | None = None
        self._record()

    @property
    def position(self) -> Cell:
        x, y = self.env.agent_pos
        return int(x), int(y)

    def can_enter(self, cell: Cell) -> bool:
        content = self._at(cell)
        if isinstance(content, Door):
            return not content.is_locked or isinstance(self.env.carrying, Key)
        return content is None

    def move(self, cell: Cell, detour: bool = False) -> None:
        """Go to a neighbouring cell. At the goal, pick it up from where we stand instead."""
        content, reward = self._at(cell), 0.0
        if cell == self.goal:
            self._face(next(c for c in neighbours(self.position) if self._at(c) is None))
            self.env.step(Actions.drop)
        self._face(cell)
        was_closed = isinstance(content, Door) and not content.is_open
        if was_closed:
            self.env.step(Actions.toggle)
        elif content is not None and content.can_pickup():
            _, earned, self.succeeded, _, _ = self.env.step(Actions.pickup)
            reward = float(earned)
        if not self.succeeded:
            self.env.step(Actions.forward)
        key_taken = content is not None and content is self.env.carrying and not self.succeeded
        door_opened = was_closed and self.position == cell
        self._record(reward, door_opened, key_taken, detour)
        if key_taken:
            self._start_second_leg()

    def lose_key(self) -> None:
        """For good: it lands nowhere. The next frame is the first to show that."""
        self.env.carrying = None
        self._lost_key_at = len(self._frames)

    def _start_second_leg(self) -> None:
        for cell in self.doors:
            door = self._at(cell)
            assert isinstance(door, Door)
            door.is_open = False
        self._record()

    def episode(self, outcome: str) -> Episode:
        """The action of a step is the direction faced in the next frame."""
        return Episode(
            np.stack(self._frames),
            outcome,
            actions=np.array(self._moves[1:], np.uint8),
            rewards=np.array(self._rewards[1:]),
            seed=self.seed,
            truth={key: np.array([step[key] for step in self._truth]) for key in self._truth[0]},
        )

    def _at(self, cell: Cell) -> WorldObj | None:
        return self.env.grid.get(*cell)

    def _face(self, cell: Cell) -> None:
        direction = neighbours(self.position).index(cell)
        while self.env.agent_dir != direction:
            one_to_the_left = (self.env.agent_dir - direction) % 4 == 1
            self.env.step(Actions.left if one_to_the_left else Actions.right)

    def _record(
        self,
        reward: float = 0.0,
        door_opened: bool = False,
        key_taken: bool = False,
        detour: bool = False,
    ) -> None:
        self._frames.append(agent_view(self.env))
        self._moves.append(self.env.agent_dir)
        self._rewards.append(reward)
        self._truth.append(
            {
                "door_opened": door_opened,
                "key_taken": key_taken,
                "in_doorway": self.position in self.doors,
                "detour": detour,
                "cause": len(self._truth) == self._lost_key_at,
            }
        )


def neighbours(cell: Cell) -> list[Cell]:
    """In the order of MiniGrid's directions."""
    return [(cell[0] + x, cell[1] + y) for x, y in _STEPS]


def shortest_path(start: Cell, target: Cell, can_enter: Callable[[Cell], bool]) -> list[Cell]:
    """The cells after `start` on a shortest way, by depth-first search with branch and bound."""

    def distance_left(cell: Cell) -> int:
        return abs(cell[0] - target[0]) + abs(cell[1] - target[1])

    @cache
    def options(cell: Cell) -> list[Cell]:
        """The most promising comes last."""
        free = [each for each in neighbours(cell) if each == target or can_enter(each)]
        return sorted(free, key=distance_left, reverse=True)

    best: list[Cell] | None = None
    fewest_moves: dict[Cell, int] = {}
    stack = [[start]]
    while stack:
        path = stack.pop()
        cell = path[-1]
        if len(path) >= fewest_moves.get(cell, math.inf):
            continue
        if best is not None and len(path) + distance_left(cell) >= len(best):
            continue
        fewest_moves[cell] = len(path)
        if cell == target:
            best = path
            continue
        stack += [[*path, each] for each in options(cell)]
    if best is None:
        raise LookupError(f"no way from {start} to {target}")
    return best[1:]


def optimal(walk: Walk, rng: np.random.Generator) -> None:
    """Policy A: the shortest way to the key, then to the goal."""
    _go_to(walk, walk.key)
    _go_to(walk, walk.goal)


def explorer(walk: Walk, rng: np.random.Generator) -> None:
    """Moves at random, now and then after fetching the key. It never takes the goal."""
    moves = RANDOM_MOVES
    if rng.random() < SHARE_THAT_FETCH_THE_KEY:
        _go_to(walk, walk.key)
        moves = int(rng.integers(1, RANDOM_MOVES + 1))
    _wander(walk, moves, rng)


def clumsy(walk: Walk, rng: np.random.Generator) -> None:
    """As A, but it loses the key on the way. Locked out, it paces for as long as A would go on."""
    _go_to(walk, walk.key)
    path = shortest_path(walk.position, walk.goal, walk.can_enter)
    before_door = path.index(walk.locked_door)
    mistake = rng.integers(before_door)
    for index, cell in enumerate(path[:before_door]):
        if index == mistake:
            walk.lose_key()
        walk.move(cell)
    _wander(walk, len(path) - before_door, rng)


def detouring(walk: Walk, rng: np.random.Generator) -> None:
    """Policy B: as A, but after the key it visits a door that A does not pass."""
    _go_to(walk, walk.key)
    direct = {walk.position, *shortest_path(walk.position, walk.goal, walk.can_enter)}
    doors = [door for door in walk.doors if door not in direct]
    for target in (doors[rng.integers(len(doors))], walk.goal):
        for cell in shortest_path(walk.position, target, walk.can_enter):
            walk.move(cell, detour=cell not in direct)


def _wander(walk: Walk, moves: int, rng: np.random.Generator) -> None:
    for _ in range(moves):
        options = [cell for cell in neighbours(walk.position) if walk.can_enter(cell)]
        walk.move(options[rng.integers(len(options))])


def _go_to(walk: Walk, target: Cell) -> None:
    for cell in shortest_path(walk.position, target, walk.can_enter):
        walk.move(cell)
