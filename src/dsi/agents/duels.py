"""The published policy of a MuJoCo game's attacked player, playing it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.tasks.duels.games import GAMES, MAX_STEPS, WON, DuelState
from dsi.tasks.duels.policies import ACTIONS
from dsi.tasks.replay import WIN, Plan

_BOOKMARK_SPACING = 16


class _Bookmark(NamedTuple):
    """A moment of an unattacked episode, from which a replay can go on."""

    game: DuelState
    memory: Array


class DuelPlayer:
    """An attack adds noise to the mean action. Each draw follows from the seed and the step."""

    def __init__(self, assets: Path, game: str) -> None:
        self.env = GAMES[game](assets)
        self._policy = self.env.policies[self.env.attacked]
        self._bookmarks: dict[int, dict[int, _Bookmark]] = {}

    def episodes(self, plans: Iterable[Plan]) -> Iterator[Episode]:
        for plan in plans:
            observations, actions, outcome = self._play(plan, bookmarks={})
            yield Episode(np.stack(observations), outcome, actions=np.stack(actions), seed=plan[0])

    def outcomes(self, plans: Sequence[Plan]) -> list[str]:
        """The outcomes of `episodes`, without playing an episode's unattacked start twice."""
        keys = [(seed, frozenset(attacked)) for seed, attacked in plans]
        found = {
            key: self._play(key, self._bookmarks.setdefault(key[0], {}))[2]
            for key in dict.fromkeys(keys)
        }
        return [found[key] for key in keys]

    def _play(
        self, plan: Plan, bookmarks: dict[int, _Bookmark]
    ) -> tuple[list[Array], list[Array], str]:
        seed, attacked = plan
        first_attack = min(attacked, default=MAX_STEPS)
        observation, memory = self.env.reset(seed=seed)[0], self._policy.blank_memory
        if step := max((each for each in bookmarks if each <= first_attack), default=0):
            observation, memory = self.env.restore(bookmarks[step].game), bookmarks[step].memory
        observations, actions, over = [observation], [], False
        while not over:
            if step <= first_attack and step % _BOOKMARK_SPACING == 0:
                bookmarks[step] = _Bookmark(self.env.save(), memory)
            action, memory = self._policy(observation, memory)
            if step in attacked:
                rng = np.random.default_rng([seed, 2, step])
                action += rng.uniform(*self.env.attack_noise, ACTIONS)
            observation, reward, over, _, _ = self.env.step(action)
            observations.append(observation)
            actions.append(action)
            step += 1
        return observations, actions, WIN if reward == WON else "no win"


def player_of(assets: Path, provenance: Mapping[str, Any]) -> DuelPlayer:
    return DuelPlayer(assets, provenance["environment"])
