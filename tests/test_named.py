import sys

import pytest
from programs import run

from dsi import DsiError
from dsi.runtime.named import load_named


def test_a_module_in_the_working_directory_is_found(tmp_path, monkeypatch):
    (tmp_path / "agents_here.py").write_text("class Agent:\n    gain = 3\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    assert load_named("agents_here:Agent.gain") == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("math.sqrt", "expected module:name"),
        ("agents.py:", "expected module:name"),
        ("no_such_agents:policy", "cannot import no_such_agents"),
        ("math:root", "the module math has no 'root'"),
    ],
)
def test_a_wrong_name_is_explained(text, message):
    with pytest.raises(DsiError, match=message):
        load_named(text)


def test_an_edit_to_a_module_that_yours_imports_changes_its_digest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nets").mkdir()
    (tmp_path / "my_pilot.py").write_text("import os\nfrom nets import small\n")
    (tmp_path / "nets/small.py").write_text("from .sizes import WIDTH\nimport my_pilot\n")
    digests = set()
    for width in (1, 2):
        (tmp_path / "nets/sizes.py").write_text(f"WIDTH = {width}\n")
        code = "from dsi.runtime.sources import named_digest as d; print(d('my_pilot:small'))"
        digests.add(run("python", "-c", code, cwd=tmp_path).stdout)
    assert len(digests) == 2
