"""A user's own recordings in the pipeline."""

import json

import pytest
from checkouts import configure, copy_checkout, planned, snakemake, succeeded

from dsi.importing.options import ImportOptions
from dsi.pipeline.experiments.sections import Dataset


@pytest.mark.parametrize(
    ("change", "is_noticed"),
    [
        (lambda top: (top / "v/success/a.mp4").rename(top / "v/failure/a.mp4"), True),
        (lambda top: (top / "v/success/a.mp4").rename(top / "v/success/a_failure.mp4"), True),
        (lambda top: (top / "elsewhere/b.mp4").write_text("longer"), True),
        (lambda top: (top / "logs/0.monitor.csv").write_text("longer"), True),
        (lambda top: (top / "v/.DS_Store").touch(), False),
    ],
    ids=["moved", "renamed", "behind a link", "outcomes", "hidden"],
)
def test_a_change_in_a_folder_is_noticed(tmp_path, change, is_noticed):
    for name in ("v/success/a.mp4", "v/failure/c.mp4", "elsewhere/b.mp4", "logs/0.monitor.csv"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "v/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "v/loop").symlink_to(tmp_path / "v")
    dataset = Dataset(source=[tmp_path / "v"], outcomes=tmp_path / "logs")
    before = dataset.contents()
    change(tmp_path)
    assert (dataset.contents() != before) == is_noticed


def test_every_import_option_reaches_the_job():
    chosen = {"keys": "top,state", "size": "48x64", "skip_broken": True}
    options = Dataset(source="v", **chosen).arguments()["options"]
    assert set(options) == set(ImportOptions.model_fields)
    assert ImportOptions.parse(options, "") == ImportOptions.parse(chosen, "")


def test_a_path_may_have_braces(tmp_path):
    checkout = copy_checkout(tmp_path)
    (checkout / "runs {lr}").mkdir()
    configure(checkout, datasets={"mine": {"source": "runs {lr}"}})
    assert {"rule": "explain_dataset", "dataset": "mine"} in planned(checkout, "datasets")


@pytest.mark.slow
def test_a_dataset_is_explained_once(planted_file, tmp_path):
    checkout = copy_checkout(tmp_path)
    configure(checkout, datasets={"mine": {"source": str(planted_file), "settings": {"epochs": 1}}})
    succeeded(snakemake(checkout, "datasets", "--cores", 1))
    assert json.loads((checkout / "results/datasets/mine/checks.json").read_text())["verdict"]
    assert planned(checkout, "datasets") == []
