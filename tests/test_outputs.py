"""No output erases other work, passes on what is hidden, or outlives what it was made from."""

import base64
import io
import json
import re
import shutil
from pathlib import Path

import av
import h5py
import numpy as np
import pytest
from commands import command
from pages import marked_folder
from recordings import grey_ramp, write_video
from replayable import Gate, at_the_gate, record_gates, stored

import dsi
from dsi.runtime.paths import without_folders

WON = [True, False] * 2
BLIND = "--method", "last-steps", "--folds", 2


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "my project").mkdir()
    monkeypatch.chdir(tmp_path / "my project")
    return Path.cwd()


def film(folder="videos", side=32):
    """A white corner that is to be hidden, in frames that differ from video to video."""
    for number in range(4):
        frames = grey_ramp(6, 8 + number, (side, side))
        frames[:, : side // 4, : side // 4] = 255
        write_video(Path(folder, f"ep{number}.mp4"), frames)
    return Path(folder)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "fit day2.h5 --method random -o day1.h5",
        "fit day2.h5 --method random -o runs/a.csv",
        "score model day2.h5 -o day1.h5",
        "score model day2.h5 -o model",
        "score model runs -o runs/a.csv",
        "import day2.h5 -o day1.h5",
        "import runs -o runs/a.csv",
        "import day2.h5 -o model",
        "label day2.h5 -o site/index.html",
        "explain day2.h5 -o site",
        "verify site --env replayable:Gate --policy replayable:at_the_gate",
    ],
)
def test_no_command_replaces_an_input_or_a_file_of_another_kind(line):
    for day in ("day1.h5", "day2.h5"):
        record_gates(day, 2)
    dsi.fit("day1.h5", "random").save("model")
    Path("runs").mkdir()
    Path("runs/a.csv").write_text("x,y\n0,1\n2,3\n")
    Path("site").mkdir()
    own = ("site/index.html", "site/scores.csv", "site/verify.json")
    for path in map(Path, own):
        path.write_text("episode,step,score,speed\n0,0,1,2\n0,1,3,4\n")
    before = contents()
    with pytest.raises(dsi.DsiError, match=r"is also an input|is not a dsi|is a recording"):
        command(*line.split())
    assert contents() == before


def test_a_model_is_saved_over_a_model_only():
    record_gates("day1.h5", 2)
    for method in ("random", "last-steps"):
        (model := dsi.fit("day1.h5", method)).save("model")
    with pytest.raises(dsi.DsiError, match="is not a dsi model"):
        model.save("day1.h5")
    assert (dsi.load_model("model").method, len(stored("day1.h5"))) == ("last-steps", 2)


def test_a_command_replaces_its_own_output_and_an_import_keeps_any_other():
    film()
    for size in (16, 8):
        command("import", "videos", "--size", size, "-o", "e.h5")
        command("fit", "e.h5", "--method", "random", "-o", "model")
        command("score", "model", "videos", "-o", "videos/scores.csv")
        command("label", "videos")
    assert sorted(map(str, Path().iterdir())) == ["e.h5", "label.html", "model", "videos"]
    dsi.import_episodes([np.zeros((3, 2))], "e.h5")
    assert stored("e.earlier-1.h5")[0].observations.shape == (6, 8, 8, 3)


def export(*options):
    command("export", "out", *options)
    return sorted(path.name for path in Path("out/clips").iterdir())


def test_an_export_replaces_its_own_clips_and_no_others():
    marked_folder(Path("out"), film(), lambda index: 2, WON)
    assert len(export()) == 1 + 4
    Path("out/clips/mine.mp4").write_text("mine")
    assert export("--episodes", "ep1") == ["clips.csv", "ep1_step2.mp4", "mine.mp4"]
    for name in ("ep0_step2.mp4", "clips.csv"):
        Path("out/clips", name).write_text("mine")
        before = contents()
        with pytest.raises(dsi.DsiError, match=f"{name}: exists and is not a dsi"):
            export()
        assert contents() == before


def test_a_replaced_video_is_not_cut_or_shown():
    marked_folder(Path("out"), film(), lambda index: 2, WON)
    dsi.import_episodes("videos", "e.h5")
    shutil.copy("videos/ep0.mp4", "videos/ep1.mp4")
    with pytest.raises(dsi.DsiError, match=r"ep1\.mp4: has changed since it was explained"):
        export()
    assert [len(each.videos) for each in stored("e.h5")] == [1, 0, 1, 1]


def corners(*videos):
    """How bright the hidden corner is at most, and how dark the opposite one is at least."""
    frames = []
    for video in videos:
        with av.open(video) as opened:
            frames += [each.to_ndarray(format="gray") for each in opened.decode(video=0)]
    assert frames
    inner = [each[: len(each) // 5, : len(each) // 5].max() for each in frames]
    return max(inner), min(each[-1, -1] for each in frames)


def embedded(page):
    found = re.findall(r'(?:"video":"|image/jpeg;base64,)([^"]+)', Path(page).read_text())
    return [io.BytesIO(base64.b64decode(each)) for each in found]


@pytest.mark.parametrize("way", ["videos", "shown", "shown, imported", "imported", "linked"])
def test_a_blanked_region_is_in_no_page_still_or_clip(way):
    source, options = film(side=64), {"blank": ["0,0,16,16"]}
    if "shown" in way:
        film("videos/wrist", 128)
        Path("videos/front").mkdir()
        for video in list(Path("videos").glob("*.mp4")):
            video.rename(Path("videos/front", video.name))
        options |= {"keys": "front", "show": "wrist"}
    if "imported" in way:
        dsi.import_episodes(source, "first.h5", options=options)
        dsi.import_episodes("first.h5", source := Path("e.h5"))
        options = {}
    elif way == "linked":
        dsi.import_episodes(source, source := Path("e.h5"), options={"size": 32})
        options = {"blank": ["0,0,8,8"]}
    marked_folder(Path("out"), source, lambda index: 2, WON, **options)
    export()
    words = [f"--{key}={''.join(value)}" for key, value in options.items()]
    command("label", source, *words)
    clips = map(str, Path("out/clips").glob("*.mp4"))
    hidden, rest = corners(*embedded("out/report.html"), *embedded("label.html"), *clips)
    assert hidden < 40 < rest


def test_no_output_names_a_folder_and_a_project_can_move(project, tmp_path, monkeypatch):
    film()
    Path("videos/ep4.mp4").write_text("broken")
    options = {"skip_broken": True}
    dsi.import_episodes(project / "videos", project / "e.h5", [*WON, True], options=options)
    marked_folder(project / "out", project / "e.h5", lambda index: 2)
    record_gates(project / "gates.h5", 8)
    command("explain", project / "gates.h5", *BLIND, "-o", project / "gates")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(project.rename(tmp_path / "elsewhere/moved"))
    export()
    assert dsi.verify("gates", Gate, at_the_gate, tries=1, limit=1, workers=1).moments
    assert Path(stored("e.h5")[0].videos["observations"]).samefile("videos/ep0.mp4")
    with dsi.EpisodeStore("e.h5") as store:
        assert "videos/ep4.mp4" in store.provenance["warnings"][-1]
    assert not [path for path, held in contents().items() if tmp_path.name.encode() in held]


def test_a_models_encoder_moves_with_it(project, monkeypatch):
    Path("dino").mkdir()
    model = dsi.fit([np.eye(3)], "random")
    model.provenance["import"] = {"encoder": str(project / "dino")}
    model.save("models/model")
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    assert b"my project" not in Path("models/model").read_bytes()
    assert Path(dsi.load_model("models/model").provenance["import"]["encoder"]).samefile("dino")


def test_the_absolute_paths_of_earlier_formats_still_lead_to_their_files(project):
    dsi.import_episodes(film(), "e.h5", WON)
    marked_folder(Path("out"), Path("e.h5"), lambda index: 2)
    video = str(project / "videos/ep0.mp4")
    with h5py.File("e.h5", "r+") as file:
        file.attrs["version"], file["episodes/videos"][0] = 2, json.dumps({"observations": video})
    checks = json.loads(Path("out/checks.json").read_text())
    del checks["digests"]
    earlier = {"version": 1, "sources": [str(project / "e.h5")]}
    Path("out/checks.json").write_text(json.dumps(checks | earlier))
    assert (stored("e.h5")[0].videos, len(export())) == ({"observations": video}, 1 + 4)


def test_only_paths_lose_their_folders(project):
    text = f"{project}/a.csv and '{project.parent}/b c.csv' have /odom/pose at 1/2 m/s"
    assert without_folders(text) == "a.csv and 'b c.csv' have /odom/pose at 1/2 m/s"


def test_a_camera_that_is_only_shown_is_blanked_in_the_episode_file(tmp_path):
    run = {"state": np.eye(4), "camera": np.full((4, 32, 32, 3), 255, np.uint8)}
    options = {"keys": ["state"], "show": ["camera"], "blank": [(0, 0, 8, 8)]}
    dsi.import_episodes([run], tmp_path / "runs.h5", options=options)
    with dsi.EpisodeStore(tmp_path / "runs.h5") as store:
        frames = store.shown(0)["camera"]
    assert (frames[:, :8, :8].max(), frames[:, 10:, 10:].min()) == (0, 255)
