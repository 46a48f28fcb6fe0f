"""Collects, updates and evaluates. Tianshou's own trainer cannot resume."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import algorithm_base
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory
from tianshou.data import Collector, CollectStats
from tianshou.data.buffer import manager
from tianshou.env import DummyVectorEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.pipeline.agents.dqn.adaptive import AdaptiveDQN
from dsi.pipeline.agents.dqn.buffer import ScoredBuffer
from dsi.pipeline.agents.dqn.game import Game
from dsi.pipeline.agents.dqn.network import QNetwork
from dsi.pipeline.agents.dqn.player import Player
from dsi.pipeline.agents.dqn.settings import DqnSettings
from dsi.pipeline.agents.dqn.truth import TrueScores
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.device import claim_device, reproducible
from dsi.runtime.progress import counter
from dsi.runtime.seeds import episode_seed

# Each process would otherwise compile these anew, for longer than a short run trains.
_KERNELS = (
    algorithm_base._gae,
    algorithm_base._nstep_return,
    manager._prev_index,
    manager._next_index,
)
for kernel in _KERNELS:
    kernel.enable_caching()


@dataclass
class Run:
    """What training has produced so far."""

    steps: int = 0
    updates: int = 0
    scores: dict[int, list[float]] = field(default_factory=dict)
    """Of the evaluation games, by step count. Those at 0 are played at random."""
    snapshots: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    """Half-precision weights at each later evaluation."""

    def games(self) -> list[tuple[int, float]]:
        return [(step, score) for step, scores in self.scores.items() for score in scores]


class Training:
    """`lookahead` is a constant n, the detector that chooses it, or TRUTH. Sampling is uniform."""

    def __init__(
        self, game: Game, settings: DqnSettings, lookahead: int | str | Detector[Any], seed: int
    ) -> None:
        self.game, self.settings, self.seed = game, settings, seed
        self.run, self.player = Run(), Player(game)
        torch.manual_seed(seed)
        env = self.player.envs[0]
        self.network = QNetwork(game, env, settings.width).to(claim_device())
        options: dict[str, Any] = {
            "policy": DiscreteQLearningPolicy(model=self.network, action_space=env.action_space),
            "optim": TorchOptimizerFactory(torch.optim.Adam, lr=settings.learning_rate, fused=True),
            "gamma": settings.discount,
            "target_update_freq": settings.target_every,
        }
        self.algorithm: DQN[Any]
        if isinstance(lookahead, int):
            self.algorithm, scorer = DQN(n_step_return_horizon=lookahead, **options), None
        elif isinstance(lookahead, str):
            if not (is_critical := game.is_critical):
                raise DsiError(f"the critical steps of {game.name} are not known")
            self.game = replace(game, make=lambda each: TrueScores(game.make(each), is_critical))
            self.algorithm, scorer = AdaptiveDQN(**options), None
        else:
            self.algorithm, scorer = AdaptiveDQN(**options), partial(self._score, lookahead)
        self.buffer = ScoredBuffer(settings.buffer_size, settings.envs, game.stack, scorer, seed)

    def train(self, steps: int, resume: Path | None = None, identity: str = "") -> Run:
        """`identity` names whatever else a resumed run must share, such as its detector."""
        settings = self.settings
        checkpoint = Checkpoint(resume, repr([settings, self.seed, steps, identity]))
        self._restore(checkpoint)
        run, collector = self.run, self._collector()
        with reproducible(), counter("DQN steps", steps, run.steps) as bar:
            for goal in [0, *settings.evaluation_steps(steps)]:
                while run.steps < goal:
                    self._step(collector, settings.epsilon(run.steps, steps))
                    bar.update(min(run.steps, steps) - bar.n)
                    if checkpoint.is_due():
                        self._save(checkpoint)
                if goal not in run.scores:
                    self._evaluate(goal)
                bar.set_postfix(score=np.mean(run.scores[goal]), refresh=False)
        return run

    def _collector(self) -> Collector[CollectStats]:
        rng = np.random.default_rng([self.seed, self.run.steps])
        np.random.seed(rng.integers(2**32))  # noqa: NPY002 (Tianshou explores with this one)
        envs = [self.game.make(True) for _ in range(self.settings.envs)]
        for env in envs:
            env.reset(seed=int(rng.integers(2**31)))
        vector = DummyVectorEnv([partial(envs.__getitem__, index) for index in range(len(envs))])
        collector = Collector[CollectStats](self.algorithm, vector, self.buffer, True)
        collector.reset(reset_buffer=False)
        return collector

    def _step(self, collector: Collector[CollectStats], epsilon: float) -> None:
        run, settings, policy = self.run, self.settings, self.algorithm.policy
        policy.set_eps_training(epsilon)
        with policy_within_training_step(policy):
            with torch.no_grad():
                run.steps += collector.collect(n_step=settings.envs).n_collected_steps
            while run.updates < (run.steps - settings.learning_starts) * settings.updates_per_step:
                stats: Any = self.algorithm.update(self.buffer, settings.batch_size)
                if not np.isfinite(stats.loss):
                    raise DsiError(f"the DQN loss became {stats.loss}; try a lower learning_rate")
                run.updates += 1

    def _evaluate(self, step: int) -> None:
        games = range(self.settings.evaluation_games)
        seeds = [episode_seed(self.seed, "validation", game) for game in games]
        epsilon = self.settings.evaluation_epsilon if step else 1.0
        self.run.scores[step] = self.player.scores(self.network, seeds, epsilon)
        if step:
            weights = self.network.state_dict()
            self.run.snapshots[step] = {name: weights[name].cpu().half() for name in weights}

    def _score(self, detector: Detector[Any], observations: list[Array]) -> Array:
        return detector.score(np.stack([self.game.frame(each) for each in observations])).score

    def _save(self, checkpoint: Checkpoint) -> None:
        algorithm, buffer = self.algorithm.state_dict(), self.buffer.state()
        checkpoint.save({"run": vars(self.run), "algorithm": algorithm, "buffer": buffer})

    def _restore(self, checkpoint: Checkpoint) -> None:
        if saved := checkpoint.load():
            self.run = Run(**saved["run"])
            self.algorithm.load_state_dict(saved["algorithm"])
            self.algorithm._iter = self.run.updates  # times the target copies, but is not saved
            self.buffer.restore(saved["buffer"])
