"""Video. Two boxes must be pushed into a hole, by a player who often moves at random.

A box at the wrong wall can never come back, but the player goes on until the time limit.
"""

from functools import cache

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.mistakes.world import World

_ROOM = """
#########
#.......#
#.....o.#
#..#....#
#.......#
#...#...#
#.......#
#.......#
#########
""".split()  # noqa: SIM905
_SIDE, _TILE, _RANDOM_MOVES, _DISCOUNT = len(_ROOM), 7, 0.4, 0.95
_CELLS = np.array(list("".join(_ROOM)))
_OPEN = np.flatnonzero(_CELLS != "#")
_SUNK = len(_OPEN)  # in place of a cell, for a box that is in the hole
_SHAPE = _SUNK, _SUNK + 1, _SUNK + 1


class Sokoban(World):
    """A state numbers the places of the player and of both boxes."""

    limit, tolerance = 60, 1

    def __init__(self, rng: np.random.Generator) -> None:
        self.after, self.best, self.sunk, solvable = _rules()
        self.start = rng.choice(solvable, 1)

    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        draws = rng.random((len(states), 5))
        is_allowed = self.best[states[:, 0]] | (draws[:, 4:] < _RANDOM_MOVES)
        return np.asarray(self.after[states, (draws[:, :4] * is_allowed).argmax(1)[:, None]])

    def result(self, states: Array) -> Array:
        return np.asarray(self.sunk[states[:, 0]] == 2, int)

    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        tiles = np.full((len(states), _SIDE**2, _TILE, _TILE, 3), 25, np.uint8)
        tiles[:, _CELLS == "#"], tiles[:, _CELLS == "o"] = (105, 105, 115), (50, 80, 210)
        for frame, state in zip(tiles, states[:, 0], strict=True):
            player, *boxes = np.unravel_index(state, _SHAPE)
            frame[_OPEN[[box for box in boxes if box != _SUNK]], 1:-1, 1:-1] = 220, 160, 50
            frame[_OPEN[player], 2:-2, 2:-2] = 90, 220, 120
        grid = tiles.reshape(-1, _SIDE, _SIDE, _TILE, _TILE, 3).swapaxes(2, 3)
        return grid.reshape(-1, _SIDE * _TILE, _SIDE * _TILE, 3)


@cache
def _rules() -> tuple[Array, Array, Array, Array]:
    """By state: what each move leads to, the best moves and the boxes sunk. Then the starts."""
    number = np.full(len(_CELLS), -1)
    number[_OPEN] = range(_SUNK)
    hole, (player, *boxes) = number[_CELLS == "o"][0], np.indices(_SHAPE).reshape(3, -1)
    results = []
    for move in (-_SIDE, 1, _SIDE, -1):
        neighbour = np.append(number[_OPEN + move], -1)  # a wall is -1, and leads to itself
        target = neighbour[player]
        behind = neighbour[target]
        is_jammed = (behind < 0) | (behind == boxes[0]) | (behind == boxes[1])
        moves = (target >= 0) & ~(((target == boxes[0]) | (target == boxes[1])) & is_jammed)
        pushed = np.where(behind == hole, _SUNK, behind)
        places = [np.where(moves & (target == box), pushed, box) for box in boxes]
        results.append(np.ravel_multi_index([np.where(moves, target, player), *places], _SHAPE))
    after, sunk = np.column_stack(results), np.sum(np.equal(boxes, _SUNK), 0)
    gains, values = sunk[after] - sunk[:, None], np.zeros(len(sunk))
    for _ in range(Sokoban.limit):
        by_move = gains + _DISCOUNT * values[after]
        values = by_move.max(1)
    are_apart = (player != boxes[0]) & (player != boxes[1]) & (boxes[0] != boxes[1])
    is_start = are_apart & (sunk == 0) & (np.not_equal(boxes, hole).all(0)) & (values > 1)
    return after, by_move >= values[:, None] - 1e-9, sunk, np.flatnonzero(is_start)
