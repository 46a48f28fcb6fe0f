import csv
import pickle
import shutil
from pathlib import Path

import pytest
from commands import command
from programs import run

import dsi
from dsi.runtime.weights import WeightsFormat


@pytest.fixture(autouse=True)
def folder(planted_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(planted_file, "e.h5")
    dsi.fit(planted_file, "random").save("model")
    dsi.write_episodes("vectors.h5", [dsi.Episode([[1.0]], name='=cmd,"x"')])


def rows_of(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_fit_then_score():
    options = "--method", "DSI", "--seed", 4, "--set", "epochs=1", "--set", "width=0.125"
    command("fit", "e.h5", "-o", "new/model", *options)
    command("score", "new/model", "e.h5", "-o", "s.csv")
    header, *rows = rows_of("s.csv")
    model = dsi.load_model("new/model")
    assert (model.method, model.seed, model.settings.epochs) == ("dsi", 4, 1)
    assert header == ["episode", "step", "score"]
    with dsi.EpisodeStore("e.h5") as store:
        expected = [
            (episode.name, step, pytest.approx(score, abs=1e-6))
            for episode in store
            for step, score in enumerate(model.score(episode.observations).score)
        ]
    assert [(name, int(step), float(score)) for name, step, score in rows] == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.h5 -o model", "missing.h5: no such file"),
        ("fit e.h5 -o e.h5", "e.h5: is also an input"),
        ("fit e.h5 -o model --set epoch=3", "unknown key 'epoch'; allowed: "),
        ("score e.h5 model -o out", "e.h5: not a dsi model file"),
        ("score model vectors.h5 -o out", r"vectors.h5: observations have shape \(1,\)"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(dsi.DsiError, match=message):
        command(*line.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "message"),
    [("info missing.h5", "missing.h5"), ("fit e.h5 -o out --method best", "dsi-causal")],
)
def test_the_program_fails_without_a_traceback(line, message):
    result = run("dsi", *line.split())
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_an_episode_name_stays_text_in_a_spreadsheet():
    dsi.fit("vectors.h5", "random").save("model")
    command("score", "model", "vectors.h5", "-o", "out")
    assert rows_of("out")[1][0] == '\'=cmd,"x"'


def test_without_an_output_the_scores_are_printed(capsys):
    command("score", "model", "e.h5")
    printed = capsys.readouterr().out
    command("score", "model", "e.h5", "-o", "out")
    assert printed == Path("out").read_text()


def test_a_pickle_or_a_newer_model_is_refused():
    Path("pickled").write_bytes(pickle.dumps({"weights": [1.0] * 9}))
    with pytest.raises(dsi.DsiError, match="pickled: not a dsi model file"):
        dsi.load_model("pickled")
    WeightsFormat("model", version=99).write(Path("model"), {}, {})
    with pytest.raises(dsi.DsiError, match="version 99 is newer"):
        dsi.load_model("model")
