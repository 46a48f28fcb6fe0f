import os
from pathlib import Path

import pytest
import torch
from easy_problems import planted_episodes

import dsi

LONGEST_FILES = "test_workflow.py", "test_devices.py", "test_planted.py"


def pytest_addoption(parser):
    parser.addoption("--pretend-gpu", action="store_true", help="for tests/test_gpu.py alone")


def pytest_configure(config):
    if config.getoption("--pretend-gpu"):
        import pretend_gpu

        pretend_gpu.install()


def pytest_collection_modifyitems(items):
    """The longest go first, so that both cores are busy to the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


def pytest_runtest_setup(item):
    marker = "real_gpu" if item.config.getoption("--pretend-gpu") else "gpu"
    if item.get_closest_marker(marker) and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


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
