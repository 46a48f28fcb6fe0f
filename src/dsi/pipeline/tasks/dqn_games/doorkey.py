"""MiniGrid's DoorKey in pixels: fetch the key, open the door, and reach the goal for one reward."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import gymnasium as gym
import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.world_object import Door
from minigrid.envs.doorkey import DoorKeyEnv

from dsi.episodes.record import Array
from dsi.pipeline.agents.settings import Game
from dsi.pipeline.tasks.gridworld.view import TILE_PIXELS, agent_view

_ROOM_CELLS = 5
_VIEW_CELLS = 5
_USEFUL_ACTIONS = Actions.left, Actions.right, Actions.forward, Actions.pickup, Actions.toggle


class DoorKey(DoorKeyEnv):
    def __init__(self, size: int = _ROOM_CELLS) -> None:
        super().__init__(size=size, agent_view_size=_VIEW_CELLS)
        side = _VIEW_CELLS * TILE_PIXELS
        self.observation_space = gym.spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.action_space = gym.spaces.Discrete(len(_USEFUL_ACTIONS))
        self.made_progress = False
        """Whether the last step took the key, unlocked the door or reached the goal."""

    def gen_obs(self) -> Array:
        return agent_view(self)

    def step(self, action: Any) -> Any:
        ahead, held = self.grid.get(*self.front_pos), self.carrying
        was_locked = isinstance(ahead, Door) and ahead.is_locked
        result = super().step(_USEFUL_ACTIONS[action])
        is_unlocked = was_locked and isinstance(ahead, Door) and not ahead.is_locked
        self.made_progress = is_unlocked or self.carrying is not held or result[2]
        return result

    def best_action(self) -> int:
        """The first of a shortest way to the key, the door or the goal, by breadth-first search."""
        cells = {(x, y): self.grid.get(x, y) for x in range(self.width) for y in range(self.height)}
        is_shut = any(isinstance(each, Door) and not each.is_open for each in cells.values())
        wanted, last = ("door", Actions.toggle) if is_shut else ("goal", Actions.forward)
        if not self.carrying:
            wanted, last = "key", Actions.pickup
        start = int(self.agent_pos[0]), int(self.agent_pos[1]), int(self.agent_dir)
        first_action: dict[tuple[int, int, int], Actions | None] = {start: None}
        for x, y, facing in (queue := [start]):
            ahead = x + int(DIR_TO_VEC[facing][0]), y + int(DIR_TO_VEC[facing][1])
            content, taken = cells[ahead], first_action[x, y, facing]
            if content and content.type == wanted:
                return _USEFUL_ACTIONS.index(last if taken is None else taken)
            moves = {
                Actions.left: (x, y, (facing - 1) % 4),
                Actions.right: (x, y, (facing + 1) % 4),
            }
            if content is None or content.can_overlap():
                moves[Actions.forward] = *ahead, facing
            for action, pose in moves.items():
                if pose not in first_action:
                    first_action[pose] = action if taken is None else taken
                    queue.append(pose)
        raise LookupError(f"no way to the {wanted}")


GAME = Game(
    "doorkey",
    lambda _: DoorKey(),
    stack=1,
    frame=np.array,
    convolutions=((16, TILE_PIXELS, TILE_PIXELS),),
    hidden=128,
    # Views differ in a few dim pixels, which a network is slow to notice unless standardised.
    pixel_mean=90,
    pixel_scale=50,
    expert=DoorKey.best_action,
    is_critical=attrgetter("made_progress"),
)
LARGER_GAME = replace(
    GAME, name="doorkey-6x6", make=lambda _: DoorKey(_ROOM_CELLS + 1), side_by_side=32
)
