"""Video, from the agent's own view in MiniGrid. It needs the key that has the door's colour.

It sees the door at the start, then walks from key to key, and sometimes takes a wrong one. The
door is mostly out of view by then, and the episode ends only when the agent tries it.
"""

from typing import Any

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.mistakes.world import World

_SIDE, _KEYS, _RANDOM_MOVES, _CONFUSION = 10, 4, 0.25, 0.3
_COLOURS = "red", "blue"
_POSES = _SIDE, _SIDE, 4
_X, _Y, _HEADING = np.indices(_POSES).reshape(3, -1)
_AHEAD = (np.array([_X, _Y]) + np.array([[1, 0, -1, 0], [0, 1, 0, -1]])[:, _HEADING]).clip(0, 9)
_SEEKING, _CARRYING, _DONE = range(3)


class Keys(World):
    """A state is the pose, the key that is sought or carried, and the phase."""

    limit, tolerance = 120, 1

    def __init__(self, rng: np.random.Generator) -> None:
        self.door = _SIDE - 1, int(rng.integers(1, _SIDE - 1))
        self.colour, self.fitting = rng.integers(2), rng.integers(_KEYS)
        # No two keys touch, so they never wall the agent in.
        spots = [(x, y) for x in range(6, 0, -1) for y in range(1, 9) if (x + y) % 3 == 0]
        self.keys = [spots[n] for n in np.sort(rng.choice(len(spots), _KEYS, replace=False))]
        to_keys = [_route(self.keys, key) for key in self.keys]
        to_door = [_route([k for k in self.keys if k != key], self.door) for key in self.keys]
        # By phase, key and pose.
        self.after = np.array([[after for after, _ in each] for each in (to_keys, to_door)])
        self.distance = np.array([[steps for _, steps in each] for each in (to_keys, to_door)])
        self.start = np.array([np.ravel_multi_index((7, self.door[1], 0), _POSES), 0, _SEEKING])

    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        (pose, key, phase), draws = states.T, rng.random((len(states), 4))
        options = self.after[phase, key, pose]
        distances = self.distance[phase[:, None], key[:, None], options]
        chosen = (distances * (draws[:, 3:] > _RANDOM_MOVES) + draws[:, :3]).argmin(1)
        has_arrived = self.distance[phase, key, pose] == 0
        goes_on = (phase == _CARRYING) | (key == self.fitting) | (draws[:, 0] < _CONFUSION)
        pose = np.where(has_arrived, pose, options[np.arange(len(states)), chosen])
        return np.column_stack(
            [pose, key + (has_arrived & ~goes_on), phase + has_arrived * goes_on]
        )

    def result(self, states: Array) -> Array:
        return np.where(states[:, 2] == _DONE, np.where(states[:, 1] == self.fitting, 1, -1), 0)

    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        from minigrid.core.grid import Grid
        from minigrid.core.world_object import Door, Key
        from minigrid.envs.empty import EmptyEnv

        room: Any = EmptyEnv(size=_SIDE)
        room.grid = Grid(_SIDE, _SIDE)
        room.grid.wall_rect(0, 0, _SIDE, _SIDE)
        room.grid.set(*self.door, door := Door(_COLOURS[self.colour], is_locked=True))
        for number, spot in enumerate(self.keys):
            room.grid.set(*spot, Key(_COLOURS[self.colour ^ (number != self.fitting)]))
        frames = []
        for pose, key, phase in states.tolist():
            if phase == _CARRYING and room.carrying is None:
                room.carrying = room.grid.get(*self.keys[key])
                room.grid.set(*self.keys[key], None)
            door.is_open = phase == _DONE and key == self.fitting
            room.agent_pos, room.agent_dir = (_X[pose], _Y[pose]), _HEADING[pose]
            frames.append(room.get_pov_render(8))
        return np.stack(frames)


def _route(obstacles: list[tuple[int, int]], goal: tuple[int, int]) -> tuple[Array, Array]:
    """By pose: where turning left, right or walking leads, and the steps until it faces `goal`."""
    is_free = np.pad(np.ones((_SIDE - 2, _SIDE - 2), bool), 1)
    is_free[tuple(np.transpose(obstacles))] = False
    x, y = np.where(is_free[tuple(_AHEAD)], _AHEAD, [_X, _Y])
    poses = (_X, _Y, (_HEADING - 1) % 4), (_X, _Y, (_HEADING + 1) % 4), (x, y, _HEADING)
    after = np.column_stack([np.ravel_multi_index(each, _POSES) for each in poses])
    distance = np.where((goal == _AHEAD.T).all(1), 0, _SIDE**2)
    for _ in range(3 * _SIDE):
        distance = np.minimum(distance, distance[after].min(1) + 1)
    return after, distance
