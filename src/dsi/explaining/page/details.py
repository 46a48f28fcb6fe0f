"""What the page holds of each episode, within a limit of size."""

import json
import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.explaining.attribution import signal_names
from dsi.explaining.explanation import Explanation
from dsi.explaining.moments import effect_in_words, reach_of
from dsi.explaining.page import details_script, media
from dsi.explaining.page.media import MOST_CAMERAS, Cameras, HasCameras, origin_of
from dsi.runtime.progress import progress

log = logging.getLogger(__name__)

MAX_BYTES = {"footage": 200 * 2**20, "signals": 50 * 2**20, "curves": 50 * 2**20}
"""Of each in all. A browser is slow to open a larger page."""

_MOST_SIGNALS = 32

_NOTES = {
    "footage": "To keep the page small, {} have no video.",
    "signals": "To keep the page small, {} have no signals.",
    "curves": "To keep the page small, {} are only listed.",
    "shrunken": "The recordings of {} could not be read again, so their frames are the small"
    " ones that the detector saw.",
    "unreadable": "A camera of {} could not be read, and is left out.",
    "too many": f"Of {{}}, only the first {MOST_CAMERAS} cameras are shown.",
}


class Details:
    """Writes them in the order asked for. Once a limit is reached, the rest go without."""

    def __init__(
        self,
        episodes: EpisodeStore,
        footage: HasCameras | None,
        found: Explanation | None,
        extras: Mapping[int, dict[str, Any]],
    ) -> None:
        """`extras` has more curves, by episode."""
        self.extras = extras
        self.episodes, self.cameras, self.found = episodes, Cameras(episodes, footage), found
        self.names = signal_names(episodes)
        self.usual_signals = self._usual_signals()
        self.room = dict(MAX_BYTES)
        self.left_out = Counter[str]()
        self.reach = reach_of(episodes.lengths)
        self.stills: dict[int, media.Stills] = {}
        """Of each example."""

    def scripts(
        self, order: Sequence[int], examples: dict[int, int], foremost: Collection[int]
    ) -> Iterator[str]:
        """`examples` gives the steps of the stills. The `foremost` get the largest clips."""
        with closing(self.cameras.filmed(order, foremost)) as footage:
            for index in progress(order, "writing the page"):
                if not self._has_room("curves"):
                    continue
                detail = self._charged("curves", self._curves(index) | self.extras.get(index, {}))
                lacks = detail["lacks"] = []
                if self.names and self._has_room("signals", lacks):
                    detail |= self._charged("signals", {"signals": self._signals(index)})
                if self.cameras.count and self._has_room("footage", lacks):
                    clips, problems = next(footage)
                    detail |= self._charged("footage", {"clips": clips})
                    self.left_out.update(problems)
                    if index in examples and clips:
                        self._keep_stills(index, examples[index], clips)
                yield details_script(index, detail)

    def notes(self) -> list[str]:
        """What was left out, once the scripts are written."""
        total = len(self.episodes)
        notes = [_NOTES[key].format(f"{n} of {total} episodes") for key, n in self.left_out.items()]
        for note in notes:
            log.warning("warning: %s", note)
        if (count := sum(map(len, self.names.values()))) > _MOST_SIGNALS:
            notes.append(f"Of {count} signals, the {_MOST_SIGNALS} that matter most are shown.")
        return notes

    def _has_room(self, content: str, lacks: list[str] | None = None) -> bool:
        if self.room[content] <= 0:
            self.left_out[content] += 1
            if lacks is not None:
                lacks.append(content)
        return self.room[content] > 0

    def _charged(self, content: str, part: dict[str, Any]) -> dict[str, Any]:
        self.room[content] -= len(json.dumps(part))
        return part

    def _curves(self, index: int) -> dict[str, Any]:
        origin = origin_of(self.episodes, index)
        curves: dict[str, Any] = {"frame": origin["frame"].tolist()}
        if "time" in origin:
            start = float(origin["time"][0])
            curves |= {"start": start, "time": media.numbers(origin["time"] - start)}
        if self.found is None:
            return curves
        name = self.episodes.names[index]
        scores, causes = self.found.scores[name], self.found.attributions.get(name, {})
        forecasts: list[Array | None] = [*scores.chances.values()] or [scores.prediction]
        briefly = {
            step: [{"name": c.name, "share": c.share, "region": c.region} for c in each]
            for step, each in causes.items()
        }
        moments = [
            {"step": each.step, "causes": briefly.get(each.step, [])}
            | {"effect": effect_in_words(each, scores, self.reach)}
            for each in self.found.moments.get(name, [])
        ]
        return curves | {
            "score": media.numbers(scores.score),
            "forecasts": [media.numbers(each) for each in forecasts if each is not None],
            "moments": moments,
        }

    def _usual_signals(self) -> set[tuple[str, int]]:
        """Every episode has them, so that any two can be compared."""
        shares = dict.fromkeys(
            ((key, n) for key in reversed(self.names) for n in range(len(self.names[key]))), 0.0
        )
        for name in self.episodes.names:
            for signal, share in self._attributed(name):
                shares[signal] += share
        return set(sorted(shares, key=lambda each: -shares[each])[:_MOST_SIGNALS])

    def _attributed(self, name: str) -> Iterator[tuple[tuple[str, int], float]]:
        for causes in self.found.attributions.get(name, {}).values() if self.found else ():
            yield from (((c.stream, c.signal), c.share) for c in causes if c.signal is not None)

    def _signals(self, index: int) -> list[tuple[str, float, float, str]]:
        streams = self.episodes.streams(index) | self.episodes.shown(index)
        chosen = self.usual_signals.union(dict(self._attributed(self.episodes.names[index])))
        return [
            (name, *media.levels(values))
            for key, names in self.names.items()
            for column, (name, values) in enumerate(zip(names, streams[key].T, strict=True))
            if (key, column) in chosen
        ]

    def _keep_stills(self, index: int, step: int, clips: list[dict[str, Any]]) -> None:
        """From the camera that moved the forecast most, or else the one that changes most."""
        attributions = self.found.attributions if self.found else {}
        causes = attributions.get(self.episodes.names[index], {}).get(step, [])
        moved = [clip for cause in causes for clip in clips if clip["camera"] == cause.stream]
        stills = (media.stills(clip, step, self.reach) for clip in moved[:1] or clips)
        self.stills[index] = max(stills, key=lambda each: each.contrast)
