import csv
import pickle
import shutil

import pytest
from programs import run

import dsi
from dsi.runtime.weights import WeightsFormat


def test_fit_then_score(planted_file, tmp_path):
    options = "--method", "DSI", "--seed", 4, "--set", "epochs=1", "--set", "width=0.125"
    assert (
        run("dsi", "fit", planted_file, "-o", "new/model", *options, cwd=tmp_path).returncode == 0
    )
    assert (
        run("dsi", "score", "new/model", planted_file, "-o", "s.csv", cwd=tmp_path).returncode == 0
    )
    header, *rows = csv.reader((tmp_path / "s.csv").read_text().splitlines())
    model = dsi.load_model(tmp_path / "new/model")
    assert (model.method, model.seed, model.settings.epochs) == ("dsi", 4, 1)
    assert header == ["episode", "step", "score"]
    with dsi.EpisodeStore(planted_file) as store:
        expected = [
            (episode.name, step, pytest.approx(score, abs=1e-6))
            for episode in store
            for step, score in enumerate(model.score(episode.observations).score)
        ]
    assert [(name, int(step), float(score)) for name, step, score in rows] == expected


@pytest.fixture
def folder(planted_file, tmp_path):
    shutil.copy(planted_file, tmp_path / "e.h5")
    dsi.fit(planted_file, "random").save(tmp_path / "model")
    dsi.write_episodes(tmp_path / "vectors.h5", [dsi.Episode([[1.0]], name='=cmd,"x"')])
    return tmp_path


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit missing.h5 -o out", "missing.h5: no such file"),
        ("fit e.h5 -o e.h5", "e.h5: is also an input"),
        ("fit e.h5 -o out --method best", "dsi-causal"),
        ("fit e.h5 -o out --set epoch=3", "unknown key 'epoch'; allowed: epochs"),
        ("score e.h5 model -o out", "e.h5: not a dsi model file"),
        ("score model vectors.h5 -o out", "vectors.h5: observations have shape (1,)"),
    ],
)
def test_bad_input_gets_a_short_error_and_nothing_is_lost(folder, command, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run("dsi", *command.split(), cwd=folder)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_episode_name_stays_text_in_a_spreadsheet(folder):
    dsi.fit(folder / "vectors.h5", "random").save(folder / "model")
    run("dsi", "score", "model", "vectors.h5", "-o", "out", cwd=folder)
    assert list(csv.reader((folder / "out").read_text().splitlines()))[1][0] == '\'=cmd,"x"'


def test_without_an_output_the_scores_are_printed(folder):
    run("dsi", "score", "model", "e.h5", "-o", "out", cwd=folder)
    assert run("dsi", "score", "model", "e.h5", cwd=folder).stdout == (folder / "out").read_text()


def test_a_pickle_or_a_newer_model_is_refused(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps({"weights": [1.0] * 9}))
    with pytest.raises(dsi.DsiError, match="model: not a dsi model file"):
        dsi.load_model(tmp_path / "model")
    WeightsFormat("model", version=99).write(tmp_path / "model", {}, {})
    with pytest.raises(dsi.DsiError, match="version 99 is newer"):
        dsi.load_model(tmp_path / "model")
