"""What a job's fingerprint covers."""

import pytest

from dsi.runtime import sources

JOBS = """
from dsi.used import help_with
from dsi.unused import other

_SCALE = 2

def job(x):
    'Doubles.'
    return _SCALE * help_with(x)

def neighbour():
    return other(1)
"""
USED = """
'A module.'
class Settings:
    size: int = 3
    'In steps.'
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "reruns"),
    [
        ("jobs.py", "Doubles", "Scales", False),
        ("jobs.py", "other(1)", "other(2)", False),
        ("jobs.py", "_SCALE = 2", "_SCALE = 3", True),
        ("used/__init__.py", "A module", "Settings", False),
        ("used/__init__.py", "In steps", "In frames", False),
        ("used/__init__.py", "= 3", "= 4", True),
        ("unused.py", "= 3", "= 4", False),
    ],
)
def test_only_code_that_a_job_uses_changes_its_digest(
    tmp_path, monkeypatch, file, old, new, reruns
):
    monkeypatch.setattr(sources, "_PACKAGE", tmp_path)
    monkeypatch.setattr(sources, "_read", sources._read.__wrapped__)
    (tmp_path / "used").mkdir()
    for name, text in {"jobs.py": JOBS, "used/__init__.py": USED, "unused.py": USED}.items():
        (tmp_path / name).write_text(text)
    before = sources.source_digest.__wrapped__("dsi.pipeline.jobs:job")
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert (sources.source_digest.__wrapped__("dsi.pipeline.jobs:job") != before) == reruns
