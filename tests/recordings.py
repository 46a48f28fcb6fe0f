"""Writes recordings as other programs do, and imports them."""

import av
import numpy as np

import dsi

_CODECS = {".mp4": "h264", ".webm": "libvpx-vp9", ".avi": "mjpeg", ".gif": "gif"}
_PIXELS = {".avi": "yuvj420p", ".gif": "rgb8"}


def grey_ramp(steps, first=0, shape=(32, 32)):
    """Frame k has the brightness 10 × (first + k), by which it can be told after any codec."""
    levels = 10 * np.arange(first, first + steps, dtype=np.uint8)
    return np.broadcast_to(levels[:, None, None, None], (steps, *shape, 3)).copy()


def frame_numbers(frames):
    return np.rint(frames.mean((1, 2, 3)) / 10).astype(int).tolist()


def write_video(path, frames, fps=10, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    with av.open(path, "w", options=options) as video:
        stream = video.add_stream(_CODECS[suffix], fps)
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt = _PIXELS.get(suffix, "yuv420p")
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode())


def imported(source, folder, outcomes=None, **options):
    """The episodes by name."""
    dsi.import_episodes(source, folder / ".imported.h5", outcomes, options=options)
    with dsi.EpisodeStore(folder / ".imported.h5") as store:
        return {episode.name: episode for episode in store}


def outcomes_of(episodes):
    return {name: episode.outcome for name, episode in episodes.items()}
