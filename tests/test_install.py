"""The package as users get it. Dependencies come from this environment, so nothing is fetched."""

import shutil
import sysconfig
import venv
from pathlib import Path

import pytest
from programs import ROOT, run
from recordings import grey_ramp, write_video

EXTRAS = "ale_py captum cv2 gpytorch matplotlib minigrid mujoco numba pandas rosbags snakemake yaml"


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(source):
    run("python", "-m", "build", "--no-isolation", cwd=source).check_returncode()
    return next(source.glob("dist/*.whl"))


def git_url(source):
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        run("git", *command, cwd=source).check_returncode()
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, pytest.param(git_url, marks=pytest.mark.slow)])
def test_an_installed_dsi_works_outside_the_checkout(package, source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = tmp_path / "env"
    venv.create(home)
    site = next(home.glob("lib/python*/site-packages"))
    (libraries := tmp_path / "libraries").mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        (libraries / each.name).symlink_to(each)
    (site / "dependencies.pth").write_text(str(libraries))
    options = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(home / "bin/python", "-m", "pip", "install", *options, package(source)).check_returncode()
    shutil.rmtree(source)

    assert str(site) in run(home / "bin/python", "-c", "import dsi; print(dsi)", cwd=home).stdout
    assert (site / "dsi_snakemake_shim.pth").is_file()
    for name in EXTRAS.split():
        (libraries / name).unlink()
    for number in range(6):
        write_video(home / "videos" / "ab"[number % 2] / f"{number}.mp4", grey_ramp(5, number))
    explain = "explain", "videos", "--outcome-column", "folder", "--set", "epochs=1", "-o", "out"
    result = run(home / "bin/dsi", *explain, cwd=home)
    assert result.returncode == 0, result.stderr
    assert "no-evidence" in (home / "out/report.html").read_text()
    if package is git_url:
        assert "verdict: supported" in run(home / "bin/dsi", "demo", "-o", "demo", cwd=home).stdout
