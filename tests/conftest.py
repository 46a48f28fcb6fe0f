import os
from pathlib import Path

import pytest
import torch
from checkouts import copy_checkout, snakemake, succeeded
from easy_problems import planted_episodes

import dsi


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


@pytest.fixture(scope="session")
def planted_file(tmp_path_factory):
    """A few planted episodes of frames, for tests that need no learning."""
    path = tmp_path_factory.mktemp("planted") / "episodes.h5"
    dsi.write_episodes(path, planted_episodes(24, seed=0))
    return path


@pytest.fixture(scope="session")
def gridworld_checkout(tmp_path_factory):
    """A copy of the checkout in which the GridWorld experiments have run."""
    checkout = copy_checkout(tmp_path_factory.mktemp("workflow"))
    succeeded(snakemake(checkout, "gridworld", "--cores", 4))
    return checkout


@pytest.fixture(scope="session")
def mujoco_clone():
    if not (folder := os.environ.get("DSI_MUJOCO")):
        pytest.skip("set DSI_MUJOCO to a clone of openai/multiagent-competition")
    return Path(folder).resolve()
