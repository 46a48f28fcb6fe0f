"""Datasets in the layouts that their own writers give them."""

import io
import json

import cv2
import h5py
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import zarr
from PIL import Image
from recordings import frame_numbers, grey_ramp, imported, outcomes_of, write_video

import dsi

ROWS = np.arange(14.0).reshape(7, 2)


@pytest.mark.parametrize("compress", [False, True])
def test_aloha(tmp_path, compress):
    red = np.zeros((7, 32, 32, 3), np.uint8) + np.uint8([200, 0, 0])
    for number in (0, 1):
        with h5py.File(tmp_path / f"episode_{number}.hdf5", "w") as file:
            file.attrs.update(sim=False, compress=compress)
            for camera, frames in (("cam_left_wrist", grey_ramp(7)), ("cam_high", red)):
                if compress:
                    jpegs = [cv2.imencode(".jpg", frame)[1] for frame in frames]
                    frames = [np.pad(each, (0, 999 - len(each))) for each in jpegs]
                file[f"observations/images/{camera}"] = frames
            file["observations/qpos"], file["action"] = ROWS + number, -ROWS
            file["compress_len"] = np.ones((2, 7))
    episodes = imported(tmp_path, tmp_path, {"0": True, "episode_1.hdf5": False})
    assert outcomes_of(episodes) == {"episode_0": "success", "episode_1": "failure"}
    np.testing.assert_allclose(episodes["episode_0"].observations, red, atol=3)
    wrist, *vectors = imported(tmp_path, tmp_path, keys="cam_left_wrist,qpos,action")[
        "episode_1"
    ].streams.values()
    assert frame_numbers(wrist) == list(range(7))
    np.testing.assert_array_equal(vectors, [ROWS + 1, -ROWS])


def test_maniskill(tmp_path):
    with h5py.File(tmp_path / "trajectory.h5", "w") as file:
        for number, success in ((10, [0, 1, 0]), (2, [0, 0, 1])):
            trajectory = file.create_group(f"traj_{number}")
            trajectory["obs/agent/qpos"], trajectory["obs/agent/qvel"] = ROWS[:4], -ROWS[:4]
            trajectory["obs/sensor_param/base_camera/cam2world_gl"] = np.zeros((4, 4, 4))
            trajectory["obs/sensor_data/base_camera/depth"] = np.ones((4, 32, 32, 1), np.int16)
            trajectory["obs/sensor_data/base_camera/rgb"] = grey_ramp(4, number)
            trajectory["actions"], trajectory["rewards"] = ROWS[:3], [0.5, 1, 1]
            trajectory["success"] = np.array(success, bool)
            trajectory["env_states/actors/cube"] = ROWS[:4]
    episodes = imported(tmp_path, tmp_path)
    assert list(outcomes_of(episodes).items()) == [("traj_2", "success"), ("traj_10", "failure")]
    assert frame_numbers(episodes["traj_2"].observations) == [2, 3, 4, 5]
    ever = imported(tmp_path, tmp_path, keys="agent,cube", outcome_column="ever_success")["traj_10"]
    assert (ever.outcome, ever.observations[1].tolist()) == ("success", [2, 3, -2, -3, 2, 3])


def test_d4rl(tmp_path):
    with h5py.File(tmp_path / "hopper-medium-v2.hdf5", "w") as file:
        file["observations"], file["next_observations"], file["actions"] = ROWS, ROWS + 2, -ROWS
        file["rewards"] = np.arange(7, dtype=np.float32)
        file["terminals"], file["timeouts"] = np.arange(7) == 1, np.arange(7) == 4
        file["infos/qpos"], file["metadata/algorithm"] = ROWS, "SAC"
        file["metadata/policy/fc0/weight"] = np.ones((7, 9))
    episodes = imported(tmp_path, tmp_path)
    assert outcomes_of(episodes) == {"episode_0": 1, "episode_1": 9, "episode_2": None}
    assert episodes["episode_1"].observations.tolist() == ROWS[2:5].tolist()


@pytest.mark.parametrize("zipped", [False, True])
def test_diffusion_policy(tmp_path, zipped):
    path = tmp_path / ("pusht.zarr.zip" if zipped else "pusht.zarr")
    store = zarr.storage.ZipStore(path, mode="w") if zipped else zarr.storage.LocalStore(path)
    root = zarr.create_group(store, zarr_format=2)
    data, meta = root.create_group("data"), root.create_group("meta")
    for name, values in (("img", grey_ramp(7).astype("f4")), ("state", ROWS), ("action", -ROWS)):
        data.create_array(name, data=values, compressors={"id": "blosc", "cname": "zstd"})
    meta.create_array("episode_ends", data=np.array([3, 7]))
    store.close()
    assert frame_numbers(imported(tmp_path, tmp_path)["episode_1"].observations) == [3, 4, 5, 6]
    vectors = imported(path, tmp_path, keys="state,action")["episode_0"].observations
    np.testing.assert_array_equal(vectors, np.c_[ROWS[:3], -ROWS[:3]])


def test_a_zarrs_pickle_is_never_loaded(tmp_path):
    root = zarr.create_group(tmp_path / "d.zarr", zarr_format=2)
    root.create_group("meta").create_array("episode_ends", data=np.array([7]))
    root.create_group("data").create_array("state", data=ROWS, compressors=None)
    declared = tmp_path / "d.zarr/data/state/.zarray"
    declared.write_text(
        json.dumps(json.loads(declared.read_text()) | {"filters": [{"id": "pickle"}]})
    )
    (declared.parent / "0.0").write_bytes(b"cos\nmkdir\n(V%b\ntR." % bytes(tmp_path / "ran"))
    with pytest.raises(dsi.DsiError, match=r"d\.zarr"):
        imported(tmp_path, tmp_path, keys="state")
    assert not (tmp_path / "ran").exists()


def write_lerobot(folder, files=(0, 0, 1), camera="observation.images.top", **edits):
    """Three episodes of four frames in one video. Frame k has the brightness and the state k."""
    place = "chunk-{chunk_index:03d}/file-{file_index:03d}"
    features = {
        camera: {"dtype": "video", "shape": [32, 32, 3]},
        "observation.state": {"dtype": "float32", "shape": [1], "names": {"motors": ["elbow"]}},
        "action": {"dtype": "float32", "shape": [1], "names": None},
    }
    info = {"codebase_version": "v3.0", "fps": 10, "chunks_size": 1000, "features": features}
    info |= {"data_path": f"data/{place}.parquet", "video_path": "{video_key}/" + place + ".mp4"}
    footage = {"chunk_index": [0] * 3, "file_index": [0] * 3, "from_timestamp": [0, 0.4, 0.8]}
    entries = {"episode_index": [0, 1, 2], "length": [4] * 3, "rating": ["bad", "good", "bad"]}
    entries |= {"data/chunk_index": [0] * 3, "data/file_index": [0, 0, 1]}
    entries |= {f"videos/{camera}/{key}": values for key, values in (footage | edits).items()}
    step = np.arange(12)
    rows = {"episode_index": step // 4, "frame_index": step % 4, "observation.state": step}
    rows |= {"action": -step, "lifted": step == 5, "next.success": [None] * 4 + [False] * 8}
    tables = {"meta/episodes/chunk-000/file-000": pyarrow.table(entries)}
    for file in set(files):
        own = np.repeat(files, 4) == file
        tables[f"data/chunk-000/file-{file:03d}"] = pyarrow.table(rows).filter(own)
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
    (folder / "meta/info.json").write_text(json.dumps(info))
    write_video(folder / camera / "chunk-000/file-000.mp4", grey_ramp(12))
    return folder


@pytest.mark.parametrize("files", [(0, 0, 1), (0, 0, 0), (0, 7, 7)])
def test_lerobot_rows_are_found_wherever_they_lie(tmp_path, files):
    folder = write_lerobot(tmp_path / "set {1} [a]", files)
    episodes = list(imported(folder, tmp_path, keys="top,state,action").values())
    streams = zip(*(each.streams.values() for each in episodes), strict=True)
    top, state, action = map(np.concatenate, streams)
    assert (
        frame_numbers(top) == state.ravel().tolist() == (-action.ravel()).tolist() == [*range(12)]
    )
    assert episodes[0].signal_names["observation.state"] == ["observation.state[elbow]"]
    assert episodes[0].videos == {"observation.images.top": str(next(folder.rglob("*.mp4")))}


@pytest.mark.parametrize(
    ("column", "outcomes"),
    [
        (None, [None, "failure", "failure"]),
        ("lifted", ["lifted=no", "lifted=yes", "lifted=no"]),
        ("Rating", ["bad", "good", "bad"]),
    ],
)
def test_any_lerobot_column_is_an_outcome(tmp_path, column, outcomes):
    episodes = imported(write_lerobot(tmp_path, camera="pixels"), tmp_path, outcome_column=column)
    assert list(outcomes_of(episodes).values()) == outcomes
    assert frame_numbers(episodes["episode_000001"].observations) == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("edit", "cause", "left"),
    [
        ({"from_timestamp": [0, 0.4, 0.7]}, "000001: .* overlap those of episode_000002", 1),
        ({"file_index": [None, 0, 0]}, "000000: its metadata names no footage", 2),
    ],
)
def test_lerobot_episodes_without_footage_of_their_own(tmp_path, edit, cause, left):
    write_lerobot(tmp_path, **edit)
    with pytest.raises(dsi.DsiError, match=cause):
        imported(tmp_path, tmp_path)
    assert len(imported(tmp_path, tmp_path, skip_broken=True)) == left
    assert len(imported(tmp_path, tmp_path, keys="state")) == 3


def test_lerobots_evaluation(tmp_path, caplog):
    tasks = []
    for task, successes in enumerate(([True, False, True], [False, True, True])):
        videos = [f"videos/libero_{task}/eval_episode_{number}.mp4" for number in (0, 1)]
        for video in videos:
            write_video(tmp_path / video, grey_ramp(2))
        metrics = {"successes": successes, "sum_rewards": [task + 0.5, 2, 3]}
        metrics["video_paths"] = [f"outputs/eval/{video}" for video in videos]
        tasks.append({"task_group": "libero", "task_id": task, "metrics": metrics})
    (tmp_path / "eval_info.json").write_text(json.dumps({"per_task": tasks}))
    episodes = imported(tmp_path, tmp_path)
    assert list(outcomes_of(episodes).values()) == ["success", "failure", "failure", "success"]
    assert episodes["libero_1/eval_episode_0"].tags["task"] == "libero_1"
    assert "2 of its 6 episodes have no video" in caplog.text
    one_task = imported(
        tmp_path / "videos/libero_1", tmp_path, tmp_path / "eval_info.json", outcome_column="return"
    )
    assert outcomes_of(one_task) == {"eval_episode_0": 1.5, "eval_episode_1": 2}

    each = [{"episode_ix": n, "success": n == 1, "sum_reward": 0} for n in range(2)]
    (tmp_path / "old.json").write_text(json.dumps({"per_episode": each, "video_paths": videos}))
    old = imported(tmp_path / "videos/libero_1", tmp_path, tmp_path / "old.json")
    assert list(outcomes_of(old).values()) == ["failure", "success"]


def encoded(frame, kind):
    Image.fromarray(frame).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "JPEG2000"])
def test_a_camera_of_strings_is_read_and_other_strings_are_named(tmp_path, caplog, kind):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["observations/top"] = np.array([encoded(each, kind) for each in grey_ramp(7)])
        file["observations/prompt"], file["observations/qpos"] = ["lift"] * 7, ROWS
    assert frame_numbers(imported(tmp_path, tmp_path)["a"].observations) == [*range(7)]
    assert "its prompt cannot be read" in caplog.text


def test_a_zarr_with_jpeg_2000_and_an_unknown_codec(tmp_path, caplog):
    root = zarr.create_group(tmp_path / "d.zarr", zarr_format=2)
    root.create_group("meta").create_array("episode_ends", data=np.array([3]))
    data = root.create_group("data")
    for name, codec in (("top", "imagecodecs_jpeg2k"), ("side", "unheard_of")):
        data.create_array(name, shape=(3, 32, 32, 3), chunks=(1, 32, 32, 3), dtype="u1")
        declared = tmp_path / f"d.zarr/data/{name}/.zarray"
        compressor = {"compressor": {"id": codec, "level": 50}}
        declared.write_text(json.dumps(json.loads(declared.read_text()) | compressor))
        for step, frame in enumerate(grey_ramp(3, 5)):
            (declared.parent / f"{step}.0.0.0").write_bytes(encoded(frame, "JPEG2000"))
    assert frame_numbers(imported(tmp_path, tmp_path)["d"].observations) == [5, 6, 7]
    assert "its side cannot be read" in caplog.text


def test_lerobots_frames_are_looked_up_by_their_timestamps(tmp_path):
    write_lerobot(tmp_path, files=(0, 0, 0))
    write_video(next(tmp_path.rglob("*.mp4")), grey_ramp(24), fps=20)
    rows = pyarrow.parquet.read_table(file := next(tmp_path.glob("data/*/*")))
    pyarrow.parquet.write_table(rows.append_column("timestamp", [[0, 0.1, 0.25, 0.35] * 3]), file)
    episode = imported(tmp_path, tmp_path)["episode_000001"]
    assert frame_numbers(episode.observations) == [8, 10, 13, 15]
