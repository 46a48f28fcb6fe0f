"""Fills the page, one episode at a time."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from dsi.episodes.record import Array, Outcome
from dsi.episodes.store import EpisodeStore
from dsi.explaining.checks import CAVEAT, MEANINGS
from dsi.explaining.explanation import Explanation
from dsi.explaining.page import media
from dsi.runtime.files import atomic_output
from dsi.runtime.progress import progress

log = logging.getLogger(__name__)

MAX_CLIP_BYTES = 300 * 2**20
"""In all. A browser is slow to open a larger page."""

_MOMENTS_IN_A_COLUMN = 12
_MOST_COLUMNS = 4
_STILLS_APART = 0.03  # of the episode
_EPISODES_MEASURED = 64


def write_page(path: Path, explanation: Explanation, episodes: EpisodeStore) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    content = _Content(explanation, episodes)
    page = templates.get_template("page.html").generate(
        explanation=explanation,
        meaning=MEANINGS[explanation.verdict],
        caveat=CAVEAT,
        warnings=episodes.provenance["warnings"],
        overview=content.overview(),
        details=content.details(),
    )
    with atomic_output(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(page)


class _Content:
    def __init__(self, explanation: Explanation, episodes: EpisodeStore) -> None:
        self.episodes, self.scores = episodes, list(explanation.scores.values())
        self.classes = list(self.scores[0].chances) or _classes_among(episodes.outcomes)
        self.tops = [int(each.score.argmax()) for each in self.scores]
        self.peaks = np.array([each.score.max() for each in self.scores])

    def overview(self) -> dict[str, Any]:
        rows = list(map(self._row, range(len(self.episodes))))
        gallery = [
            {"title": title, "moments": list(map(self._moment, self._strongest(members)))}
            for title, members in self._columns().items()
            if self.peaks[members].any()
        ]
        return {"rows": rows, "gallery": gallery, "fps": media.CLIP_FPS, "classes": self._names()}

    def details(self) -> Iterator[dict[str, Any]]:
        """The page parses one only when it is shown. The strongest get their clips first."""
        room, scale = MAX_CLIP_BYTES, self._signal_scale()
        names = self.episodes.provenance["signals"]
        for index in progress(np.argsort(-self.peaks, kind="stable").tolist(), "writing the page"):
            scores = self.scores[index]
            detail = {
                "index": index,
                "score": _rounded(scores.score),
                **{name: _rounded(each) for name, each in self.episodes.origin(index).items()},
            }
            if (forecast := self._forecast(index)) is not None:
                detail["forecast"] = _rounded(forecast)
            if (frames := self._frames(index)) is None:
                vectors = self.episodes.observations(index)
                detail["signals"] = media.signals(vectors, self.tops[index], names, scale)
            elif room > 0:
                detail["clip"] = clip = media.clip(frames)
                if (room := room - len(clip)) <= 0:
                    log.warning("warning: the page is full; the lowest scores get no video")
            yield detail

    def _names(self) -> list[str]:
        return [each if isinstance(each, str) else f"{each:g}" for each in self.classes]

    def _shown_class(self, index: int) -> int:
        """Of two classes always the last, so that up means the same in every episode."""
        outcome = self.episodes.outcomes[index]
        if outcome is not None and len(self.classes) > 2 and outcome in self.classes:
            return self.classes.index(outcome)
        return len(self.classes) - 1

    def _forecast(self, index: int) -> Array | None:
        scores = self.scores[index]
        chances = list(scores.chances.values())
        return chances[self._shown_class(index)] if chances else scores.prediction

    def _around(self, index: int) -> list[int]:
        """The top step, with one before it and one after."""
        top, last = self.tops[index], int(self.episodes.lengths[index]) - 1
        apart = max(round(_STILLS_APART * last), 1)
        return [max(top - apart, 0), top, min(top + apart, last)]

    def _row(self, index: int) -> dict[str, Any]:
        forecast, (before, top, after) = self._forecast(index), self._around(index)
        is_marked, turn = bool(self.peaks[index]), None
        if is_marked and forecast is not None:
            turn = float(f"{forecast[after] - forecast[before]:.3g}")
        return {
            "name": self.episodes.names[index],
            "outcome": self.episodes.outcomes[index],
            "steps": int(self.episodes.lengths[index]),
            "top": top if is_marked else None,
            "peak": round(float(self.peaks[index]), 3),
            "turn": turn,
            "forecastOf": self._shown_class(index),
        }

    def _columns(self) -> dict[str, Array]:
        outcomes = self.episodes.outcomes
        if all(outcome is None for outcome in outcomes):
            return {"all episodes": np.arange(len(outcomes))}
        if not self.classes:
            returns = np.array(outcomes, float)  # None becomes NaN
            low, high = np.nanquantile(returns, [1 / 3, 2 / 3])
            return {
                "highest returns": np.flatnonzero(
                    (returns >= high) & (returns > np.nanmin(returns))
                ),
                "lowest returns": np.flatnonzero((returns <= low) & (returns < np.nanmax(returns))),
            }
        counts = Counter(outcomes)
        shown = sorted(self.classes, key=counts.__getitem__)[-_MOST_COLUMNS:]
        return {
            name: np.flatnonzero([outcome == each for outcome in outcomes])
            for name, each in zip(self._names()[::-1], self.classes[::-1], strict=True)
            if each in shown
        }

    def _strongest(self, indices: Array) -> list[int]:
        marked = indices[self.peaks[indices] != 0].tolist()
        return sorted(marked, key=lambda each: -self.peaks[each])[:_MOMENTS_IN_A_COLUMN]

    def _moment(self, index: int) -> dict[str, Any]:
        frames = self._frames(index)
        stills = [] if frames is None else list(map(media.still, frames[self._around(index)]))
        return {"index": index, "stills": stills}

    def _frames(self, index: int) -> Array | None:
        if len(self.episodes.observation_shape) == 3:
            return self.episodes.observations(index)
        return self.episodes[index].pictures

    def _signal_scale(self) -> Array:
        """One over each signal's usual variation within an episode."""
        if len(self.episodes.observation_shape) == 3:
            return np.ones(0)
        sample = range(min(len(self.episodes), _EPISODES_MEASURED))
        usual = np.mean([self.episodes.observations(each).std(0) for each in sample], axis=0)
        scale: Array = 1 / np.where(usual > 0, usual, np.inf)
        return scale


def _classes_among(outcomes: list[Outcome | None]) -> list[Outcome]:
    """Empty for returns. One or two numbers are flags rather than amounts."""
    distinct = sorted({outcome for outcome in outcomes if outcome is not None})
    return distinct if len(distinct) <= 2 or isinstance(distinct[0], str) else []


def _rounded(values: Array) -> list[float]:
    if values.dtype.kind != "f":
        return list(values.tolist())
    decimals = 3 - min(int(np.log10(np.abs(values).max() or 1)), 0)
    return list(values.astype(float).round(decimals).tolist())
