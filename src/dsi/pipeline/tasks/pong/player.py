"""A trained policy playing Pong, several episodes at a time. An episode is the first rally."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dsi.episodes.record import Array, Episode
from dsi.errors import DsiError
from dsi.pipeline.agents.a3c_network import load_policy
from dsi.pipeline.agents.replay import WIN, Bookmarks, Plan, once_each
from dsi.pipeline.tasks.pong.game import ACTIONS, FRAME_SIZE, Pong, PongState
from dsi.runtime.interrupts import stop_if_asked

RALLY_FRAMES = 200
_GAMES_AT_ONCE = 48  # they share each call of the policy


def rally_outcome(last_reward: float) -> str:
    return WIN if last_reward > 0 else "loss" if last_reward < 0 else "timeout"


@dataclass(frozen=True)
class _Bookmark:
    emulator: PongState
    frame: Array
    memory: Tensor
    rng: np.random.Generator


@dataclass
class _Play:
    """One episode in the making. Each random draw follows from its seed and step."""

    env: Pong
    seed: int
    attacked: Collection[int]
    memory: Tensor
    whole_game: bool
    step: int = 0
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    over: bool = False

    def __post_init__(self) -> None:
        self.frames = [self.env.reset(seed=self.seed)[0]]
        self.rng = np.random.default_rng([self.seed, 1])

    def act(self, logits: Array, sampled: bool) -> None:
        if sampled:
            logits = logits + self.rng.gumbel(size=ACTIONS)
        action = int(logits.argmax())
        if self.step in self.attacked:
            shift = np.random.default_rng([self.seed, 2, self.step]).integers(1, ACTIONS)
            action = int(action + shift) % ACTIONS
        frame, reward, terminated, truncated, _ = self.env.step(action)
        self.step += 1
        self.actions.append(action)
        self.rewards.append(reward)
        if self.whole_game:
            self.frames, self.over = [frame], terminated or truncated
        else:
            self.frames.append(frame)
            self.over = reward != 0 or self.step + 1 == RALLY_FRAMES

    def bookmark(self) -> _Bookmark:
        memory, rng = self.memory.clone(), deepcopy(self.rng)
        return _Bookmark(self.env.save(), self.frames[-1], memory, rng)

    def skip_to(self, step: int, mark: _Bookmark) -> None:
        self.env.restore(mark.emulator)
        self.step, self.frames, self.memory = step, [mark.frame], mark.memory
        self.rng = deepcopy(mark.rng)


class PongPlayer:
    """An attack forces a random other action."""

    def __init__(self, policy: Path, actions: str) -> None:
        # In float32 the rounding depends on the batch, enough to flip a close choice in a replay.
        self.network = load_policy(policy, FRAME_SIZE).double()
        if self.network.actor_linear.out_features != ACTIONS:
            raise DsiError(f"{policy}: not a Pong policy: it does not have {ACTIONS} actions")
        # Stored by column, the same weights multiply a small batch over twice as fast.
        for weight in (self.network.gru.weight_ih, self.network.gru.weight_hh):
            weight.data = weight.T.contiguous().T
        self.actions = actions
        self._bookmarks = Bookmarks[_Bookmark]()

    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]:
        """The first rally of each plan."""
        for play in self._play(plans):
            yield Episode(
                np.stack(play.frames),
                rally_outcome(play.rewards[-1]),
                actions=np.array(play.actions, np.uint8),
                rewards=np.array(play.rewards),
                seed=play.seed,
            )

    def outcomes(self, plans: Sequence[Plan]) -> list[str]:
        """The outcomes of `episodes`, without playing an episode's unattacked start twice."""

        def play(distinct: Iterable[Plan]) -> Iterator[str]:
            plays = self._play(distinct, bookmarked=True)
            return (rally_outcome(each.rewards[-1]) for each in plays)

        return once_each(plans, play)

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
        self, plans: Iterable[Plan], whole_game: bool = False, bookmarked: bool = False
    ) -> Iterator[_Play]:
        """In the plans' order. A game that ends makes way for the next, so batches stay full."""
        waiting, going, unreported = iter(plans), list[_Play](), deque[_Play]()
        while True:
            stop_if_asked()
            for seed, attacked in islice(waiting, _GAMES_AT_ONCE - len(going)):
                going.append(
                    _Play(Pong(), seed, attacked, self.network.blank_memory(1)[0], whole_game)
                )
                unreported.append(going[-1])
            if not going:
                return
            if bookmarked:
                for play in going:
                    self._use_bookmarks(play)
            self._act(going)
            going = [play for play in going if not play.over]
            while unreported and unreported[0].over:
                yield unreported.popleft()

    @torch.inference_mode()
    def _act(self, plays: Sequence[_Play]) -> None:
        frames = torch.from_numpy(np.stack([play.frames[-1] for play in plays]))
        logits, _, memories = self.network(frames, torch.stack([play.memory for play in plays]))
        for play, choice, memory in zip(plays, logits.numpy(), memories, strict=True):
            play.memory = memory
            play.act(choice, self.actions == "sampled")

    def _use_bookmarks(self, play: _Play) -> None:
        """Skip to the last bookmark before the attack, or leave one for later replays."""
        plan = play.seed, play.attacked
        if play.step == 0 and (start := self._bookmarks.start(plan)):
            play.skip_to(*start)
        self._bookmarks.offer(plan, play.step, play.bookmark)
