"""`dsi demo`, and the rest of the tutorial as it is written."""

import json
import re

import pytest
from commands import command
from programs import ROOT, run

import dsi

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.S)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    (folder / "guard.py").write_text(dict(BLOCKS)["python"])
    first, *rest = (code for language, code in BLOCKS if language == "sh")
    result = run("sh", "-ec", f"{first}mv ../guard.py .\n{''.join(rest)}", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "demo", result.stdout


def test_the_demo_prints_its_commands_and_names_its_page(followed):
    folder, printed = followed
    assert re.findall(r"(?m)^\$ (.*)", printed)[1:] == dict(BLOCKS)["console"].splitlines()
    assert (folder.parent / re.search(r"Open (\S+)", printed)[1]).is_file()


def test_the_detector_is_far_ahead_of_the_blind_baselines_and_rewinding_agrees(followed):
    folder, _ = followed
    checks = json.loads((folder / "explained/checks.json").read_text())
    hits = checks["hits"]
    assert checks["verdict"] == "supported"
    assert [group["title"] for group in checks["groups"]] == ["failure", "success"]
    assert hits["marks"] > 80
    assert max(hits["frame_difference"], hits["from_the_start"], hits["from_the_end"]) < 45
    mistakes = (folder / "hasty-mistakes.csv").read_text().split()
    for failure in json.loads((folder / "explained/rewind.json").read_text())["failures"]:
        assert f"{failure['episode']},{failure['step']}" in mistakes


def test_the_patient_agent_topples_fewer_towers_and_runs_out_of_time(followed):
    groups = json.loads((followed[0] / "compared/compare.json").read_text())["groups"]
    late = [each for each in groups if "ran out of time" in each["title"]]
    assert sum(each["a"] for each in late) == 0 < sum(each["b"] for each in late)
    assert sum(each["difference"] for each in groups if each not in late) < -0.15


def test_handing_over_at_the_alarm_gains_what_the_tutorial_says(followed):
    said = re.search(r"wins\s+rise\s+from\s+(\d+)\s+to\s+(\d+)", TUTORIAL).groups()
    wins = re.findall(r"(\d+) wins of 50", followed[1])
    assert list(map(int, wins)) == pytest.approx(list(map(int, said)), abs=2)


def test_the_demo_leaves_a_folder_of_the_users_alone(tmp_path):
    (tmp_path / "crane.py").write_text("mine")
    with pytest.raises(dsi.DsiError, match="holds other files"):
        command("demo", "-o", tmp_path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]
