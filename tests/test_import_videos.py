import json

import numpy as np
import pytest
from PIL import Image
from programs import run
from recordings import frame_numbers, grey_ramp, imported, outcomes_of, write_video

import dsi


def noise(steps):
    return np.random.default_rng(0).integers(256, size=(steps, 32, 32, 3), dtype=np.uint8)


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".avi", ".MP4"])
def test_a_step_maps_back_to_its_frame_and_time(tmp_path, suffix):
    write_video(tmp_path / f"my run: 1%d{suffix}", grey_ramp(11), fps=20)
    episode = imported(tmp_path, tmp_path, stride=3)["my run: 1%d"]
    assert frame_numbers(episode.observations) == episode.source_frames.tolist() == [0, 3, 6, 9]
    assert episode.source_times == pytest.approx([0, 0.15, 0.3, 0.45])


def test_a_gifs_merged_frames_are_restored(tmp_path):
    first, *rest = map(Image.fromarray, grey_ramp(4)[[0, 1, 1, 1, 2, 3, 3]])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=50)
    episode = imported(tmp_path, tmp_path)["a"]
    assert frame_numbers(episode.observations) == [0, 1, 1, 1, 2, 3, 3]
    assert episode.source_times == pytest.approx(0.05 * np.arange(7))


@pytest.mark.parametrize(("size", "shape"), [(None, (32, 128)), (16, (8, 32)), ("10x7", (10, 7))])
def test_frames_shrink_to_an_area_or_a_shape(tmp_path, size, shape):
    write_video(tmp_path / "a.mp4", grey_ramp(3, shape=(64, 256)))
    assert imported(tmp_path, tmp_path, size=size)["a"].observations.shape == (3, *shape, 3)


def test_a_blanked_scoreboard_leaves_no_trace_after_shrinking(tmp_path):
    frames = np.full((2, 4, 100, 100, 3), 100, np.uint8)
    frames[1, :, 3:17, 51:90] = 255
    plain, lit = imported(frames, tmp_path, blank=["51,3,39,14"]).values()
    np.testing.assert_array_equal(plain.observations, lit.observations)
    assert (plain.observations[:, 14:] == 100).all()
    with pytest.raises(dsi.DsiError, match="outside its frames"):
        imported(frames, tmp_path, blank=["100,0,5,5"])


def test_long_episodes_get_a_stride(tmp_path):
    episode = imported([np.arange(1800.0)[:, None]], tmp_path)["0"]
    assert episode.observations[:3, 0].tolist() == [0, 3, 6]


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".avi"])
def test_a_video_that_was_cut_short_is_not_taken_as_whole(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    write_video(path, noise(60), movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(dsi.DsiError, match=f"cut{suffix}: "):
        imported(tmp_path, tmp_path)


def test_every_unusable_video_is_named_and_skipped_only_on_request(tmp_path):
    folder = tmp_path / "videos"
    for name, shape in (("a", (32, 32)), ("b", (32, 32)), ("wide", (32, 48))):
        write_video(folder / f"{name}.mp4", grey_ramp(4, shape=shape))
    (folder / "empty.mp4").touch()
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    (folder / "._a.mp4").write_text("a Mac's sidecar")
    dsi.write_episodes(tmp_path / "e.h5", [dsi.Episode(np.zeros((2, 1)))])
    earlier = (tmp_path / "e.h5").read_bytes()
    causes = "empty.mp4: the video is empty", "list.mp4: not a video", "wide.mp4: its steps have"

    refused = run("dsi", "import", "videos", "-o", "e.h5", cwd=tmp_path)
    assert refused.returncode == 1
    assert all(cause in refused.stderr for cause in causes)
    assert (tmp_path / "e.h5").read_bytes() == earlier

    skipped = run("dsi", "import", "videos", "-o", "e.h5", "--skip-broken", cwd=tmp_path)
    assert all(cause in skipped.stderr for cause in causes)
    facts = json.loads(run("dsi", "info", "e.h5", "--json", cwd=tmp_path).stdout)
    assert (facts["episodes"], facts["steps"], facts["observation_shape"]) == (2, 8, [32, 32, 3])
    assert facts["outcomes"] == {"kind": "none", "missing": 2}
    assert "have no outcome" in run("dsi", "fit", "e.h5", "-o", "m", cwd=tmp_path).stderr


def test_two_policies_are_told_apart_by_their_folders(tmp_path):
    for policy in ("ppo", "sac"):
        write_video(tmp_path / policy / "run.mp4", grey_ramp(3))
    episodes = imported([tmp_path / "ppo", tmp_path / "sac"], tmp_path, outcome_column="folder")
    assert outcomes_of(episodes) == {"ppo/run": "ppo", "sac/run": "sac"}


def test_a_duplicate_name_is_refused(tmp_path):
    write_video(tmp_path / "a.mp4", grey_ramp(3))
    write_video(tmp_path / "a.webm", grey_ramp(3))
    with pytest.raises(dsi.DsiError, match=r"'a' is a duplicate, in .*a\.mp4, .*a\.webm"):
        imported(tmp_path, tmp_path)


def test_an_input_is_never_overwritten(tmp_path):
    write_video(tmp_path / "a.mp4", grey_ramp(3))
    with pytest.raises(dsi.DsiError, match="is also an input"):
        dsi.import_episodes(tmp_path, tmp_path / "a.mp4")
