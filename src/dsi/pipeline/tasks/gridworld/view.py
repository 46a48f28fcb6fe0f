"""What a MiniGrid agent sees, as pixels."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.grid import Grid
from minigrid.core.world_object import Wall, WorldObj
from minigrid.minigrid_env import MiniGridEnv

from dsi.episodes.record import Array

TILE_PIXELS = 4
_FACING_UP = 3
_VIEWS_KEPT = 2**13
_WALL = Wall()

Code = tuple[int, int, int] | None


def agent_view(env: MiniGridEnv) -> Array:
    """The same picture as MiniGrid's `get_pov_render`. A view that recurs is drawn once."""
    size = env.agent_view_size
    contents = list(_contents_in_view(env))
    contents[_agent_index(size)] = env.carrying
    return _drawn(tuple([each and each.encode() for each in contents]), size).copy()


def _agent_index(size: int) -> int:
    return (size - 1) * size + size // 2


def _contents_in_view(env: MiniGridEnv) -> Iterator[WorldObj | None]:
    """Row by row, from the far left."""
    size, cells, width, height = env.agent_view_size, env.grid.grid, env.width, env.height
    x, y, forward_x, forward_y = map(int, (*env.agent_pos, *DIR_TO_VEC[env.agent_dir]))
    for ahead in reversed(range(size)):
        for right in range(-(size // 2), size // 2 + 1):
            column = x + ahead * forward_x - right * forward_y
            row = y + ahead * forward_y + right * forward_x
            inside = 0 <= column < width and 0 <= row < height
            yield cells[row * width + column] if inside else _WALL


@lru_cache(_VIEWS_KEPT)
def _drawn(codes: tuple[Code, ...], size: int) -> Array:
    visible, agent = _visible(tuple(map(_is_opaque, codes)), size), _agent_index(size)
    tiles = [
        _tile(code if lit else None, index == agent, lit)
        for index, (code, lit) in enumerate(zip(codes, visible, strict=True))
    ]
    rows = np.array(tiles).reshape(size, size, TILE_PIXELS, TILE_PIXELS, 3).swapaxes(1, 2)
    return rows.reshape(size * TILE_PIXELS, size * TILE_PIXELS, 3)


@lru_cache(_VIEWS_KEPT)
def _visible(opaque: tuple[bool, ...], size: int) -> list[bool]:
    grid = Grid(size, size)
    grid.grid = [_WALL if each else None for each in opaque]
    return list(map(bool, grid.process_vis((size // 2, size - 1)).T.flat))


@lru_cache
def _is_opaque(code: Code) -> bool:
    content = code and WorldObj.decode(*code)
    return content is not None and not content.see_behind()


@lru_cache
def _tile(code: Code, has_agent: bool, lit: bool) -> Array:
    facing = _FACING_UP if has_agent else None
    tile: Array = Grid.render_tile(code and WorldObj.decode(*code), facing, lit, TILE_PIXELS)
    return tile.astype(np.uint8)
