import json
import os

import av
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


def write_encoded(path, codec, frames, pixels="yuv420p", seconds_of_sound=0, **options):
    with av.open(path, "w") as video:
        stream = video.add_stream(codec, 10, options, width=32, height=32)
        stream.pix_fmt = pixels
        sound = video.add_stream("libopus", 48000, layout="mono") if seconds_of_sound else None
        for step in range(max(len(frames), 10 * seconds_of_sound)):
            if step < len(frames):
                kind = "rgb24" if frames.ndim == 4 else pixels
                video.mux(stream.encode(av.VideoFrame.from_ndarray(frames[step], kind)))
            if sound:
                samples = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.int16), "s16", "mono")
                samples.rate, samples.pts = 48000, 4800 * step
                video.mux(sound.encode(samples))
        for each in video.streams:
            video.mux(each.encode())


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "h264"), ("a.webm", "libvpx")])
@pytest.mark.parametrize("seconds", [6, 9])
def test_a_video_with_sound_is_whole_or_refused(tmp_path, name, codec, seconds):
    write_encoded(path := tmp_path / name, codec, noise(60), seconds_of_sound=seconds)
    assert len(imported(tmp_path, tmp_path)["a"]) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(dsi.DsiError, match="breaks off"):
        imported(tmp_path, tmp_path)


def test_h264_in_avi_has_its_times_in_order(tmp_path):
    write_encoded(
        tmp_path / "a.avi", "h264", grey_ramp(20), **{"x264-params": "b-adapt=0:scenecut=0"}
    )
    episode = imported(tmp_path, tmp_path)["a"]
    assert frame_numbers(episode.observations) == list(range(20))
    assert episode.source_times == pytest.approx(np.arange(20) / 10)


def test_a_gif_at_30_frames_a_second_is_not_lengthened(tmp_path):
    write_video(tmp_path / "a.gif", noise(12), fps=30)
    assert len(imported(tmp_path, tmp_path)["a"]) == 12


@pytest.mark.parametrize("kind", ["video", "images"])
def test_depth_of_16_bits_keeps_its_levels(tmp_path, kind):
    depth = np.zeros((4, 32, 32), np.uint16) + np.uint16([900, 901, 902, 905])[:, None, None]
    if kind == "video":
        write_encoded(tmp_path / "a.mkv", "ffv1", depth, "gray16le")
    else:
        (tmp_path / "a").mkdir()
        for step, frame in enumerate(depth):
            Image.fromarray(frame).save(tmp_path / f"a/{step}.png")
    assert imported(tmp_path, tmp_path)["a"].observations[:, 0, 0, 0].tolist() == [0, 51, 102, 255]


def test_a_folder_of_frames_for_each_episode(tmp_path, caplog):
    for name, suffix, mode in (("won_success", "png", "RGBA"), ("lost_failure", "jpg", "RGB")):
        (tmp_path / name).mkdir()
        for step, frame in enumerate(grey_ramp(12)):
            Image.fromarray(frame).convert(mode).save(tmp_path / name / f"frame{step}.{suffix}")
        Image.new("RGB", (5, 5)).save(tmp_path / name / "thumbnail.png")
    episodes = imported(tmp_path, tmp_path)
    assert outcomes_of(episodes) == {"lost_failure": "failure", "won_success": "success"}
    assert [frame_numbers(each.observations) for each in episodes.values()] == [[*range(12)]] * 2

    (tmp_path / "won_success/frame4.png").unlink()
    (tmp_path / "lost_failure/frame7.jpg").write_text("torn")
    assert list(imported(tmp_path, tmp_path, skip_broken=True)) == ["won_success"]
    assert "won_success: numbers are missing among its frames" in caplog.text
    assert "lost_failure: frame7.jpg: cannot be read" in caplog.text


def test_names_that_are_not_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"d\xe9p\xf4t")
    write_video(tmp_path / "a.mp4", grey_ramp(3))
    folder.mkdir()
    (tmp_path / "a.mp4").rename(folder / os.fsdecode(b"caf\xe9.mp4"))
    episode = imported(folder, tmp_path, {"Café": True})["café"]
    assert (episode.outcome, episode.tags["folder"], len(episode)) == ("success", "dépôt", 3)


def test_a_phones_upright_video(tmp_path):
    frames = np.zeros((2, 32, 64, 3), np.uint8)
    frames[:, :, :32] = 200
    with av.open(tmp_path / "a.mp4", "w") as video:
        stream = video.add_stream("h264", 10, width=64, height=32)
        stream.set_display_rotation(-90)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode())
    upright = imported(tmp_path, tmp_path, size="4x2")["a"].observations
    np.testing.assert_allclose(upright[0, [0, 3], :, 0], [[200, 200], [0, 0]], atol=20)
