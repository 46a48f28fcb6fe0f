"""Problems whose answer is known: quiet planted cues decide the outcome, among louder decoys.

Lengths, decoys and the cues' places are independent of the outcome, and the ending shows it.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.pipeline.tasks.base import Evaluation, Task

Problem = Literal["single", "pair", "return", "rare"]
Form = Literal["vectors", "video"]

ENDING = 3
_SHORTEST, _LONGEST = 24, 40
_DECOYS = 3
_RARE_SHARE = 0.05
_FEATURES = 16
_SIDE = 24
_CUE_SIDE, _DECOY_SIDE, _BAR = 4, 10, 3


class Planted(Task):
    kind: str = "planted"
    problem: Problem
    form: Form

    def evaluations(self) -> tuple[Evaluation, ...]:
        return ("hits",)

    def origin(self) -> dict[str, str]:
        return {"task": f"planted-{self.problem}-{self.form}"}

    def play(self, seeds: Sequence[int]) -> Iterator[list[Episode]]:
        return ([planted_episode(self.problem, self.form, seed, None)] for seed in seeds)


TASK = Planted


class _Script(NamedTuple):
    """What happens when. An amount runs from -1, bad, to 1, good."""

    steps: int
    cues: dict[int, float]
    decoys: Array
    result: float


def planted_episode(problem: Problem, form: Form, seed: int, name: str | None) -> Episode:
    """The truth `cause` marks the cues that decided. A rare failure's opposite has none."""
    rng = np.random.default_rng(seed)
    steps, amounts = int(rng.integers(_SHORTEST, _LONGEST + 1)), _amounts(problem, rng)
    places = rng.choice(steps - ENDING, len(amounts) + _DECOYS, replace=False)
    cues = dict(zip(places[_DECOYS:].tolist(), amounts, strict=True))
    script = _Script(steps, cues, places[:_DECOYS], min(amounts))
    cause = np.zeros(steps, bool)
    if problem != "rare" or script.result < 0:
        cause[[step for step, amount in cues.items() if amount == script.result]] = True
    return Episode(
        (_video if form == "video" else _vectors)(script, rng),
        10 * script.result if problem == "return" else script.result > 0,
        name,
        seed=seed,
        truth={"cause": cause},
    )


def _amounts(problem: Problem, rng: np.random.Generator) -> list[float]:
    if problem == "return":
        return [rng.uniform(-1, 1)]
    # A pair succeeds only if both cues are good, which is half of the time.
    probabilities = {"single": [0.5], "pair": [0.5**0.5] * 2, "rare": [1 - _RARE_SHARE]}[problem]
    return [1.0 if rng.random() < probability else -1.0 for probability in probabilities]


def _vectors(script: _Script, rng: np.random.Generator) -> Array:
    signals = rng.normal(0, 0.05, (script.steps, _FEATURES))
    signals[:, 3:] += rng.normal(0, 0.1, (script.steps, _FEATURES - 3)).cumsum(0)
    signals[script.decoys, 3:] += rng.normal(0, 1, (_DECOYS, _FEATURES - 3))
    for step, amount in script.cues.items():
        signals[step, :2] += 1, amount
    signals[-ENDING:, 2] += 2 * script.result
    # One fixed rotation, so that no single feature gives a cue away.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(_FEATURES, _FEATURES))).Q
    mixed: Array = signals @ rotation
    return mixed


def _video(script: _Script, rng: np.random.Generator) -> Array:
    """A cue is a small square, from red to green. A decoy is a large one, of any colour."""
    video = rng.normal(0.2, 0.02, (script.steps, _SIDE, _SIDE, 3))

    def draw(step: int, side: int, colour: Array) -> None:
        top, left = rng.integers(_SIDE - side + 1, size=2)
        video[step, top : top + side, left : left + side] = colour

    for step in script.decoys:
        draw(step, _DECOY_SIDE, rng.uniform(0.3, 1, 3))
    for step, amount in script.cues.items():
        draw(step, _CUE_SIDE, _colour(amount))
    video[-ENDING:, -_BAR:] = _colour(script.result)
    frames: Array = (255 * video.clip(0, 1)).astype(np.uint8)
    return frames


def _colour(amount: float) -> Array:
    return np.array([0.5 - 0.4 * amount, 0.5 + 0.4 * amount, 0.2])
