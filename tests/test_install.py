"""The package as users get it. Dependencies come from this environment, so nothing is fetched."""

import shutil
import sysconfig
import venv

import pytest
from programs import ROOT, run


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


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_dsi_works_outside_the_checkout(package, source, planted_file, tmp_path):
    home = tmp_path / "env"
    venv.create(home)
    site = next(home.glob("lib/python*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(home / "bin/python", "-m", "pip", "install", *options, package(source)).check_returncode()
    shutil.rmtree(source)

    assert str(site) in run(home / "bin/python", "-c", "import dsi; print(dsi)", cwd=home).stdout
    assert (site / "dsi_snakemake_shim.pth").is_file()
    assert (site / "dsi/reporting/report.html").is_file()
    run(home / "bin/dsi", "fit", planted_file, "-o", "model", "--set", "epochs=1", cwd=home)
    run(home / "bin/dsi", "score", "model", planted_file, "-o", "scores.csv", cwd=home)
    assert (home / "scores.csv").read_text().startswith("episode,step,score,prediction,")
