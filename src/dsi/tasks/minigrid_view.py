"""What a MiniGrid agent sees, as pixels."""

import numpy as np
from minigrid.core.grid import Grid
from minigrid.minigrid_env import MiniGridEnv

from dsi.episodes.record import Array

TILE_PIXELS = 4
_FACING_UP = 3


def agent_view(env: MiniGridEnv) -> Array:
    """The same picture as MiniGrid's `get_pov_render`, several times sooner."""
    grid, visible = env.gen_obs_grid()
    size = grid.width
    agent = (size - 1) * size + size // 2
    tiles = [
        Grid.render_tile(content, _FACING_UP if index == agent else None, lit, TILE_PIXELS)
        for index, (content, lit) in enumerate(zip(grid.grid, visible.T.flat, strict=True))
    ]
    rows = np.array(tiles).reshape(size, size, TILE_PIXELS, TILE_PIXELS, 3).swapaxes(1, 2)
    return rows.reshape(size * TILE_PIXELS, size * TILE_PIXELS, 3).astype(np.uint8)
