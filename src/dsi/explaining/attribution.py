"""Which signals, or which part of a picture, moved the forecast at a moment."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.explaining.occlusion import FREE, HELD, SWAPPED, Occlusion
from dsi.importing.names import repeated

_BANDS = 7  # across a picture's height or width; each overlaps the next by half
_WEIGHT_ALONE = 0.5
_NEARLY = 0.25  # of the range of the bands' credits
_MOST_SIGNALS, _BLOCKS, _BLOCKS_KEPT = 48, 16, 3
_MOST_KEPT, _SMALLEST_SHARE, _SMALLEST_EFFECT = 5, 0.03, 1e-3

_Piece = Sequence[tuple[str, Any]]
"""Some of the observations: pairs of a stream and an index into one of its steps."""


class Region(NamedTuple):
    """In shares of the picture's width and height."""

    left: float
    top: float
    width: float
    height: float


class Attribution(NamedTuple):
    """A signal or a part of a picture, and its share of what moved the forecast."""

    name: str
    """Of the signal or the camera."""
    share: float
    stream: str
    signal: int | None
    """Its column in the stream. None for a camera."""
    region: Region | None
    values: Array
    """The signal over the whole episode, or the frame that the detector saw at the moment."""

    def __repr__(self) -> str:
        return f"{self.name}: {self.share:.0%}" + (f" in {self.region}" if self.region else "")


def signal_names(episodes: EpisodeStore) -> dict[str, list[str]]:
    """By stream of vectors. An encoder's features mean nothing to a reader, and are left out."""
    shapes, names = episodes.stream_shapes | episodes.shown_shapes, {}
    has_features = episodes[0].pictures is not None
    for key, shape in shapes.items():
        if key in episodes.signal_names:
            names[key] = episodes.signal_names[key]
        elif len(shape) == 1 and not (has_features and key in episodes.stream_shapes):
            names[key] = [f"signal {n}" if key == UNNAMED else f"{key}[{n}]" for n in range(*shape)]
    # Two streams may each have a signal `x`.
    twice = set(repeated(name for each in names.values() for name in each))
    return {
        key: [f"{key}[{n}] {name}" if name in twice else name for n, name in enumerate(each)]
        for key, each in names.items()
    }


def attribute(occlusion: Occlusion, names: Mapping[str, Sequence[str]]) -> list[Attribution]:
    """Of one moment, the largest first. Empty if nothing that moved there matters."""
    streams, signals = occlusion.streams, _likeliest_signals(occlusion, names)
    cameras = [key for key, values in streams.items() if values.ndim > 2]
    pieces: list[_Piece] = [[each] for each in (*signals, *((key, ...) for key in cameras))]
    credits = _credits(occlusion, pieces).clip(0) if len(pieces) > 1 else np.ones(len(pieces))
    shares, found = credits / (credits.sum() or 1), []
    for place in np.argsort(-shares, kind="stable")[:_MOST_KEPT].tolist():
        [(key, column)], share = pieces[place], float(shares[place])
        if share < _SMALLEST_SHARE:
            break
        if key not in cameras:
            values = streams[key][:, column].copy()
            found.append(Attribution(names[key][column], share, key, column, None, values))
        elif region := _region(occlusion, key):
            frame = streams[key][occlusion.step].copy()
            found.append(Attribution(key, share, key, None, region, frame))
    return found


def _credits(occlusion: Occlusion, pieces: Sequence[_Piece]) -> Array:
    """How much of the forecast's move is undone without each piece, and made by it alone.

    The first overlooks signals that repeat each other, and the second those that matter only
    together. Without its own move, a signal makes the one that it makes at the other outcomes'
    moments, which tells a signal that decides from one that only announces the decision.
    """
    trials = (FREE, SWAPPED), (HELD, FREE)
    others = np.array([FREE, HELD, *(each for each, _ in trials for _ in pieces)], np.int8)
    variants = {
        key: others.repeat(np.prod(values.shape[1:3])).reshape(-1, *values.shape[1:3])
        for key, values in occlusion.streams.items()
    }
    for row, ((_, own), piece) in enumerate(product(trials, pieces), 2):
        for key, index in piece:
            variants[key][row][index] = own
    responses = occlusion.responses(variants)
    effect = responses[0] - responses[1]
    if np.linalg.norm(effect) < _SMALLEST_EFFECT:
        return np.zeros(len(pieces))
    left = (responses[2:] - responses[1]) @ effect / (effect @ effect)
    without, alone = left.reshape(len(trials), len(pieces))
    credits: Array = 1 - without + _WEIGHT_ALONE * alone
    return credits


def _likeliest_signals(occlusion: Occlusion, named: Collection[str]) -> list[tuple[str, int]]:
    """Those that move. Of very many, whole blocks are ruled out first."""
    window = slice(max(occlusion.start - 1, 0), occlusion.step + 1)
    signals = [
        (key, column)
        for key, values in occlusion.streams.items()
        if key in named
        for column in np.flatnonzero(np.ptp(values[window], axis=0)).tolist()
    ]
    while len(signals) > _MOST_SIGNALS:
        blocks = [signals[first::_BLOCKS] for first in range(_BLOCKS)]
        best = np.argsort(-_credits(occlusion, blocks))[:_BLOCKS_KEPT]
        signals = [signal for block in best for signal in blocks[block]]
    return signals


def _region(occlusion: Occlusion, camera: str) -> Region | None:
    """Where the best horizontal band crosses the best vertical one."""
    height, width = occlusion.streams[camera].shape[1:3]
    edges = np.linspace(0, 1, _BANDS + 2)
    rows, columns = (
        list(map(slice, pixels[:-2], pixels[2:]))
        for pixels in ((side * edges).round().astype(int) for side in (height, width))
    )
    bands = [*rows, *((slice(None), each) for each in columns)]
    credits = _credits(occlusion, [[(camera, band)] for band in bands]).reshape(2, _BANDS)
    (top, bottom), (left, right) = (edges[_span(each)].tolist() for each in credits)
    return Region(left, top, right - left, bottom - top) if credits.any() else None


def _span(credits: Array) -> list[int]:
    """The edges of the best band, widened by the next bands if they earn nearly as much."""
    first = last = int(credits.argmax())
    least = credits.max() - _NEARLY * np.ptp(credits)
    while first > 0 and credits[first - 1] >= least:
        first -= 1
    while last < len(credits) - 1 and credits[last + 1] >= least:
        last += 1
    return [first, last + 2]
