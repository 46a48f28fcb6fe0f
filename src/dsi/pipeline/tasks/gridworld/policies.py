"""The scripted GridWorld policies."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from dsi.pipeline.tasks.gridworld.walk import Cell, Walk, neighbours

RANDOM_MOVES = 24
SHARE_THAT_FETCH_THE_KEY = 0.15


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
