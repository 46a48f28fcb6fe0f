"""Asynchronous advantage actor-critic, in the style of baby-a3c: its loss, workers and trainer.

Each worker process plays a rollout with the latest parameters, and then updates them. It computes
on the CPU: on a GPU, each would hold a CUDA context to read a few frames a call.
"""

import logging
import multiprocessing
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Self

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector
from torch.optim.adam import adam

from dsi.errors import DsiError
from dsi.pipeline.agents.a3c_network import ActorCritic
from dsi.pipeline.agents.settings import A3cSettings
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.device import hardware_name
from dsi.runtime.progress import counter

MakeEnv = Callable[[], gym.Env[np.ndarray, int]]
log = logging.getLogger(__name__)


def advantages(
    rewards: Tensor, values: Tensor, ended: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Generalised advantages. `values` has one more row than `rewards`: the bootstrap."""
    carry = discount * ~ended
    result = rewards + carry * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        result[step] += gae_lambda * carry[step] * result[step + 1]
    return result


def rollout_loss(
    logits: Tensor,
    values: Tensor,
    actions: Tensor,
    rewards: Tensor,
    ended: Tensor,
    settings: A3cSettings,
) -> Tensor:
    """Of tensors (time, environment, ...): summed over time, with rewards clipped to [-1, 1]."""
    estimates = values.detach()
    advantage = advantages(
        rewards.clamp(-1, 1), estimates, ended, settings.discount, settings.gae_lambda
    )
    policy = torch.distributions.Categorical(logits=logits, validate_args=False)
    value_error = estimates[:-1] + advantage - values[:-1]
    loss: Tensor = (
        -policy.log_prob(actions) * advantage
        + settings.value_weight * 0.5 * value_error.square()
        - settings.entropy_weight * policy.entropy()
    )
    return loss.sum(0).mean()


@dataclass(frozen=True)
class SharedAdam:
    """The parameters and Adam's moments: flat tensors that all workers update, without a lock."""

    parameters: Tensor
    mean: Tensor
    mean_square: Tensor
    updates: Tensor

    @classmethod
    def of(cls, network: nn.Module) -> Self:
        flat = parameters_to_vector(network.parameters()).detach()
        tensors = flat, torch.zeros_like(flat), torch.zeros_like(flat), torch.zeros(())
        return cls(*(tensor.share_memory_() for tensor in tensors))

    @torch.no_grad()
    def copy_to(self, network: nn.Module) -> None:
        targets = list(network.parameters())
        pieces = self.parameters.split([each.numel() for each in targets])
        for target, piece in zip(targets, pieces, strict=True):
            target.copy_(piece.view(target.shape))

    def step(self, gradient: Tensor, learning_rate: float) -> None:
        adam(
            [self.parameters],
            [gradient],
            [self.mean],
            [self.mean_square],
            [],
            [self.updates],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )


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


@dataclass
class Run:
    """What training has produced so far."""

    steps: int = 0
    seconds: float = 0.0
    games: list[tuple[int, float]] = field(default_factory=list)
    """The step count at the end of each game, and its score."""
    snapshots: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    """Half-precision weights by step count."""
    hardware: list[str] = field(default_factory=list)
    """Several, if it was resumed elsewhere."""


def train(
    make_env: MakeEnv,
    settings: A3cSettings,
    snapshot_steps: Sequence[int],
    seed: int,
    resume_file: Path | None = None,
    code: str = "",
    threads: int | None = None,
) -> Run:
    """Train up to the last of `snapshot_steps`. Workers race, so no two runs are equal."""
    torch.manual_seed(seed)
    network = network_for(make_env(), settings.channels)
    shared = SharedAdam.of(network)
    checkpoint = Checkpoint(resume_file, f"{settings.model_dump_json()} {seed} {code}")
    run = _restore(checkpoint, shared, snapshot_steps)
    pending = sorted(set(snapshot_steps) - set(run.snapshots))
    if not pending:
        return run

    if threads is not None and threads < settings.workers:
        log.info("%d worker(s) instead of %d, one for each thread", threads, settings.workers)
        settings = settings.model_copy(update={"workers": threads})
    started = time.monotonic() - run.seconds
    rollouts = _rollouts(make_env, settings, shared, np.random.default_rng([seed, run.steps]))
    bar = counter("A3C steps", pending[-1], run.steps)
    run.hardware = list(dict.fromkeys([*run.hardware, hardware_name(torch.device("cpu"))]))

    def save() -> None:
        checkpoint.save({"run": vars(run), "shared": vars(shared)})

    with ExitStack() as on_exit, closing(rollouts), bar:
        on_exit.callback(save)  # also when a time limit ends the job
        while pending:
            finished = next(rollouts)
            run.steps += settings.rollout_steps * settings.envs_per_worker
            run.seconds = time.monotonic() - started
            run.games += [(run.steps, score) for score in finished]
            if finished:
                bar.set_postfix(score=np.mean([game[1] for game in run.games[-30:]]), refresh=False)
            while pending and run.steps >= pending[0]:
                shared.copy_to(network)
                weights = network.state_dict()
                run.snapshots[pending.pop(0)] = {name: weights[name].half() for name in weights}
            bar.update(run.steps - bar.n)  # may stop the job, so it follows the snapshots
            if checkpoint.is_due():
                save()
    log.info("%d steps at %.0f a second", run.steps, run.steps / run.seconds)
    return run


def _restore(checkpoint: Checkpoint, shared: SharedAdam, snapshot_steps: Sequence[int]) -> Run:
    saved = checkpoint.load()
    if saved is None:
        return Run()
    run = Run(**saved["run"])
    if any(steps <= run.steps and steps not in run.snapshots for steps in snapshot_steps):
        log.warning("the checkpoint is past a snapshot that it did not keep: starting afresh")
        return Run()
    for name, tensor in vars(shared).items():
        tensor.copy_(saved["shared"][name])
    return run


def _rollouts(
    make_env: MakeEnv, settings: A3cSettings, shared: SharedAdam, rng: np.random.Generator
) -> Generator[list[float], None, None]:
    """Run the workers, and yield the scores of the games that each rollout finished."""
    context = torch.multiprocessing.get_context("spawn")
    workers = {}
    try:
        for seed in rng.integers(2**31, size=settings.workers).tolist():
            reader, writer = context.Pipe(duplex=False)
            arguments = make_env, settings, seed, shared, writer
            process = context.Process(target=work, args=arguments, daemon=True)
            process.start()
            workers[reader] = process
            writer.close()  # so that a dead worker reads as the end of its pipe
        while True:
            ready = wait(list(workers))
            for reader, process in workers.items():
                try:
                    if reader in ready:
                        yield reader.recv()
                except EOFError:
                    process.join()
                    raise DsiError(f"an A3C worker died (exit code {process.exitcode})") from None
    finally:
        for process in workers.values():
            process.terminate()
            process.join()
