"""The published policy of a MuJoCo game's attacked player, playing it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.pipeline.agents.bookmarks import Bookmarks, once_each
from dsi.pipeline.agents.replay import WIN, Plan
from dsi.pipeline.tasks.duels.games import GAMES, WON, DuelState
from dsi.pipeline.tasks.duels.policies import ACTIONS
from dsi.runtime.interrupts import stop_if_asked

_Bookmarks = Bookmarks[tuple[DuelState, Array]]
"""Of the game, and of the policy's memory."""


class DuelPlayer:
    """An attack adds noise to the mean action. Each draw follows from the seed and the step."""

    def __init__(self, assets: Path, game: str) -> None:
        self.env = GAMES[game](assets)
        self._policy = self.env.policies[self.env.attacked]
        self._bookmarks = _Bookmarks()

    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]:
        for plan in plans:
            observations, actions, outcome = self._play(plan, None)
            yield Episode(np.stack(observations), outcome, actions=np.stack(actions), seed=plan[0])

    def outcomes(self, plans: Sequence[Plan]) -> list[str]:
        """The outcomes of `episodes`, without playing an episode's unattacked start twice."""
        return once_each(plans, lambda left: (self._play(p, self._bookmarks)[2] for p in left))

    def _play(
        self, plan: Plan, bookmarks: _Bookmarks | None
    ) -> tuple[list[Array], list[Array], str]:
        seed, attacked = plan
        step, observation, memory = 0, self.env.reset(seed=seed)[0], self._policy.blank_memory
        if bookmarks and (start := bookmarks.start(plan)):
            step, (game, memory) = start
            observation = self.env.restore(game)

        def state() -> tuple[DuelState, Array]:
            return self.env.save(), memory

        observations, actions, over = [observation], [], False
        while not over:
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
        return observations, actions, WIN if reward == WON else "no win"
