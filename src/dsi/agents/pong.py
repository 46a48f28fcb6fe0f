"""A trained policy playing Pong, several episodes at a time."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from dsi.agents.a3c.policy_file import load_policy
from dsi.episodes.record import Array, Episode
from dsi.errors import DsiError
from dsi.tasks.pong import ACTIONS, FRAME_SIZE, Pong
from dsi.tasks.pong_rules import RALLY_FRAMES, Actions, rally_outcome

_EMULATORS = 16


@dataclass
class _Play:
    """One episode in the making. Each random draw follows from its seed and step."""

    env: Pong
    seed: int
    attacked: Collection[int]
    whole_game: bool
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    over: bool = False

    def __post_init__(self) -> None:
        self.frames = [self.env.reset(seed=self.seed)[0]]
        self.rng = np.random.default_rng([self.seed, 1])

    def step(self, logits: Array, actions: Actions) -> None:
        step = len(self.actions)
        noise = self.rng.gumbel(size=ACTIONS) if actions == "sampled" else 0
        action = int((logits + noise).argmax())
        if step in self.attacked:
            shift = np.random.default_rng([self.seed, 2, step]).integers(1, ACTIONS)
            action = int(action + shift) % ACTIONS
        frame, reward, terminated, truncated, _ = self.env.step(action)
        self.actions.append(action)
        self.rewards.append(reward)
        if self.whole_game:
            self.frames, self.over = [frame], terminated or truncated
        else:
            self.frames.append(frame)
            self.over = reward != 0 or len(self.frames) == RALLY_FRAMES


class PongPlayer:
    def __init__(self, policy: Path, actions: Actions) -> None:
        # In float32 the rounding depends on the batch, enough to flip a close choice in a replay.
        self.network = load_policy(policy, FRAME_SIZE).double()
        if self.network.actor_linear.out_features != ACTIONS:
            raise DsiError(f"{policy}: not a Pong policy: it does not have {ACTIONS} actions")
        self.actions: Actions = actions
        self._envs: list[Pong] = []

    def rallies(self, plans: Iterable[tuple[int, Collection[int]]]) -> Iterator[Episode]:
        """The first rally of each (seed, steps at which a random other action is forced)."""
        for play in self._play(plans, whole_game=False):
            yield Episode(
                np.stack(play.frames),
                rally_outcome(play.rewards[-1]),
                actions=np.array(play.actions, np.uint8),
                rewards=np.array(play.rewards),
                seed=play.seed,
            )

    def game_scores(self, seeds: Iterable[int]) -> Iterator[float]:
        """Points won less points lost, in whole games."""
        for play in self._play(((seed, ()) for seed in seeds), whole_game=True):
            yield sum(play.rewards)

    def opinions(self, frames: Array) -> tuple[Array, Array]:
        """The value, and the likeliest action's probability, at each stored frame of an episode."""
        video = torch.from_numpy(frames[:, None, :, :, 0])
        never_ended = torch.zeros(len(frames), 1, dtype=torch.bool)
        logits, values = self.network.replay(video, self.network.blank_memory(1), never_ended)
        return values[:, 0].numpy(), logits[:, 0].softmax(1).amax(1).numpy()

    def _play(
        self, plans: Iterable[tuple[int, Collection[int]]], whole_game: bool
    ) -> Iterator[_Play]:
        waiting = iter(plans)
        while group := list(islice(waiting, _EMULATORS)):
            self._envs += [Pong() for _ in range(len(group) - len(self._envs))]
            plays = [
                _Play(env, seed, attacked, whole_game)
                for env, (seed, attacked) in zip(self._envs, group, strict=False)
            ]
            memory = self.network.blank_memory(len(plays))
            while going := [index for index, play in enumerate(plays) if not play.over]:
                frames = torch.from_numpy(np.stack([plays[index].frames[-1] for index in going]))
                logits, _, memory[going] = self.network(frames, memory[going])
                for index, choice in zip(going, logits.numpy(), strict=True):
                    plays[index].step(choice, self.actions)
            yield from plays
