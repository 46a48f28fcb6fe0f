"""Tianshou's DQN, the paper's adaptive multi-step variant of it, and a trainer that can resume.

In the variant, the transition at t looks ahead to the most critical of the next five states:

    n = argmax over j = 1...5 of D(s)[t + j]
    target = r[t] + ... + gamma^(n-1) r[t+n-1] + gamma^n Q_target(s[t+n], argmax_a Q(s[t+n], a))
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import algorithm_base
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory
from tianshou.data import Batch, Collector, CollectStats, VectorReplayBuffer
from tianshou.data.buffer import manager
from tianshou.env import DummyVectorEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.pipeline.agents.dqn_network import Player, QNetwork
from dsi.pipeline.agents.settings import HORIZON, STRETCH, DqnSettings, Game
from dsi.pipeline.seeds import episode_seed
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.device import claim_device, reproducible
from dsi.runtime.progress import counter

if TYPE_CHECKING:
    from dsi.detectors.base import Detector

Scorer = Callable[[list[Array]], Array]
"""From consecutive observations of an episode to a score for each."""

# Each process would otherwise compile these anew, for longer than a short run trains.
_KERNELS = (
    algorithm_base._gae,
    algorithm_base._nstep_return,
    manager._prev_index,
    manager._next_index,
)
for kernel in _KERNELS:
    kernel.enable_caching()


class AdaptiveDQN(DQN[Any]):
    """Reads the scores of a `ScoredBuffer`, which may come from any detector."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.chosen: torch.Tensor
        self.register_buffer("chosen", torch.zeros(HORIZON, dtype=torch.long))
        """How many targets had n = 1, 2 and so on."""

    def _preprocess_batch(self, batch: Any, buffer: Any, indices: np.ndarray) -> Any:
        # next() stays put at an episode's end and at the newest transition. argmax takes the
        # first of equal scores, so it never picks such a repeat.
        steps = [indices]
        for _ in range(HORIZON - 1):
            steps.append(buffer.next(steps[-1]))
        ahead = np.stack(steps, axis=1)
        scores = buffer.scores[ahead]
        n = np.where(np.isnan(scores).any(1), 1, scores.argmax(1) + 1)
        last = ahead[np.arange(len(n)), n - 1]

        with torch.no_grad():
            value = self._target_q(buffer, last)
        discounts = self.gamma ** np.arange(HORIZON) * (np.arange(HORIZON) < n[:, None])
        rewards = value.new_tensor((buffer.rew[ahead] * discounts).sum(1))
        weight = value.new_tensor(self.gamma**n * self.value_mask(buffer, last))
        batch.returns = rewards + weight * value
        self.chosen += self.chosen.new_tensor(np.bincount(n - 1, minlength=HORIZON))
        return batch


class ScoredBuffer(VectorReplayBuffer):
    """Scores each stretch of an episode once, as soon as it is finished.

    Without a scorer, it keeps the `true_score` of each step's info, if there is one.
    """

    def __init__(self, size: int, envs: int, stack: int, scorer: Scorer | None, seed: int) -> None:
        super().__init__(
            size,
            envs,
            stack_num=stack,
            ignore_obs_next=stack > 1,
            save_only_last_obs=stack > 1,
            random_seed=seed,
        )
        self.scores = np.full(self.maxsize, np.nan)
        """Of the state to which each transition leads; NaN until its stretch is finished."""
        self._cut_off: dict[int, Array] = {}
        """Stacked frames are stored once, which would lose those that a time limit ends with."""
        self._scorer = scorer
        self._unscored: list[list[int]] = [[] for _ in range(envs)]
        self._observations: list[list[Array]] = [[] for _ in range(envs)]

    def add(self, batch: Any, buffer_ids: Any = None) -> Any:
        added = super().add(batch, buffer_ids)
        self.scores[added[0]] = np.nan
        for row, index in enumerate(added[0].tolist() if self.stack_num > 1 else ()):
            self._cut_off.pop(index, None)
            if batch.truncated[row]:
                self._cut_off[index] = batch.obs_next[row].copy()
        if "true_score" in batch.get("info", ()):
            self.scores[added[0]] = batch.info.true_score
        if self._scorer is None:
            return added
        for row, env in enumerate(range(self.buffer_num) if buffer_ids is None else buffer_ids):
            indices, observations = self._unscored[env], self._observations[env]
            if not indices:  # gives the first change its "before"; its own score is not kept
                observations[:] = [batch.obs[row].copy()]
            indices.append(added[0][row])
            observations.append(batch.obs_next[row].copy())
            if len(indices) == STRETCH or self.done[indices[-1]]:
                self.scores[indices] = self._scorer(observations)[1:]
                indices.clear()
        return added

    def __getitem__(self, index: Any) -> Any:
        batch: Any = super().__getitem__(index)
        for row, each in enumerate(index.tolist() if isinstance(index, np.ndarray) else ()):
            if each in self._cut_off:
                batch.obs_next[row] = self._cut_off[each]
        return batch

    def sample_indices(self, batch_size: int | None) -> np.ndarray:
        """Uniform, as Tianshou's is, but without its slow loop over the environments."""
        if not batch_size or batch_size < 0:
            return super().sample_indices(batch_size)
        ends = self._lengths.cumsum()
        drawn = self._random_state.randint(ends[-1], size=batch_size)
        env = np.searchsorted(ends, drawn, "right")
        return np.asarray(self._offset[env] + drawn - (ends - self._lengths)[env])

    def state(self) -> dict[str, Tensor]:
        """Plain tensors, which load without running code, unlike Tianshou's own files."""
        keys = "obs", "act", "rew", "terminated", "truncated", "scores", "obs_next"
        arrays = {key: getattr(self, key) for key in keys if hasattr(self, key)}
        arrays["order"] = self.sample_indices(0).reshape(self.buffer_num, -1).T  # oldest first
        arrays["cut_at"], arrays["cut_off"] = (
            np.array([*each]) for each in (self._cut_off, self._cut_off.values())
        )
        return {key: torch.from_numpy(values) for key, values in arrays.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        """Refill an empty buffer. The episodes that were going on end as at a time limit."""
        arrays = {key: values.numpy() for key, values in state.items()}
        order, scores = arrays.pop("order"), arrays.pop("scores")
        cut_off = dict(zip(arrays.pop("cut_at").tolist(), arrays.pop("cut_off"), strict=True))
        arrays["truncated"][order[-1]] = True
        if self.stack_num > 1:
            arrays["obs"] = arrays["obs"][:, None]
        for indices in order:
            batch: Any = Batch({key: values[indices] for key, values in arrays.items()})
            places = super().add(batch)[0]
            self.scores[places] = scores[indices]
            for old, new in zip(indices.tolist(), places.tolist(), strict=True):
                if old in cut_off:
                    self._cut_off[new] = cut_off[old]


class TrueScores(gym.Wrapper[Array, int, Array, int]):
    """A perfect detector: critical steps score highest, and the rest at random."""

    def __init__(self, env: gym.Env[Array, int], is_critical: Callable[[Any], bool]) -> None:
        super().__init__(env)
        self._is_critical, self._rng = is_critical, np.random.default_rng(0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self._rng = np.random.default_rng([seed, 4])
        return self.env.reset(seed=seed, options=options)[0], {"true_score": 0.0}

    def step(self, action: int) -> Any:
        *result, _ = self.env.step(action)
        return *result, {"true_score": self._is_critical(self.unwrapped) + self._rng.random()}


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
        self, game: Game, settings: DqnSettings, lookahead: "int | str | Detector[Any]", seed: int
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

    def _score(self, detector: "Detector[Any]", observations: list[Array]) -> Array:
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
