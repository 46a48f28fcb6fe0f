"""One worker process: play a rollout with the latest parameters, then update them.

It computes on the CPU. On a GPU, each worker would hold a CUDA context to read a few frames a call.
"""

import multiprocessing
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from torch import Tensor

from dsi.pipeline.agents.a3c.loss import rollout_loss
from dsi.pipeline.agents.a3c.network import ActorCritic
from dsi.pipeline.agents.a3c.settings import A3cSettings
from dsi.pipeline.agents.a3c.shared import SharedAdam

MakeEnv = Callable[[], gym.Env[np.ndarray, int]]


def network_for(env: gym.Env[np.ndarray, int], channels: int) -> ActorCritic:
    assert env.observation_space.shape
    assert isinstance(env.action_space, gym.spaces.Discrete)
    return ActorCritic(channels, env.observation_space.shape[0], int(env.action_space.n))


class Player:
    """A worker's environments and its own copy of the network."""

    def __init__(self, make_env: MakeEnv, settings: A3cSettings, seed: int) -> None:
        self.settings = settings
        self.envs = SyncVectorEnv(
            [make_env] * settings.envs_per_worker, autoreset_mode=AutoresetMode.SAME_STEP
        )
        self.network = network_for(self.envs.envs[0], settings.channels)
        self.frames: np.ndarray = self.envs.reset(seed=seed)[0]
        self.memory = self.network.blank_memory(settings.envs_per_worker)
        self.scores = np.zeros(settings.envs_per_worker)
        self.rng = np.random.default_rng(seed)

    def rollout(self) -> tuple[Tensor, list[float]]:
        """The loss of the next steps, and the scores of the games that ended in them."""
        first_memory, finished = self.memory, list[float]()
        with torch.no_grad():
            steps = [self._step(finished) for _ in range(self.settings.rollout_steps)]
            bootstrap = self._think()[1]
        frames, actions, rewards, ended = (
            torch.as_tensor(np.stack(each)) for each in zip(*steps, strict=True)
        )
        # One pass over the whole rollout differentiates several times faster than its steps do.
        logits, values = self.network.replay(frames, first_memory, ended)
        values = torch.cat([values, bootstrap[None]])
        loss = rollout_loss(logits, values, actions, rewards.float(), ended, self.settings)
        return loss, finished

    def _step(self, finished: list[float]) -> tuple[np.ndarray, ...]:
        seen = self.frames
        logits, _, self.memory = self._think()
        actions = (logits.numpy() + self.rng.gumbel(size=logits.shape)).argmax(1)
        self.frames, rewards, terminated, truncated, _ = self.envs.step(actions)
        ended = terminated | truncated
        self.scores += rewards
        if ended.any():
            finished += self.scores[ended].tolist()
            self.scores[ended] = 0
            self.memory = self.memory * torch.as_tensor(~ended)[:, None]
        return seen, actions, rewards, ended

    def _think(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.network.forward(torch.as_tensor(self.frames), self.memory)


def work(
    make_env: MakeEnv, settings: A3cSettings, seed: int, shared: SharedAdam, trainer: Connection
) -> None:
    """Send the trainer each rollout's finished scores, until it ends this process or dies."""
    torch.set_num_threads(1)
    player = Player(make_env, settings, seed)
    parameters = list(player.network.parameters())
    parent = multiprocessing.parent_process()
    while parent is not None and parent.is_alive():
        shared.copy_to(player.network)
        loss, finished = player.rollout()
        gradient = torch.cat([each.flatten() for each in torch.autograd.grad(loss, parameters)])
        norm = float(gradient.norm())
        if not np.isfinite(norm):
            sys.exit("the A3C loss is not finite; try a lower learning_rate")
        gradient *= settings.max_gradient_norm / max(norm, settings.max_gradient_norm)
        shared.step(gradient, settings.rate_after(float(shared.updates)))
        trainer.send(finished)
