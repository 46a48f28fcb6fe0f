"""Which signals, or which part of a picture, moved the forecast at a moment."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.explaining.occlusion import FREE, HELD, SWAPPED, Occlusion, Streams, Variant
from dsi.importing.names import repeated

_BANDS = 7  # across a picture's height or width; each overlaps the next by half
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


def attribute(
    occlusion: Occlusion, streams: Streams, names: Mapping[str, Sequence[str]]
) -> list[Attribution]:
    """Of one moment of `streams`, the largest first. Empty if nothing that moved there matters."""
    signals = _likeliest_signals(occlusion, names)
    cameras = [name for name, values in streams.items() if values.ndim > 2]
    pieces: list[_Piece] = [[each] for each in (*signals, *((name, ...) for name in cameras))]
    credits = _credits(occlusion, pieces).clip(0) if pieces else np.zeros(0)
    shares, found = credits / (credits.sum() or 1), []
    for place in np.argsort(-shares, kind="stable")[:_MOST_KEPT].tolist():
        [(key, column)], share = pieces[place], float(shares[place])
        if share < _SMALLEST_SHARE:
            break
        if key in cameras:
            region, frame = _region(occlusion, key), streams[key][occlusion.step].copy()
            found.append(Attribution(key, share, key, None, region, frame))
        else:
            values = streams[key][:, column].copy()
            found.append(Attribution(names[key][column], share, key, column, None, values))
    return found


def _credits(occlusion: Occlusion, pieces: Sequence[_Piece]) -> Array:
    """The mean of how much of the turn is undone without a piece, and made by it alone.

    The first overlooks signals that repeat each other, and the second those that matter only
    together. A signal is also swapped for its usual movement at the other outcome's moments,
    which tells one that decides from one that only announces the decision.
    """

    def variant(others: int, own: int, piece: _Piece = ()) -> Variant:
        motions = {
            name: np.full(values.shape[1:3], others, np.int8)
            for name, values in occlusion.streams.items()
        }
        for name, index in piece:
            motions[name][index] = own if motions[name].ndim == 1 else own % SWAPPED
        return motions

    trials = (FREE, HELD), (FREE, SWAPPED), (HELD, FREE)
    variants = [variant(*trial, piece) for trial in trials for piece in pieces]
    responses = occlusion.responses([variant(FREE, FREE), variant(HELD, HELD), *variants])
    effect = responses[0] - responses[1]
    if np.linalg.norm(effect) < _SMALLEST_EFFECT:
        return np.zeros(len(pieces))
    left = (responses[2:] - responses[1]) @ effect / (effect @ effect)
    if_held, if_swapped, if_alone = left.reshape(len(trials), len(pieces))
    credits: Array = (1 - np.minimum(if_held, if_swapped) + if_alone) / 2
    return credits


def _likeliest_signals(occlusion: Occlusion, named: Collection[str]) -> list[tuple[str, int]]:
    """Those that move. Of very many, whole blocks are ruled out first."""
    signals = [
        (name, int(column))
        for name, values in occlusion.streams.items()
        if name in named
        for column in np.flatnonzero(np.ptp(values[occlusion.start : occlusion.stop], axis=0))
    ]
    while len(signals) > _MOST_SIGNALS:
        blocks = [signals[first::_BLOCKS] for first in range(_BLOCKS)]
        best = np.argsort(-_credits(occlusion, blocks))[:_BLOCKS_KEPT]
        signals = [signal for block in best for signal in blocks[block]]
    return signals


def _region(occlusion: Occlusion, camera: str) -> Region:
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
    return Region(left, top, right - left, bottom - top)


def _span(credits: Array) -> list[int]:
    """The edges of the best band, widened by the next bands if they earn nearly as much."""
    first = last = int(credits.argmax())
    least = credits.max() - _NEARLY * np.ptp(credits)
    while first > 0 and credits[first - 1] >= least:
        first -= 1
    while last < len(credits) - 1 and credits[last + 1] >= least:
        last += 1
    return [first, last + 2]
