"""ROS bags, as rosbags writes them."""

import io
import sqlite3
import sys

import numpy as np
import pytest
from PIL import Image
from recordings import frame_numbers, grey_ramp, imported, outcomes_of
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import dsi

START = 1_700_000_000 * 10**9
GRIP = "std_msgs/Header header\nuint32 msg_count\ntime stamp\nfloat64 force\nbool closed"


def write_bag(path, messages, form="mcap"):
    """`messages` are (topic, seconds, type, fields). Each gets a header."""
    is_old = form == "bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_old else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(GRIP, "robot/msg/Grip"))
    path.parent.mkdir(parents=True, exist_ok=True)
    plugin = rosbag2.StoragePlugin["MCAP" if form == "mcap" else "SQLITE3"]
    writer = (
        rosbag1.Writer(path) if is_old else rosbag2.Writer(path, version=8, storage_plugin=plugin)
    )
    serialize, connections = store.serialize_ros1 if is_old else store.serialize_cdr, {}
    with writer:
        for count, (topic, time, kind, fields) in enumerate(sorted(messages, key=lambda m: m[1])):
            stamp = store.types["builtin_interfaces/msg/Time"](1_700_000_000, count)
            header = store.types["std_msgs/msg/Header"](*[count] * is_old, stamp, "base")
            own = {"msg_count": count, "stamp": stamp} if kind == "robot/msg/Grip" else {}
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            message = store.types[kind](header=header, **fields, **own)
            writer.write(connections[topic], START + round(time * 1e9), serialize(message, kind))
    return path


def image(pixels, encoding, padding=0):
    rows = np.pad(pixels.view(np.uint8).reshape(len(pixels), -1), [(0, 0), (0, padding)])
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    fields |= {"is_bigendian": int(pixels.dtype.byteorder == ">"), "data": rows.ravel()}
    return "sensor_msgs/msg/Image", fields | {"encoding": encoding}


def compressed(pixels, description="png", prefix=b""):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    data = np.frombuffer(prefix + file.getvalue(), np.uint8)
    return "sensor_msgs/msg/CompressedImage", {"format": description, "data": data}


def robot(space="arm"):
    """A camera at 10 Hz, and from 0.15 s on a gripper at 20 Hz whose force is the time."""
    frames = enumerate(grey_ramp(10))
    camera = [(f"/{space}/camera/image_raw", n / 10, *image(each, "rgb8")) for n, each in frames]
    times = np.arange(3, 20) / 20
    return camera + [
        (f"/{space}/grip", t, "robot/msg/Grip", {"force": t, "closed": True}) for t in times
    ]


@pytest.mark.parametrize("form", ["bag", "db3", "mcap"])
def test_topics_are_streams_that_are_matched_by_time(tmp_path, form):
    write_bag(tmp_path / "success/a.bag", robot("left"), form)
    write_bag(tmp_path / "failure/b.bag", robot("right"), form)
    episodes = imported(tmp_path, tmp_path, keys="/grip,camera")
    assert list(outcomes_of(episodes).values()) == ["failure", "success"]
    for episode in episodes.values():
        assert frame_numbers(episode.streams["camera"]) == [*range(2, 10)]
        assert episode.streams["grip"][:, 0] == pytest.approx(episode.source_times)
        assert episode.signal_names == {"grip": ["grip.force", "grip.closed"]}


@pytest.mark.parametrize("form", ["db3", "mcap"])
def test_a_lone_file_of_a_bag(tmp_path, form):
    (write_bag(tmp_path / "run", robot(), form) / "metadata.yaml").unlink()
    episode = imported(tmp_path, tmp_path, {"run": True}, keys="arm/grip")["run"]
    assert (len(episode), episode.outcome) == (17, "success")


def test_a_bag_without_definitions_has_its_standard_types_read(tmp_path):
    with sqlite3.connect(next(write_bag(tmp_path / "a", robot(), "db3").glob("*.db3"))) as file:
        file.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert len(imported(tmp_path, tmp_path, keys="camera")["a"]) == 10
    with pytest.raises(dsi.DsiError, match="does not define its type robot/msg/Grip"):
        imported(tmp_path, tmp_path, keys="grip")


def test_joints_are_taken_by_name(tmp_path):
    def joints(time, **positions):
        fields = {"name": list(positions), "position": np.array([*positions.values()], float)}
        fields |= dict.fromkeys(["velocity", "effort"], np.zeros(0))
        return "/joints", time, "sensor_msgs/msg/JointState", fields

    write_bag(
        tmp_path / "a", [joints(0, hip=1, knee=2), joints(1, knee=4, hip=3), joints(2, hip=5)]
    )
    episode = imported(tmp_path, tmp_path, keys="joints")["a"]
    assert episode.observations.tolist() == [[1, 2], [3, 4], [5, 4]]
    assert episode.signal_names["joints"] == ["joints.position[hip]", "joints.position[knee]"]


def test_the_usual_encodings(tmp_path):
    def filled(value, dtype=np.uint8):
        return np.full((8, 8, len(value)), value, dtype)

    red, inverse = [200, 0, 0], np.array([0, 10, 0], "<f4").tobytes()
    cameras = {
        "bgr": (image(filled(red[::-1]), "bgr8", padding=3), red),
        "rgba": (image(filled([*red, 255]), "rgba8"), red),
        "mono": (image(filled([7]), "mono8", padding=1), [7]),
        "uyvy": (image(filled([128, 235]), "yuv422"), [255] * 3),
        "bayer": (image(np.tile(np.uint8([[200, 0], [0, 0]]), (4, 4)), "bayer_rggb8"), red),
        "millimetres": (image(filled([100], ">u2"), "16UC1"), [100]),
        "metres": (image(filled([np.nan], "f4"), "32FC1"), [0]),
        "png": (compressed(filled(red)), red),
        "inverse": (compressed(filled([2], "u2")[..., 0], "32FC1; compressedDepth", inverse), [5]),
    }
    write_bag(tmp_path / "a", [(f"/{name}", 0, *each) for name, (each, _) in cameras.items()])
    streams = imported(tmp_path, tmp_path, keys=list(cameras), ranges="0,255")["a"].streams
    for name, (_, colour) in cameras.items():
        assert streams[name][0, 4, 4].tolist() == pytest.approx(colour, abs=2), name


def test_messages_say_how_to_go_on(tmp_path, monkeypatch):
    write_bag(tmp_path / "a", robot())
    for keys in ("", "odom"):
        with pytest.raises(dsi.DsiError, match="arm/camera/image_raw, arm/grip"):
            imported(tmp_path, tmp_path, keys=keys)
    for suffix in ("bag", "db3", "mcap"):
        (torn := tmp_path / f"torn.{suffix}").write_text("torn")
        with pytest.raises(dsi.DsiError, match=f"torn.{suffix}: not a bag"):
            imported(torn, tmp_path, keys="grip")
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(dsi.DsiError, match=r"pip install .*\[ros\]"):
        imported(tmp_path / "a", tmp_path, keys="grip")
