"""ROS 1 bags, and ROS 2 bags in SQLite or MCAP. A bag is an episode, and a topic a stream."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.keys import is_signal, keys_called
from dsi.importing.options import ImportOptions
from dsi.importing.readers.steps import decoded
from dsi.importing.recording import Format, Moment, Part, Recording, Signals, Steps, by_key, reading

_CAMERAS = ("Image", "CompressedImage")
_ABOUT_THE_DATA = ("Header", "Time", "CameraInfo", "Metadata", "Log", "Clock")
_PIXELS = re.compile(r"(mono|rgba?|bgra?|bayer_[rgb]{4})(8|16)|(8|16|32|64)([usf])c[134]?")
_MOST_VALUES = 10_000  # of one field; a point cloud or a map has more


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix in (".bag", ".db3", ".mcap")
    return (path / "metadata.yaml").is_file() and any(
        {".db3", ".mcap"} & set(file.suffixes) for file in path.iterdir()
    )


def _recordings(path: Path, options: ImportOptions, _: ExitStack) -> list[Recording]:
    with _open(path) as bag:
        topics = {name.lstrip("/"): each for name, each in bag.topics.items() if each.msgcount}
        origin, parts = bag.start_time / 1e9, {}
    for key, topic in topics.items():
        kind = (topic.msgtype or "").rpartition("/")[2]
        is_a_copy = kind == "CompressedImage" and key.rpartition("/")[0] in topics
        is_observation = kind not in _ABOUT_THE_DATA and not is_a_copy
        parts[key] = Part(kind in _CAMERAS, is_observation, origin=origin)
    # A stream is called as it was asked for, so that bags of several namespaces go together.
    found = {name.strip("/"): keys_called(name, parts) for name in (*options.keys, *options.show)}
    aliases = {keys[0]: name for name, keys in found.items() if len(keys) == 1}
    chosen = [key for name in options.keys for key in found[name.strip("/")]]
    leads = [key for key in chosen if parts[key].is_camera][:1] or chosen
    length = max((topics[key].msgcount for key in leads), default=0)
    read = by_key(partial(_read, path, {aliases.get(key, key): key for key in parts}, parts))
    name = path.absolute().name if path.is_dir() else path.stem
    if name == f"{path.absolute().parent.name}_0" and not any(path.parent.glob("*_1.*")):
        name = name.removesuffix("_0")  # the only file of a bag that has lost its metadata.yaml
    return [Recording(name, path, length, {aliases.get(k, k): p for k, p in parts.items()}, read)]


FORMAT = Format(_is_bag, _recordings)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        from rosbags import highlevel, rosbag1, rosbag2, typesys
    except ModuleNotFoundError:
        raise DsiError(
            "reading ROS bags needs the extra `ros`: pip install 'deep-state-identifier[ros]'"
        ) from None
    import apsw  # rosbags reads SQLite with it

    # Humble is the last release whose bags do not define their own types.
    types = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    try:
        bag = highlevel.AnyReader([path], default_typestore=types)
        if path.is_dir():  # which may be called run.bag
            bag.is2, bag.readers = True, [rosbag2.Reader(path)]
        with bag:
            yield bag
    except (
        highlevel.AnyReaderError,
        rosbag1.ReaderError,
        rosbag2.ReaderError,
        apsw.Error,
    ) as error:
        raise DsiError(f"not a bag, or a damaged one: {error}") from None


def _read(path: Path, topics: Mapping[str, str], parts: Mapping[str, Part], key: str) -> Steps:
    messages = _messages(path, topics[key])
    if parts[topics[key]].is_camera:
        return (Moment(_picture(message), time) for time, message in messages)
    with reading(f"topic {topics[key]}"):
        return _signals(key, messages)


def _messages(path: Path, topic: str) -> Iterator[tuple[float, Any]]:
    """With the time of its arrival, since headers' stamps may be unset or on other clocks."""
    with _open(path) as bag:
        connections = [each for each in bag.connections if each.topic.lstrip("/") == topic]
        start = bag.start_time
        if (kind := connections[0].msgtype) not in bag.typestore.fielddefs:
            raise DsiError(f"the bag does not define its type {kind}; record or convert it as MCAP")
        for connection, time, data in bag.messages(connections):
            yield (time - start) / 1e9, bag.deserialize(data, connection.msgtype)


def _signals(key: str, messages: Iterator[tuple[float, Any]]) -> Signals:
    """A message may hold only some joints or frames. The others keep their last values."""
    times, fields = list[float](), defaultdict[str, dict[int, Any]](dict)
    for row, (time, message) in enumerate(messages):
        times.append(time)
        for name, value in _fields(key, message):
            fields[name][row] = value
    rows = np.arange(max((min(each) for each in fields.values()), default=0), len(times))
    columns: dict[str, Array] = {}
    for name, by_row in fields.items():
        if len({np.size(each) for each in by_row.values()}) > 1:
            raise DsiError(f"{name} changes its length; choose other topics with --keys")
        values = np.array(list(by_row.values()))[np.searchsorted(list(by_row), rows, "right") - 1]
        names = [f"{name}[{n}]" for n in range(values.shape[1])] if values.ndim > 1 else [name]
        columns |= zip(names, values.reshape(len(rows), -1).T, strict=True)
    # ROS fills in NaN for what a sensor does not measure.
    columns = {name: each for name, each in columns.items() if not np.isnan(each).all()}
    if not columns:
        raise DsiError("has no fields of numbers")
    return Signals(np.column_stack(list(columns.values())), list(columns), np.array(times)[rows])


def _fields(name: str, value: Any, labels: Sequence[str] = ()) -> Iterator[tuple[str, Any]]:
    """Each number, or array of them, by its path. `labels` name an array's entries, as joints."""
    if isinstance(value, int | float):
        yield name, value
    elif isinstance(value, np.ndarray) and len(value):
        if len(value) > _MOST_VALUES:
            raise DsiError(f"{name} is past the limit of {_MOST_VALUES:,} numbers")
        named = zip((f"{name}[{label}]" for label in labels), value, strict=False)
        yield from named if len(labels) == len(value) else [(name, value)]
    elif isinstance(value, list):
        for place, each in enumerate(value):
            label = labels[place] if len(labels) == len(value) else place
            yield from _fields(f"{name}[{getattr(each, 'child_frame_id', label)}]", each)
    elif hasattr(value, "__msgtype__") and not value.__msgtype__.endswith(("/Header", "/Time")):
        own = {field: each for field, each in vars(value).items() if _is_measured(field)}
        if {"ranges", "range_max"} <= own.keys():  # a beam that meets nothing is infinite
            far = value.range_max
            own["ranges"] = np.nan_to_num(value.ranges, nan=far, posinf=far, neginf=0)
        names = own.get("name", own.get("joint_names"))
        for field, each in own.items():
            yield from _fields(f"{name}.{field}", each, names if isinstance(names, list) else ())


@cache
def _is_measured(field: str) -> bool:
    return is_signal(field) and field != "layout"


def _picture(message: Any) -> Array:
    """As RGB or grey. Depth that is unknown becomes 0, as it is in ROS's 16-bit images."""
    data = message.data.tobytes()
    if hasattr(message, "format"):
        if "compressedDepth" not in message.format:
            return decoded(data)
        depth, (scale, offset) = decoded(data[12:]), np.frombuffer(data, "<f4", 2, 4)
        is_inverse = message.format.startswith("32F")
        return np.where(depth, scale / (depth.clip(1) - offset), 0) if is_inverse else depth
    encoding, shape = message.encoding.lower(), (message.height, message.width, -1)
    rows = np.frombuffer(data, np.uint8).reshape(message.height, message.step)
    if encoding in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        pairs = rows[:, : 2 * message.width].reshape(shape)
        return _rgb(pairs[..., ::-1] if encoding in ("yuv422", "uyvy") else pairs, "yuyv422")
    if not (found := _PIXELS.fullmatch(encoding)):
        raise DsiError(f"images of the encoding {message.encoding!r} are not read")
    order, size = found[1] or "", int(found[2] or found[3]) // 8
    channels = len(order) if order[:3] in ("rgb", "bgr") else int(encoding.partition("c")[2] or 1)
    dtype = f"{'>' if message.is_bigendian else '<'}{(found[4] or 'u').replace('s', 'i')}{size}"
    pixels = rows[:, : message.width * channels * size].copy().view(dtype).reshape(shape)
    if order.startswith("bayer"):
        return _rgb((pixels[..., 0] >> 8 * (size - 1)).astype(np.uint8), f"{order}8")
    # Colours without a stated order are OpenCV's.
    pixels = pixels[..., :3] if order.startswith("rgb") else pixels[..., 2::-1]
    return np.nan_to_num(pixels, posinf=0, neginf=0)


def _rgb(pixels: Array, layout: str) -> Array:
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), layout)
    return frame.to_ndarray(format="rgb24")
