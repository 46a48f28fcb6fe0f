"""MiniGrid's DoorKey in pixels: fetch the key, open the door, and reach the goal for one reward."""

from typing import Any

import gymnasium as gym
import numpy as np
from minigrid.core.actions import Actions
from minigrid.envs.doorkey import DoorKeyEnv

from dsi.agents.dqn.game import Game
from dsi.episodes.record import Array
from dsi.tasks.gridworld.view import TILE_PIXELS, agent_view

_ROOM_CELLS = 5
_VIEW_CELLS = 5
_USEFUL_ACTIONS = Actions.left, Actions.right, Actions.forward, Actions.pickup, Actions.toggle


class DoorKey(DoorKeyEnv):
    def __init__(self) -> None:
        super().__init__(size=_ROOM_CELLS, agent_view_size=_VIEW_CELLS)
        side = _VIEW_CELLS * TILE_PIXELS
        self.observation_space = gym.spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.action_space = gym.spaces.Discrete(len(_USEFUL_ACTIONS))

    def gen_obs(self) -> Array:
        return agent_view(self)

    def step(self, action: Any) -> Any:
        return super().step(_USEFUL_ACTIONS[action])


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
)
