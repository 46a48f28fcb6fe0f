"""What the page holds of each episode, within a limit of size."""

import json
import logging
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.explaining.attribution import signal_names
from dsi.explaining.explanation import Explanation
from dsi.explaining.footage import Footage, Origin, Take, stride_of
from dsi.explaining.page import media
from dsi.importing.readers.steps import timed
from dsi.importing.recording import reading
from dsi.runtime.progress import progress

log = logging.getLogger(__name__)

MAX_BYTES = {"footage": 200 * 2**20, "signals": 50 * 2**20, "curves": 50 * 2**20}
"""Of each in all. A browser is slow to open a larger page."""

_MOST_CAMERAS, _MOST_SIGNALS = 6, 32
_SMALLEST_SIDE, _LARGEST_SIDE = 240, 640
_SQUARE_PIXELS = 1.2e10  # in all the clips, were their frames square

_NOTES = {
    "footage": "To keep the page small, {} have no video.",
    "signals": "To keep the page small, {} have no signals.",
    "curves": "To keep the page small, {} are only listed.",
    "shrunken": "The recordings of {} could not be read again, so their frames are the small"
    " ones that the detector saw.",
    "unreadable": "A camera of {} could not be read, and is left out.",
    "cameras": f"Of {{}}, only the first {_MOST_CAMERAS} cameras are shown.",
}


class Details:
    """Writes them in the order asked for. Once a limit is reached, the rest go without."""

    def __init__(
        self, episodes: EpisodeStore, footage: Footage | None, found: Explanation | None
    ) -> None:
        self.episodes, self.footage, self.found = episodes, footage, found
        self.names = signal_names(episodes)
        self.usual_signals = self._usual_signals()
        self.room = dict(MAX_BYTES)
        self.left_out = Counter[str]()
        self.stills: dict[int, tuple[str, str]] = {}
        """Of each example, a camera and its picture of the moment."""

    def scripts(
        self, order: Sequence[int], examples: dict[int, int], foremost: Collection[int]
    ) -> Iterator[str]:
        """`examples` gives the steps of the stills. The `foremost` get the largest clips."""
        usual = self._usual_side()
        for index in progress(order, "writing the page"):
            if not self._has_room("curves"):
                continue
            detail = self._charged("curves", self._curves(index))
            lacks = detail["lacks"] = []
            if self.names and self._has_room("signals", lacks):
                detail |= self._charged("signals", {"signals": self._signals(index)})
            if (cameras := self._cameras(index)) and self._has_room("footage", lacks):
                side = _LARGEST_SIDE if index in foremost else usual
                detail |= self._charged("footage", {"clips": self._clips(index, cameras, side)})
                if index in examples and detail["clips"]:
                    self._keep_still(index, examples[index], detail["clips"])
            content = json.dumps(detail, separators=(",", ":")).replace("<", "\\u003c")
            yield f'<script type="application/json" id="episode-{index}">{content}</script>\n'

    def notes(self) -> list[str]:
        """What was left out, once the scripts are written."""
        total = len(self.episodes)
        notes = [_NOTES[key].format(f"{n} of {total} episodes") for key, n in self.left_out.items()]
        for note in notes:
            log.warning("warning: %s", note)
        if (count := sum(map(len, self.names.values()))) > _MOST_SIGNALS:
            notes.append(f"Of {count} signals, the {_MOST_SIGNALS} that matter most are shown.")
        return notes

    def _usual_side(self) -> int:
        """The more footage there is, the smaller its frames."""
        stride = stride_of(origin_of(self.episodes, 0))
        frames = int(self.episodes.lengths.sum()) * stride * max(len(self._cameras(0)), 1)
        return min(max(int(math.sqrt(_SQUARE_PIXELS / frames)), _SMALLEST_SIDE), _LARGEST_SIDE)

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
            {"step": each.step, "effect": each.effect, "causes": briefly.get(each.step)}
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

    def _signals(self, index: int) -> list[tuple[str, float, str]]:
        """Each with its name and its first value, since an offset may use up a float's digits."""
        streams = self.episodes.streams(index) | self.episodes.shown(index)
        chosen = self.usual_signals.union(dict(self._attributed(self.episodes.names[index])))
        return [
            (name, float(values[0]), media.numbers(values - np.float64(values[0])))
            for key, names in self.names.items()
            for column, (name, values) in enumerate(zip(names, streams[key].T, strict=True))
            if (key, column) in chosen
        ]

    def _cameras(self, index: int) -> dict[str, list[Take]]:
        """The last way to read a camera is the frames of the episode file."""
        episodes, origin = self.episodes, origin_of(self.episodes, index)
        cameras = self.footage.cameras(episodes.names[index], origin) if self.footage else {}
        for key, shape in (episodes.stream_shapes | episodes.shown_shapes).items():
            if len(shape) == 3:
                read = partial(self._stored_frames, index, key)
                cameras.setdefault(key, []).append(Take(read, origin["frame"]))
        if not cameras and not self.names:  # the features of an encoder
            cameras[UNNAMED] = [Take(partial(self._stored_frames, index, None), origin["frame"])]
        return cameras

    def _stored_frames(self, index: int, key: str | None) -> Iterator[Any]:
        episode = self.episodes[index]
        streams = {UNNAMED: episode.observations, **episode.streams, **episode.shown}
        frames: Array | None = episode.pictures if key is None else streams[key]
        return timed(() if frames is None else frames, None)

    def _clips(self, index: int, cameras: dict[str, list[Take]], side: int) -> list[dict[str, Any]]:
        origin, clips, problems = origin_of(self.episodes, index), [], set()
        for key, takes in list(cameras.items())[:_MOST_CAMERAS]:
            for take in takes:
                with suppress(DsiError), reading(key):
                    clips.append({"camera": key, **media.clip(take, origin, side)})
                    problems |= set() if take is takes[0] else {"shrunken"}
                    break
            else:
                problems.add("unreadable")
        self.left_out.update(problems | ({"cameras"} if len(cameras) > _MOST_CAMERAS else set()))
        return clips

    def _keep_still(self, index: int, step: int, clips: list[dict[str, Any]]) -> None:
        """From the camera that moved the forecast most."""
        attributions = self.found.attributions if self.found else {}
        causes = attributions.get(self.episodes.names[index], {}).get(step, [])
        clip = next((e for cause in causes for e in clips if e["camera"] == cause.stream), clips[0])
        self.stills[index] = clip["camera"], media.still(clip, step)


def origin_of(episodes: EpisodeStore, index: int) -> Origin:
    return {"frame": np.arange(episodes.lengths[index]), **episodes.origin(index)}
