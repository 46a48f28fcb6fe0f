import json
import runpy
import shutil

import pandas as pd
import pytest
from checkouts import copy_checkout, snakemake, succeeded
from programs import ROOT, run


def test_the_environment_files_follow_the_constraints():
    for path, text in runpy.run_path(ROOT / "envs/generate.py")["environments"]().items():
        assert path.read_text() == text, "run python envs/generate.py"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_a_table_is_made_in_the_conda_environment(tmp_path):
    checkout = copy_checkout(tmp_path)
    envs = tmp_path / "envs"  # conda cannot activate an environment whose path has a space
    arguments = "table_detour", "--cores", 1, "--sdm", "conda", "--conda-prefix", envs
    succeeded(snakemake(checkout, *arguments, "--config", "detectors=[dsi]"))
    assert pd.read_csv(checkout / "results/test/tables/table_detour.csv")["mean"].notna().all()
    python = next(envs.glob("*/bin/python"))
    version = run(python, "-c", "import torch; print('torch', torch.__version__)").stdout.strip()
    trace = json.loads((checkout / "results/test/provenance/table_detour.json").read_text())
    assert [each for each in trace["libraries"] if each.startswith("torch ")] == [version]
