"""`dsi export`, and how it and the page find the footage of a recording."""

import csv
import shutil

import av
import gymnasium as gym
import numpy as np
import pytest
from commands import command
from pages import MARKUP, marked_folder, record_robot
from recordings import frame_numbers, grey_ramp, write_video
from replayable import Gate, record
from test_import_robots import write_lerobot

import dsi
from dsi.explaining.clips import ClipOptions, export_clips
from dsi.explaining.outputs import write_labelling_page


def cut(folder, **options):
    """By file, the numbers of its frames, its rate and its width."""
    export_clips(folder, folder / "clips", ClipOptions(**{"before": 0.2, "after": 0.1, **options}))
    return clips_in(folder / "clips")


def clips_in(folder):
    clips = {}
    for row in csv.DictReader((folder / "clips.csv").read_text().splitlines()):
        with av.open(folder / row["file"]) as video:
            frames = np.array([each.to_ndarray(format="rgb24") for each in video.decode(video=0)])
            rate = video.streams.video[0].average_rate
            clips[row["file"]] = frame_numbers(frames), rate, frames.shape[2]
    return clips


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "robot"
    return folder, record_robot(folder, 4)


def test_every_camera_is_cut_at_its_own_rate(robot, tmp_path):
    marked_folder(tmp_path, robot[0], lambda index: 3, robot[1], keys="state", stride=2)
    command("export", tmp_path, "--before", 0.2, "--after", 0.1, "--limit", 1)
    assert clips_in(tmp_path / "clips") == {
        "ep0_step3_front.mp4": ([4, 5, 6, 7], 10, 320),
        "ep0_step3_wrist.mp4": ([8, 9, 10, 11, 12, 13, 14], 20, 256),
    }
    assert (tmp_path / "clips/clips.csv").read_text().splitlines()[1].endswith("ep0,3,front,0.2")


def test_show_chooses_among_the_cameras(robot, tmp_path):
    marked_folder(tmp_path, robot[0], lambda index: 0, robot[1], keys="state", show="wrist")
    assert cut(tmp_path, episodes=["EP2.mp4"]) == {"ep2_step0_wrist.mp4": ([0, 1, 2], 20, 256)}


def test_reviewed_moments_take_the_place_of_the_detectors(robot, tmp_path):
    marked_folder(tmp_path, robot[0] / "front", lambda index: 1, robot[1], stride=2)
    (tmp_path / "truth.csv").write_text("Episode;Time\nep3;1,0\n")
    assert cut(tmp_path, moments=tmp_path / "truth.csv") == {
        "ep3_step5.mp4": ([8, 9, 10, 11], 10, 320)
    }


def test_an_episode_file_leads_back_to_its_videos(tmp_path, caplog):
    for name in "ab":
        write_video(tmp_path / "videos" / f"{name}.mp4", grey_ramp(12, shape=(200, 300)))
    dsi.import_episodes(
        tmp_path / "videos", tmp_path / "e.h5", [True, False], options={"stride": 2}
    )
    marked_folder(tmp_path / "out", tmp_path / "e.h5", lambda index: 3)
    assert cut(tmp_path / "out")["b_step3.mp4"] == ([4, 5, 6, 7], 10, 300)
    shutil.rmtree(tmp_path / "videos")
    assert cut(tmp_path / "out")["b_step3.mp4"][:2] == ([4, 6], 5)
    marked_folder(tmp_path / "again", tmp_path / "e.h5", lambda index: 3)
    assert "2 of 2 episodes could not be read again" in (tmp_path / "again/report.html").read_text()
    assert "the episode file's own frames are cut" in caplog.text


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_clip_stays_within_its_episode_of_a_shared_video(tmp_path, is_stored):
    source, options = write_lerobot(tmp_path / "set"), {"keys": "state"}
    if is_stored:
        dsi.import_episodes(source, source := tmp_path / "e.h5", options={"size": "8x16"})
        options = {}
    found = marked_folder(tmp_path / "out", source, lambda index: 1, [True, False, True], **options)
    assert found.groups[0].says.startswith("At 0.1 s, step 1.")
    clips = cut(tmp_path / "out", before=5, after=5)
    assert [frames for frames, *_ in clips.values()] == np.arange(12).reshape(3, 4).tolist()


def test_a_camera_that_cannot_be_shown_does_not_stop_the_others(tmp_path, caplog):
    for name in "ab":
        np.savez(tmp_path / f"{name}.npz", front=grey_ramp(6), depth=np.ones((6, 32, 32)) / 3)
    marked_folder(
        tmp_path / "out",
        sorted(tmp_path.glob("*.npz")),
        lambda index: 2,
        [True, False],
        keys="front",
    )
    assert sorted(cut(tmp_path / "out")) == ["a_step2_front.mp4", "b_step2_front.mp4"]
    assert "A camera of 2 of 2 episodes could not be read" in caplog.text
    assert "the frames of depth are not bytes" in caplog.text


def test_an_encoders_features_give_way_to_the_pictures(tmp_path):
    features = np.random.default_rng(0).normal(size=(2, 5, 8))
    episodes = [dsi.Episode(each, n == 0, pictures=grey_ramp(5)) for n, each in enumerate(features)]
    dsi.write_episodes(tmp_path / "e.h5", episodes)
    assert marked_folder(tmp_path, tmp_path / "e.h5", lambda index: 2).attributions["1"] == {}
    page = (tmp_path / "report.html").read_text()
    assert '"video":' in page
    assert '"signals":' not in page


def test_names_give_safe_and_distinct_files(tmp_path):
    names = ["../up", "a/b", "A:b", MARKUP, "é" * 300]
    episodes = [dsi.Episode(grey_ramp(5), n % 2 == 0, name) for n, name in enumerate(names)]
    dsi.write_episodes(tmp_path / "e.h5", episodes)
    marked_folder(tmp_path / "out", tmp_path / "e.h5", lambda index: 2)
    clips = cut(tmp_path / "out")
    assert len({name.casefold() for name in clips}) == len([*tmp_path.glob("out/clips/*.mp4")]) == 5
    assert f"'{MARKUP[:8]}" in (tmp_path / "out/clips/clips.csv").read_text()


def test_export_says_what_is_wrong(tmp_path):
    outcomes = record_robot(tmp_path / "robot", 2)
    marked_folder(tmp_path / "state", tmp_path / "robot/state", lambda index: 3, outcomes)
    marked_folder(out := tmp_path / "out", tmp_path / "robot/front", lambda index: 3, outcomes)
    (tmp_path / "late.csv").write_text("episode,step\nep0,12\n")
    for folder, options, cause in [
        (tmp_path / "state", {}, "state: holds no video"),
        (tmp_path / "robot", {}, "checks.json: no such file"),
        (out, {"episodes": ["ep9"]}, "no episode 'ep9'"),
        (out, {"moments": tmp_path / "late.csv"}, "late.csv: line 2: step 12 lies outside 'ep0'"),
    ]:
        with pytest.raises(dsi.DsiError, match=cause):
            cut(folder, **options)
    (tmp_path / "robot").rename(tmp_path / "moved")
    with pytest.raises(dsi.DsiError, match=r"front: is no longer there.* --source"):
        cut(out)
    assert not (out / "clips").exists()
    assert len(cut(out, source=[tmp_path / "moved/front"])) == 2


@pytest.mark.parametrize(
    ("page", "classes", "cause"),
    [
        ("outcomes.csv", [], "must end in .html"),
        ("a.html", ["ok", "OK"], "2 to 9 different names"),
        ("a.html", ["ok", "drop"], "has the outcome 'bump', which is not among --classes"),
    ],
)
def test_label_says_what_is_wrong(robot, tmp_path, page, classes, cause):
    (known := tmp_path / "outcomes.csv").write_text("episode,outcome\nep0,bump\n")
    with pytest.raises(dsi.DsiError, match=cause):
        write_labelling_page([robot[0] / "front"], tmp_path / page, known, classes, {})


def test_only_the_clear_drops_of_a_rewinding_are_cut_at_any_stride(tmp_path):
    def filmed():
        space = gym.spaces.Box(0, 255, (32, 32, 3), np.uint8)
        draw = lambda seen: np.full(space.shape, 10 * seen[0], np.uint8)  # noqa: E731
        return gym.wrappers.TransformObservation(Gate(7), draw, space)

    def policy(frame):
        return int(frame[0, 0, 0] == 70)

    record(runs := tmp_path / "e.h5", filmed(), lambda _: 0, 2)
    record(runs, filmed(), policy, 1, append=True)
    dsi.rewind(runs, filmed, policy, output=(rewound := tmp_path / "r"), workers=1, videos=0)
    assert cut(rewound)["0_step8.mp4"][0] == [6, 7, 8, 9]
    table = rewound / "rewind.csv"
    table.write_text(table.read_text().replace("\n1,step,", "\n1,gradual,"))
    marked_folder(tmp_path / "x", runs, lambda index: 0, stride=2)
    assert list(cut(tmp_path / "x", moments=table)) == ["0_step4.mp4"]
    record(runs, filmed(), lambda _: 0, 3)
    with pytest.raises(dsi.DsiError, match="has changed since it was rewound"):
        cut(rewound)
