import numpy as np
import pytest
from PIL import Image
from programs import run
from recordings import frame_numbers, grey_ramp, imported, outcomes_of, write_video

import dsi

LENGTHS = 3, 6, 9


def write_stream(path, episode, first):
    """Its step t has the value first + episode + t, as a brightness or as a signal."""
    steps = LENGTHS[episode]
    values = np.arange(steps)[:, None] + first + episode
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mp4":
        write_video(path, grey_ramp(steps, first + episode))
    elif path.suffix == ".csv":
        np.savetxt(path, values, header="x", comments="")
    elif path.suffix == ".npz":
        np.savez(path, state=values, rewards=np.ones(steps))
    elif path.suffix == ".npy":
        np.save(path, values)
    else:
        path.mkdir(exist_ok=True)
        for step, frame in enumerate(grey_ramp(steps, first + episode)):
            Image.fromarray(frame).save(path / f"{step + 5}.png")


def write_layout(folder, *patterns):
    for first, pattern in zip((0, 5, 100), patterns, strict=False):
        for episode in range(3):
            write_stream(folder / pattern.format(episode), episode, first)


@pytest.mark.parametrize(
    "patterns",
    [
        ("scene/ep{}.mp4", "wrist/ep{}.mp4", "state/ep{}.csv"),
        ("ep{}_scene.mp4", "ep{}_wrist.mp4", "ep{}_state.npy"),
        ("videos/Scene-ep{}.mp4", "videos/wrist-ep{}.mp4", "logs/ep{}.csv"),
        ("ep{}/scene.mp4", "ep{}/wrist.mp4", "ep{}/state.csv"),
        ("ep{}/scene", "ep{}/wrist", "ep{}.npz"),
    ],
)
def test_files_of_one_episode_become_its_streams(tmp_path, patterns):
    write_layout(tmp_path, *patterns)
    episodes = imported(tmp_path, tmp_path, {"ep2": 5, "0": 3}, keys="wrist,state,scene")
    assert outcomes_of(episodes) == {"ep0": 3, "ep1": None, "ep2": 5}
    wrist, state, scene = episodes["ep1"].streams.values()
    assert frame_numbers(scene) == [1, 2, 3, 4, 5, 6]
    assert frame_numbers(wrist) == frame_numbers(episodes["ep1"].observations) == [*range(6, 12)]
    assert state.ravel().tolist() == [*range(101, 107)]

    with dsi.EpisodeStore(tmp_path / ".imported.h5") as store:
        options, shapes = store.provenance["import"], store.stream_shapes
    files = [path for path in tmp_path.rglob("*ep1*") if "ep1" not in path.parent.name]
    (again,) = imported(files, tmp_path, **options).values()
    assert {name: values.shape[1:] for name, values in again.streams.items()} == shapes
    np.testing.assert_array_equal(again.observations, wrist)


@pytest.mark.parametrize("first", [0, 1, 500])
def test_one_array_beside_numbered_videos(tmp_path, first):
    for episode in range(3):
        write_stream(tmp_path / f"scene/episode_{episode + first}.mp4", episode, 0)
    rows = np.arange(sum(LENGTHS))[:, None]
    actions = -np.arange(sum(LENGTHS) - 3)
    arrays = {"obs": rows, "actions": actions, "success": [True, False, True]}
    np.savez(tmp_path / "state.npz", episode_lengths=LENGTHS, **arrays)
    episode = imported(tmp_path, tmp_path, keys="scene,state,action")[f"episode_{first + 1}"]
    assert episode.streams["state"].ravel().tolist() == [3, 4, 5, 6, 7, 8]
    assert episode.streams["actions"].ravel().tolist() == [-2, -3, -4, -5, -6, -6]
    assert episode.videos == {"scene": str(tmp_path / f"scene/episode_{first + 1}.mp4")}
    assert episode.outcome == "failure"
    alone = imported(tmp_path, tmp_path, {episode.name: 7}, keys="state")[episode.name]
    assert (alone.outcome, alone.observations[0]) == (7, 3)


def test_one_of_several_tables(tmp_path):
    write_layout(tmp_path, "ep{}_action.csv", "ep{}_state.csv")
    episodes = imported(tmp_path, tmp_path, keys="state")
    assert {name: e.observations[0] for name, e in episodes.items()} == {
        "ep0": 5,
        "ep1": 6,
        "ep2": 7,
    }


def test_an_array_is_not_joined_by_a_guess(tmp_path):
    write_video(tmp_path / "scene/ep1.mp4", grey_ramp(3))
    np.savez(tmp_path / "state.npz", obs=np.zeros((6, 1)), episode_lengths=[3, 3])
    with pytest.raises(dsi.DsiError, match=r"state\.npz: neither numbers nor lengths tell"):
        imported(tmp_path, tmp_path, keys="scene,state")


def test_a_faster_table_is_matched_by_time(tmp_path):
    write_video(tmp_path / "a.mp4", grey_ramp(5), fps=10)
    rows = np.arange(17)
    np.savetxt(tmp_path / "a.csv", np.c_[7 + rows * 0.03, rows], "%g", ",", header="time,force")
    episode = imported(tmp_path, tmp_path, keys="video,force", stride=2)["a"]
    camera, force = episode.streams.values()
    assert (frame_numbers(camera), force.ravel().tolist()) == ([0, 2, 4], [0, 6, 13])

    write_video(tmp_path / "a.mp4", grey_ramp(10), fps=10)
    with pytest.raises(dsi.DsiError, match=r"differ in length: .* 0\.90 s and 0\.48 s"):
        imported(tmp_path, tmp_path, keys="video,force")


def test_an_episode_that_lacks_a_camera_is_named(tmp_path, caplog):
    write_layout(tmp_path, "ep{}_left.mp4", "ep{}_wrist_left.mp4")
    assert frame_numbers(imported(tmp_path, tmp_path, keys="left")["ep0"].observations) == [0, 1, 2]
    with pytest.raises(dsi.DsiError, match="give all of left, top"):
        imported(tmp_path, tmp_path, keys="left,top")
    (tmp_path / "ep1_wrist_left.mp4").unlink()
    (tmp_path / "ep2_left.mp4").unlink()
    with pytest.raises(dsi.DsiError, match=r"ep1_left\.mp4: no file gives it wrist_left"):
        imported(tmp_path, tmp_path, keys="left,wrist_left")
    assert list(imported(tmp_path, tmp_path, keys="left,wrist_left", skip_broken=True)) == ["ep0"]
    assert f"having only wrist_left: {tmp_path}/ep2_wrist_left.mp4" in caplog.text


def test_a_tables_state_is_the_columns_that_no_other_key_names(tmp_path):
    write_video(tmp_path / "ep0_scene.mp4", grey_ramp(2))
    (tmp_path / "ep0.csv").write_text("q0,q1,action_0,action_1\n1,2,3,4\n1,2,3,4\n")
    streams = imported(tmp_path, tmp_path, keys="scene,state,action")["ep0"].streams
    assert [each[0].tolist() for each in list(streams.values())[1:]] == [[1, 2], [3, 4]]


def test_outcome_folders_are_not_taken_for_cameras(tmp_path, caplog):
    caplog.set_level("INFO")
    write_layout(tmp_path, "success/ep{}.mp4", "failure/ep{}.mp4")
    assert len(imported(tmp_path, tmp_path)) == 6
    assert "--keys" not in caplog.text


@pytest.mark.parametrize("place", ["CAMERA/ep{}.mp4", "ep{}_CAMERA.mp4"])
def test_cameras_that_were_not_named_are_pointed_out(tmp_path, caplog, place):
    caplog.set_level("INFO")
    scene, wrist = (place.replace("CAMERA", each) for each in ("scene", "wrist"))
    write_layout(tmp_path, scene, wrist)
    assert len(imported(tmp_path, tmp_path)) == 6
    assert "give --keys scene,wrist" in caplog.text
    (one,) = imported(tmp_path / wrist.format(0), tmp_path, keys="observation.images.top").values()
    assert list(one.streams) == ["observation.images.top"]


def test_rewards_and_shown_streams_are_not_read_by_the_detector(tmp_path):
    write_layout(tmp_path, "scene/ep{}.mp4", "wrist/ep{}.mp4", "ep{}.npz")
    episode = imported(tmp_path, tmp_path, keys="state,reward", show="wrist")["ep0"]
    assert (list(episode.streams), sorted(episode.shown)) == (["state"], ["rewards", "wrist"])
    assert episode.observations.shape == (3, 1)
    with pytest.raises(dsi.DsiError, match="rewards are never an input"):
        imported(tmp_path, tmp_path, keys="rewards")


def test_a_dict_of_arrays_is_an_episode(tmp_path):
    given = {"top": grey_ramp(4), "state": np.ones((4, 2)), "actions": [5, 6, 7]}
    assert list(imported([given], tmp_path)["0"].streams) == ["top"]
    episode = imported([given], tmp_path, keys="state,action")["0"]
    assert episode.observations[-2:].tolist() == [[1, 1, 7], [1, 1, 7]]


@pytest.fixture
def episode_files(tmp_path):
    for seed in (3, 4):
        streams = {"top": grey_ramp(5, shape=(80, 80)), "joints": np.arange(10.0).reshape(5, 2)}
        episode = dsi.Episode(
            streams=streams,
            shown={"side": grey_ramp(5, 9)},
            signal_names={"joints": ["hip", "knee"]},
            name=f"run{seed}",
            actions=np.arange(4),
            rewards=[1, 2, 4, 8],
            seed=seed,
            reset_state='{"options": null}',
        )
        dsi.write_episodes(tmp_path / f"{seed}.h5", [episode])
    return tmp_path


def test_merged_episode_files_keep_all_that_they_hold(episode_files):
    episode = imported(episode_files, episode_files)["run4"]
    assert (episode.actions.tolist(), episode.rewards.tolist()) == ([0, 1, 2, 3], [1, 2, 4, 8])
    assert (episode.seed, episode.signal_names) == (4, {"joints": ["hip", "knee"]})
    assert episode.reset_state == '{"options": null}'
    assert (episode.streams["top"].shape, list(episode.shown)) == ((5, 80, 80, 3), ["side"])
    sparse = imported(episode_files, episode_files, stride=3)["run4"]
    assert (sparse.actions.tolist(), sparse.rewards.tolist()) == ([0, 3], [7, 8])


def test_an_episode_files_streams_can_be_chosen(episode_files):
    episode = imported(episode_files, episode_files, keys="joints,action", show="top")["run3"]
    assert episode.observations[-2:].tolist() == [[6, 7, 3], [8, 9, 3]]
    assert list(episode.shown) == ["top"]


def test_the_importer_loads_no_slow_library_that_its_source_does_not_need():
    loaded = run("python", "-c", "import sys, dsi.importing.importer; print(*sys.modules)")
    modules = set(loaded.stdout.split())
    assert "av" in modules
    assert modules.isdisjoint(["pandas", "bs4", "pyarrow.parquet", "torch", "zarr"])


def test_a_word_that_all_tables_share_is_no_part_of_their_names(tmp_path):
    write_layout(tmp_path, "run{}_camera.mp4", "run{}_state.csv")
    episodes = imported(tmp_path, tmp_path, {"run0": True, "run1": False}, keys="state")
    assert outcomes_of(episodes) == {"run0": "success", "run1": "failure", "run2": None}


def test_what_was_done_to_an_episode_file_stays_on_record(tmp_path):
    ranges = {"ranges": {"observations": [0, 1]}}
    dsi.write_episodes(tmp_path / "0.h5", [dsi.Episode(grey_ramp(12))], ranges)
    for count, options in enumerate(
        ({"stride": 2, "size": 16, "blank": ["0,0,8,8"]}, {"stride": 3})
    ):
        dsi.import_episodes(tmp_path / f"{count}.h5", tmp_path / f"{count + 1}.h5", options=options)
    with dsi.EpisodeStore(tmp_path / "2.h5") as store:
        record = store.provenance["import"]
        assert store.provenance["ranges"] == ranges["ranges"]
    assert (record["stride"], record["blank"], record["blank_size"]) == (
        6,
        [[0, 0, 8, 8]],
        [32, 32],
    )


def test_a_blanked_region_follows_the_resolution(tmp_path):
    frames = [np.full((2, side, side, 3), 9, np.uint8) for side in (32, 64)]
    small, large = imported(frames, tmp_path, size=16, blank=["16,0,16,32"]).values()
    np.testing.assert_array_equal(small.observations, large.observations)
    assert not large.observations[:, :, 8:].any()
