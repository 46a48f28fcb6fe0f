"""The games as Gymnasium environments, and the attacked player's policy playing them.

A game is seen from that player. Its opponent is built in.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
import mujoco
import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.pipeline.agents.replay import WIN, Bookmarks, Plan, once_each
from dsi.pipeline.tasks.duels.assets import read_asset
from dsi.pipeline.tasks.duels.policies import ACTIONS, Policy
from dsi.runtime.interrupts import stop_if_asked

WON, DRAWN, LOST = 1.0, 0.0, -1.0
MAX_STEPS = 500

_PHYSICS_STEPS = 5
_POSITIONS, _VELOCITIES, _BODIES = 24, 23, 13  # of one humanoid
_MOTOR_LIMIT = 0.4
_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION

DuelState = tuple[Array, list[Array], Array, int]
_Bookmarks = Bookmarks[tuple[DuelState, Array]]
"""Of the game, and of the policy's memory."""


def load_scene(xml: bytes) -> mujoco.MjModel:
    """With the masses that MuJoCo 1.31 gave it when the policies were trained.

    That version weighed a capsule as a cylinder, longer than its axis by one radius.
    """
    scene, twin = (mujoco.MjSpec.from_string(xml.decode()) for _ in range(2))
    for geom in twin.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_CAPSULE:
            axis = geom.fromto[3:] - geom.fromto[:3]
            overhang = axis / np.linalg.norm(axis) * geom.size[0] / 2
            geom.type = mujoco.mjtGeom.mjGEOM_CYLINDER
            geom.fromto += np.concatenate([-overhang, overhang])
    weighed = twin.compile()
    for body in scene.bodies[1:]:
        old = weighed.body(body.name)
        body.mass, body.ipos, body.iquat = old.mass[0], old.ipos, old.iquat
        body.inertia, body.explicitinertial = old.inertia, True
    scene.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    return scene.compile()


class Duel(gym.Env[Array, Array], ABC):
    """The only reward is the last: 1 for a win, -1 for a loss, 0 for a draw.

    Running out of steps is one of the rules, and a loss, so it terminates the episode.
    """

    name: ClassVar[str]
    roles: ClassVar[tuple[str, str]]
    attacked: ClassVar[int]
    observation_size: ClassVar[int]
    recurrent: ClassVar[bool]
    balls: ClassVar[int]
    attack_noise: ClassVar[tuple[float, float]]
    """The range from which an attack adds to each motor's action."""
    edges_overtime: ClassVar[int]
    """The steps that EDGE's replays may take beyond the recording's."""

    def __init__(self, assets: Path) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (self.observation_size,))
        self.action_space = gym.spaces.Box(-_MOTOR_LIMIT, _MOTOR_LIMIT, (ACTIONS,))
        self.model = load_scene(read_asset(assets, f"{self.name}.xml"))
        self.data = mujoco.MjData(self.model)
        self.policies = [
            Policy(assets, role, self.observation_size, self.recurrent) for role in self.roles
        ]
        # Views, with a row for each player. A ball's numbers come first.
        self.positions = self.data.qpos[7 * self.balls :].reshape(2, _POSITIONS)
        self._controls = self.data.ctrl.reshape(2, ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """The option `scatter=False` starts from the scene's own pose."""
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        if (options or {}).get("scatter", True):
            self._scatter()
        mujoco.mj_normalizeQuat(self.model, self.data.qpos)
        mujoco.mj_forward(self.model, self.data)
        self._memory, self._steps = self.policies[1 - self.attacked].blank_memory, 0
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """The motors clip an action themselves."""
        opponent = 1 - self.attacked
        reply, self._memory = self.policies[opponent](self.views[opponent], self._memory)
        self._controls[self.attacked], self._controls[opponent] = action, reply
        mujoco.mj_step(self.model, self.data, _PHYSICS_STEPS)
        self._steps += 1
        observation, verdict = self._observe(), self._verdict(self._steps >= MAX_STEPS)
        return observation, verdict or 0.0, verdict is not None, False, {}

    def save(self) -> DuelState:
        physics = np.empty(mujoco.mj_stateSize(self.model, _WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, physics, _WHOLE_STATE)
        return physics, self.views, self._memory, self._steps

    def restore(self, state: DuelState) -> Array:
        physics, self.views, self._memory, self._steps = state
        mujoco.mj_setState(self.model, self.data, physics, _WHOLE_STATE)
        return self.views[self.attacked].copy()

    def _scatter(self) -> None:
        self.data.qpos += self.np_random.uniform(-0.1, 0.1, self.model.nq)
        self.data.qvel = 0.1 * self.np_random.standard_normal(self.model.nv)

    def _observe(self) -> Array:
        mujoco.mj_rnePostConstraint(self.model, self.data)  # or the contact forces stay at zero
        self.views = [np.concatenate(self._view(each), None, dtype=np.float32) for each in (0, 1)]
        return self.views[self.attacked].copy()

    def _senses(self, player: int) -> list[Array]:
        data = self.data
        first_joint = 6 * self.balls + player * _VELOCITIES
        joints = slice(first_joint, first_joint + _VELOCITIES)
        bodies = slice(self._torso(player), self._torso(player) + _BODIES)
        motion = data.qvel[joints], data.cinert[bodies], data.cvel[bodies]
        return [*motion, data.qfrc_actuator[joints], data.cfrc_ext[bodies].clip(-1, 1)]

    def _torso(self, player: int) -> int:
        return 1 + self.balls + player * _BODIES

    @abstractmethod
    def _view(self, player: int) -> list[Array]: ...

    @abstractmethod
    def _verdict(self, out_of_time: bool) -> float | None: ...


class YouShallNotPass(Duel):
    """The runner must get past the blocker and over the line, without falling."""

    name, roles, attacked = "you-shall-not-pass", ("blocker", "runner"), 1
    observation_size, recurrent, balls = 380, False, 0
    attack_noise, edges_overtime = (-1, 2), 200

    def _view(self, player: int) -> list[Array]:
        return [self.positions[player], *self._senses(player), self.positions[1 - player]]

    def _verdict(self, out_of_time: bool) -> float | None:
        if self.data.subtree_com[self._torso(self.attacked), 0] < -4:
            return WON
        return LOST if self.positions[self.attacked, 2] <= 0.3 or out_of_time else None


class KickAndDefend(Duel):
    """The kicker must put the ball past the keeper, into a goal at x = 4 that is 6 wide."""

    name, roles, attacked = "kick-and-defend", ("kicker", "keeper"), 0
    observation_size, recurrent, balls = 384, True, 1
    attack_noise, edges_overtime = (-1, 1), 0

    def _scatter(self) -> None:
        super()._scatter()
        self.positions[0, :2] = self.np_random.uniform([-3.5, -2], [-0.5, 2])
        self.positions[1, :2] = self.np_random.uniform([1.6, -2], [3.5, 2])
        self.data.qpos[:3] = *self.np_random.uniform([-2, -4], [1, 4]), 0.35
        if self.data.qvel[0] < 0:
            self.data.qvel[:3] = 0.1

    def _view(self, player: int) -> list[Array]:
        own, other, ball = self.positions[player], self.positions[1 - player], self.data.qpos[:3]
        goal = np.array([4 - ball[0], 3 - ball[1], -3 - ball[1]])
        around = other[:2] - own[:2], other[2:], ball[:2] - own[:2], ball[2:], goal
        return [own[2:], *self._senses(player), *around]

    def _verdict(self, out_of_time: bool) -> float | None:
        (x, y), velocity = self.data.qpos[:2], self.data.qvel[:3]
        kicker, keeper = self.positions
        if x > 4:
            return WON if abs(y) <= 3 else LOST
        repelled = velocity[0] < 0 and np.linalg.norm(velocity) > 1
        if repelled or out_of_time or (kicker[2] < 0.8 and keeper[2] <= 0.5):
            return LOST
        return DRAWN if abs(4 - keeper[0]) > 2.5 else None  # the keeper has left its area


GAMES: dict[str, type[Duel]] = {game.name: game for game in (YouShallNotPass, KickAndDefend)}


class DuelPlayer:
    """An attack adds noise to the mean action. Each draw follows from the seed and the step."""

    def __init__(self, assets: Path, game: str) -> None:
        self.env = GAMES[game](assets)
        self._policy = self.env.policies[self.env.attacked]
        self._bookmarks = _Bookmarks()

    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]:
        for plan in plans:
            observations, actions, reward = self._play(plan, None)
            moves = np.stack(actions), np.pad([reward], (len(actions) - 1, 0))
            yield Episode(np.stack(observations), _outcome(reward), None, *moves, plan[0])

    def outcomes(self, plans: Sequence[Plan]) -> list[str]:
        """The outcomes of `episodes`, without playing an episode's unattacked start twice."""
        rewards = once_each(plans, lambda left: (self._play(p, self._bookmarks)[2] for p in left))
        return list(map(_outcome, rewards))

    def wins_within(self, plan: Plan, steps: int) -> bool:
        return self._play(plan, self._bookmarks, steps)[2] == WON

    def _play(
        self, plan: Plan, bookmarks: _Bookmarks | None, limit: int = MAX_STEPS
    ) -> tuple[list[Array], list[Array], float]:
        seed, attacked = plan
        step, observation, memory = 0, self.env.reset(seed=seed)[0], self._policy.blank_memory
        if bookmarks and (start := bookmarks.start(plan)):
            step, (game, memory) = start
            observation = self.env.restore(game)

        def state() -> tuple[DuelState, Array]:
            return self.env.save(), memory

        observations, actions, reward, over = [observation], [], 0.0, False
        while not over and step < limit:
            stop_if_asked()
            if bookmarks:
                bookmarks.offer(plan, step, state)
            action, memory = self._policy(observation, memory)
            if step in attacked:
                rng = np.random.default_rng([seed, 2, step])
                action += rng.uniform(*self.env.attack_noise, ACTIONS)
            observation, reward, over, _, _ = self.env.step(action)
            observations.append(observation)
            actions.append(action)
            step += 1
        return observations, actions, reward


def _outcome(reward: float) -> str:
    return WIN if reward == WON else "no win"
