"""A scripted pick-and-place on 28 signals. Some episodes have a fault; all have decoys."""

from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv

from dsi.episodes.record import Array, Episode

GRIPPER, CUBE, GOAL = slice(0, 3), slice(3, 6), slice(25, 28)
_OPEN, _CLOSED = 1.0, -1.0
_FAULTS = {"drop": 0.4 / 3, "misalign": 0.4 / 3, "bump": 0.4 / 3, "none": 0.6}
_TABLE_CENTRE = np.array([1.34, 0.75, 0.425])


class _Arm(MujocoFetchPickAndPlaceEnv):  # type: ignore[misc]
    """gymnasium-robotics 1.4.2 misreads the joint types of MuJoCo 4.2, so joints go by name."""

    def _initialize_simulation(self) -> None:
        def set_position(model: Any, data: Any, name: str, value: Any) -> None:
            data.joint(name).qpos[:] = value

        def read_robot(model: Any, data: Any, names: list[str]) -> tuple[Array, Array]:
            joints = [data.joint(name) for name in names if name.startswith("robot")]
            return np.hstack([j.qpos for j in joints]), np.hstack([j.qvel for j in joints])

        self._utils: Any = SimpleNamespace(**vars(self._utils))
        self._utils.set_joint_qpos, self._utils.robot_get_obs = set_position, read_robot
        super()._initialize_simulation()


class FaultyFetch(gym.Env[Array, Array]):
    """The gripper opens with the cube, its position sensor slips, or the cube is knocked away."""

    def __init__(self) -> None:
        self._arm = _Arm()
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (28,), np.float64)
        self.action_space = self._arm.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        rng = self.np_random
        state, _ = self._arm.reset(seed=int(rng.integers(2**31)))
        cube = self._arm.goal = state["achieved_goal"]
        while np.linalg.norm((self._arm.goal - cube)[:2]) < 0.14:
            self._arm.goal = _TABLE_CENTRE + rng.uniform([-0.13, -0.15, 0.07], [0.13, 0.15, 0.2])
        self._steps, self._length, self._delay = 0, rng.integers(60, 81), rng.integers(16)
        self._speed, self._fault = (
            rng.uniform(0.45, 0.9),
            rng.choice(list(_FAULTS), p=[*_FAULTS.values()]),
        )
        self._wait, angle = rng.integers(3), rng.uniform(0, 2 * np.pi)
        self._heading = np.array([np.cos(angle), np.sin(angle), 0])
        starts = rng.choice(np.arange(3, self._length - 8, 5), rng.integers(2, 4), replace=False)
        self._decoys = {int(start): rng.choice(["jerk", "pause"]) for start in starts}
        self._slip = np.zeros(3)
        self.fault_step: int | None = None
        return self._observe(state), {}

    def step(self, action: Array) -> Any:
        move, fingers = self._with_decoys(self._speed * np.asarray(action[:3])), action[3]
        if self.fault_step is None and self._steps >= self._delay and self._fault_is_possible():
            self.fault_step = None if self._wait else self._steps
            self._wait -= 1
        if self.fault_step is not None and self._steps < self.fault_step + 3:
            fingers = self._strike(fingers)
        state, reward, _, _, info = self._arm.step(np.append(move, fingers))
        self._steps += 1
        return self._observe(state), reward, False, bool(self._steps >= self._length), info

    def _with_decoys(self, move: Array) -> Array:
        move = move + self.np_random.normal(0, 0.03, 3)
        ages = {self._steps - start: kind for start, kind in self._decoys.items()}
        if self._steps < self._delay or "pause" in map(ages.get, range(4)):
            return np.zeros(3)
        is_clear = self._gripper[2] > _TABLE_CENTRE[2] + 0.06  # a jerk down there would do harm
        is_jerked = "jerk" in map(ages.get, range(2)) and is_clear
        return np.array([self._heading[1], self._heading[0], 0.5]) if is_jerked else move

    def _fault_is_possible(self) -> bool:
        is_above_cube = np.linalg.norm((self._gripper - self._cube)[:2]) < 0.03
        is_lifted = self._cube[2] > _TABLE_CENTRE[2] + 0.02
        return bool({"drop": is_lifted, "misalign": is_above_cube, "bump": True}.get(self._fault))

    def _strike(self, fingers: float) -> float:
        if self._fault == "misalign":
            self._slip[0] = np.copysign(0.065, self._heading[0])
        if self._fault == "bump":
            self._arm.data.joint("object0:joint").qvel[:3] = 0.6 * self._heading
        return _OPEN if self._fault == "drop" else fingers

    def _observe(self, state: dict[str, Array]) -> Array:
        signals = np.concatenate([state["observation"], self._arm.goal])
        self._gripper, self._cube = signals[GRIPPER].copy(), signals[CUBE].copy()
        signals[GRIPPER] += self._slip
        return signals


class _PickAndPlace:
    """It looks for the cube once, and never tries again."""

    def reset(self) -> None:
        self._waypoints: list[tuple[Array, float]] = []

    def __call__(self, observation: Array) -> Array:
        if not self._waypoints:
            cube = observation[CUBE].copy()
            reach = [(cube + np.array([0, 0, 0.09]), _OPEN), (cube, _OPEN)]
            self._waypoints = [*reach, *[(cube, _CLOSED)] * 3, (observation[GOAL].copy(), _CLOSED)]
        target, fingers = self._waypoints[0]
        error = target - observation[GRIPPER]
        distance = float(np.linalg.norm(error))
        if len(self._waypoints) > 1 and (fingers == _CLOSED or distance < 0.012):
            del self._waypoints[0]
        return np.append(error / max(distance, 0.045), fingers)


policy = _PickAndPlace()


def fault(env: FaultyFetch, policy: object, episode: Episode) -> list[int]:
    """Where the fault of a failure first shows."""
    return [] if episode.outcome == "success" or env.fault_step is None else [env.fault_step + 1]
