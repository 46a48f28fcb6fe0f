"""Fetching the MuJoCo files, with stand-ins for them and a local server."""

import hashlib
import io
import os
import pickle
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dsi import DsiError
from dsi.pipeline.tasks.duels.assets import ASSETS, fetch, read_asset
from dsi.pipeline.tasks.duels.policies import ArrayUnpickler


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for name, asset in ASSETS.items():
        path = tmp_path / "a clone" / asset.upstream_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        digest = hashlib.sha256(name.encode()).hexdigest()
        monkeypatch.setitem(ASSETS, name, asset._replace(sha256=digest))
    return tmp_path / "a clone"


@pytest.fixture(params=["folder", "server"])
def source(request, clone, monkeypatch):
    if request.param == "folder":
        yield str(clone)
        return
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=clone)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_all_six_files_arrive(source, tmp_path):
    fetch(source, tmp_path / "assets")
    assert [read_asset(tmp_path / "assets", name).decode() for name in ASSETS] == list(ASSETS)


def test_a_wrong_file_is_named_and_nothing_is_written(source, clone, tmp_path):
    (clone / ASSETS["keeper.pkl"].upstream_path).write_text("<html>")
    with pytest.raises(DsiError, match=r"defender/agent2_parameters-v1\.pkl: not the published"):
        fetch(source, tmp_path / "assets")
    assert not (tmp_path / "assets").exists()


def test_a_missing_file_is_named(source, clone, tmp_path):
    (clone / ASSETS["blocker.pkl"].upstream_path).unlink()
    with pytest.raises(DsiError, match=r"agent1_parameters-v1pkl: (no such file|.*404)"):
        fetch(source, tmp_path / "assets")


def test_a_file_changed_after_fetching_is_not_loaded(clone, tmp_path):
    fetch(str(clone), tmp_path)
    (tmp_path / "runner.pkl").write_text("other")
    with pytest.raises(DsiError, match=r"runner\.pkl: not the published file"):
        read_asset(tmp_path, "runner.pkl")


def test_a_pickle_that_names_a_function_is_refused():
    with pytest.raises(pickle.UnpicklingError, match="getcwd"):
        ArrayUnpickler(io.BytesIO(pickle.dumps(os.getcwd))).load()
