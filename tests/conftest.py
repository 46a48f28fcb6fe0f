import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from planted import planted_episodes

import dsi

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


def run(program, *arguments, cwd=None):
    """Run one of this environment's programs, as a user's shell would."""
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        [program, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture(scope="session")
def planted_file(tmp_path_factory):
    """A few planted episodes of frames, for tests that need no learning."""
    path = tmp_path_factory.mktemp("planted") / "episodes.h5"
    dsi.write_episodes(path, planted_episodes(24, seed=0))
    return path


@pytest.fixture(scope="session")
def mujoco_clone():
    if not (folder := os.environ.get("DSI_MUJOCO")):
        pytest.skip("set DSI_MUJOCO to a clone of openai/multiagent-competition")
    return Path(folder).resolve()
