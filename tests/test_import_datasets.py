import io
import json

import h5py
import numpy as np
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from PIL import Image
from recordings import frame_numbers, grey_ramp, imported, outcomes_of, write_video

import dsi

ROWS = np.arange(14.0).reshape(7, 2)


def test_one_numpy_file_an_episode(tmp_path):
    np.savez(tmp_path / "run10.npz", obs=ROWS, rewards=np.ones(6), success=False, notes=[{}])
    np.savez(tmp_path / "run2.npz", obs=ROWS[:3], rewards=np.ones(2), success=True)
    np.save(tmp_path / "run3.npy", ROWS[:2])
    episodes = imported(tmp_path, tmp_path)
    assert list(outcomes_of(episodes).items()) == [
        ("run2", "success"),
        ("run3", None),
        ("run10", "failure"),
    ]
    np.testing.assert_array_equal(episodes["run10"].observations, ROWS)
    assert imported(tmp_path, tmp_path, outcome_column="Return")["run10"].outcome == 6


@pytest.mark.parametrize(
    ("marks", "returns"),
    [
        ({"episode_starts": np.arange(7) % 4 == 0, "rewards": np.arange(7)}, [6, 15]),
        ({"episode_ends": [4, 7], "episode_returns": [1.5, 2]}, [1.5, 2]),
        ({"episode_lengths": [4, 3], "outcomes": ["a", "b"]}, ["a", "b"]),
        (
            {"terminals": np.arange(7) == 3, "timeouts": np.arange(7) == 6, "rewards": np.ones(7)},
            [4, 3],
        ),
        ({"indices": [3], "rews": np.arange(5)}, [3, 7]),
    ],
)
def test_episodes_end_to_end(tmp_path, marks, returns):
    np.savez(tmp_path / "all.npz", obs=ROWS, **marks)
    first, second = imported(tmp_path, tmp_path).values()
    assert [first.outcome, second.outcome] == returns
    assert first.observations.tolist() == ROWS[:4].tolist()
    assert second.observations.tolist() == ROWS[4:].tolist()


@pytest.mark.parametrize(
    "saved", [lambda f: f / 255, lambda f: f.astype(int), lambda f: f.transpose(0, 3, 1, 2)]
)
def test_frames_as_floats_or_channels_first_equal_plain_ones(tmp_path, saved):
    frames = np.random.default_rng(0).integers(256, size=(3, 8, 9, 3), dtype=np.uint8)
    np.save(tmp_path / "a.npy", saved(frames))
    np.testing.assert_array_equal(imported(tmp_path, tmp_path)["a"].observations, frames)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.array([[1, 2], [np.nan, 1]]), "step 1 has a NaN"),
        (np.zeros((0, 2)), "no observations"),
        (np.zeros((3, 5)), r"shape \(5,\), but a has \(2,\)"),
        (np.array([{}]), "cannot be read"),
        (np.array([["x"]]), "numbers"),
    ],
)
def test_a_bad_array_is_named(tmp_path, values, cause):
    np.save(tmp_path / "a.npy", ROWS)
    np.save(tmp_path / "bad.npy", values)
    with pytest.raises(dsi.DsiError, match=f"bad.npy: .*{cause}"):
        imported(tmp_path, tmp_path)


def write_robomimic(path, rewards):
    with h5py.File(path, "w") as file:
        for number, each in zip((10, 2), rewards, strict=True):
            demo = file.create_group(f"data/demo_{number}")
            demo["rewards"], demo["dones"] = each, [0, 0, 1]
            demo["obs/a_eye_in_hand_image"] = grey_ramp(3, 10)
            demo["obs/front_image"] = grey_ramp(3, number)
            demo["obs/eef_pos"], demo["obs/gripper"] = ROWS[:3], [7, 8, 9]
        file["mask/train"] = [b"demo_2"]


def test_robomimic(tmp_path):
    write_robomimic(tmp_path / "d.hdf5", [[0, 1, 1], [0, 0, 0]])
    episodes = imported(tmp_path, tmp_path)
    assert list(outcomes_of(episodes).items()) == [("demo_2", "failure"), ("demo_10", "success")]
    assert frame_numbers(episodes["demo_2"].observations) == [2, 3, 4]
    vectors = imported(tmp_path, tmp_path, keys="gripper, EEF_pos")["demo_2"].observations
    assert vectors.tolist() == [[7, 0, 1], [8, 2, 3], [9, 4, 5]]
    with pytest.raises(dsi.DsiError, match=r"d\.hdf5: has no single key 'side'.*front_image"):
        imported(tmp_path, tmp_path, keys="side")


def test_shaped_rewards_are_returns_not_successes(tmp_path):
    write_robomimic(tmp_path / "d.hdf5", [[0, 0.5, 1], [0, 0, 1]])
    assert outcomes_of(imported(tmp_path, tmp_path)) == {"demo_2": 1, "demo_10": 1.5}


def encoded(frame, kind):
    Image.fromarray(frame).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


@pytest.mark.parametrize("storage", ["raw", "jpegs", "jpegs of one length"])
def test_minari_images(tmp_path, storage):
    frames = grey_ramp(3, 5)
    jpegs = [np.frombuffer(encoded(frame, "JPEG"), np.uint8) for frame in frames]
    (tmp_path / "data").mkdir()
    with h5py.File(tmp_path / "data/main_data.hdf5", "w") as file:
        file["episode_0/rewards"], file["episode_0/observations/speed"] = [1, 2], [0, 1, 2]
        group = file["episode_0/observations"]
        if storage == "jpegs":
            data = group.create_dataset("image", (3,), h5py.vlen_dtype(np.uint8))
            data[0], data[1], data[2] = jpegs
        else:
            group["image"] = frames if storage == "raw" else [np.resize(j, 999) for j in jpegs]
    episode = imported(tmp_path, tmp_path)["episode_0"]
    assert (frame_numbers(episode.observations), episode.outcome) == ([5, 6, 7], 3)


def test_minari_arrow_ignores_the_padding_row(tmp_path):
    (tmp_path / "data/0").mkdir(parents=True)
    space = {"type": "Dict", "subspaces": {"goal": {"type": "Box", "shape": [2]}}}
    metadata = {"observation_space": json.dumps(space)}
    (tmp_path / "data/metadata.json").write_text(json.dumps(metadata))
    table = {"observations": [{"goal": row} for row in ROWS[:3].tolist()], "rewards": [1, 2, 99]}
    pyarrow.feather.write_feather(pyarrow.table(table), tmp_path / "data/0/part-0.arrow")
    episode = imported(tmp_path, tmp_path)["episode_0"]
    assert (episode.observations.tolist(), episode.outcome) == (ROWS[:3].tolist(), 3)


@pytest.fixture
def lerobot(tmp_path):
    """Version 3: two episodes, of 13 and 8 frames, that share a video and a parquet file."""
    features = {
        "observation.images.top": {"dtype": "video", "shape": [32, 32, 3]},
        "observation.images.still": {"dtype": "image", "shape": [3, 32, 32]},
        "observation.state": {"dtype": "float32", "shape": [1]},
    }
    info = {
        "codebase_version": "v3.0",
        "fps": 30,
        "chunks_size": 1000,
        "features": features,
        "data_path": "data/{chunk_index:03d}-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/{chunk_index:03d}-{file_index:03d}.mp4",
    }
    camera = "videos/observation.images.top"
    episodes = {"episode_index": [0, 1], "length": [13, 8], "tasks": [["lift"], ["push"]]}
    episodes |= {f"{at}/{i}_index": [0, 0] for at in ("data", camera) for i in ("chunk", "file")}
    episodes[f"{camera}/from_timestamp"] = np.float32([0, 13 / 30])
    rows = {
        "episode_index": [0] * 13 + [1] * 8,
        "observation.state": [[float(step)] for step in range(21)],
        "observation.images.still": [{"bytes": encoded(f, "PNG")} for f in grey_ramp(21, 2)],
        "next.success": [False] * 21,
        "next.reward": [1.0] * 21,
    }
    for name, table in (("meta/episodes/c/f.parquet", episodes), ("data/000-000.parquet", rows)):
        (tmp_path / name).parent.mkdir(parents=True)
        pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / name)
    (tmp_path / "meta/info.json").write_text(json.dumps(info))
    write_video(tmp_path / camera / "000-000.mp4", grey_ramp(21), fps=30)
    return tmp_path


def test_lerobot_episodes_in_one_video(lerobot):
    episodes = imported(lerobot, lerobot)
    second = episodes["episode_000001"]
    assert frame_numbers(second.observations) == list(range(13, 21))
    assert second.source_times[0] == pytest.approx(13 / 30, abs=1e-4)
    assert second.tags["task"] == "push"
    # Its success column is never true, so the returns are taken.
    assert outcomes_of(episodes) == {"episode_000000": 13, "episode_000001": 8}
    assert (
        frame_numbers(imported(lerobot, lerobot, keys="still")[second.name].observations)[0] == 15
    )
    assert imported(lerobot, lerobot, keys="state")[second.name].observations[0] == 13


def test_a_short_lerobot_video_is_named(lerobot):
    write_video(next(lerobot.rglob("*.mp4")), grey_ramp(18), fps=30)
    with pytest.raises(dsi.DsiError, match=r"episode_000001: .* only 5 of the episode's 8 frames"):
        imported(lerobot, lerobot)


def test_rewards_that_nobody_filled_in_are_no_failures(tmp_path, caplog):
    write_robomimic(tmp_path / "lost.hdf5", [[0, 0, 0]] * 2)
    assert set(outcomes_of(imported(tmp_path, tmp_path)).values()) == {None}
    assert "every reward is 0" in caplog.text
    write_robomimic(tmp_path / "won.hdf5", [[0, 0, 1]] * 2)
    assert outcomes_of(imported(tmp_path, tmp_path))["lost/demo_2"] == "failure"


def test_minari_arrow_with_discrete_spaces_and_actions(tmp_path):
    (tmp_path / "data/0").mkdir(parents=True)
    parts = {
        "cell": {"type": "MultiDiscrete", "nvec": [9, 9]},
        "keys": {"type": "MultiBinary", "n": 1},
    }
    spaces = {"observation": {"type": "Dict", "subspaces": parts}, "action": {"type": "Discrete"}}
    metadata = {f"{name}_space": json.dumps(space) for name, space in spaces.items()}
    (tmp_path / "data/metadata.json").write_text(json.dumps(metadata))
    rows = [{"cell": [3, 4], "keys": [0]}, {"cell": [5, 6], "keys": [1]}]
    table = pyarrow.table({"observations": rows, "actions": [2, 0], "rewards": [1, 0]})
    pyarrow.feather.write_feather(table, tmp_path / "data/0/part-0.arrow")
    assert imported(tmp_path, tmp_path)["episode_0"].observations.tolist() == [[3, 4, 0], [5, 6, 1]]
    chosen = imported(tmp_path, tmp_path, keys="cell,action")["episode_0"]
    assert chosen.observations.tolist() == [[3, 4, 2], [5, 6, 2]]


def test_a_dataset_that_is_open_in_h5py(tmp_path):
    write_robomimic(tmp_path / "d.hdf5", [[0, 1, 1], [0, 0, 0]])
    with h5py.File(tmp_path / "d.hdf5"):
        assert len(imported(tmp_path, tmp_path)) == 2
