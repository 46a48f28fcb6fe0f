import sys

import pytest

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
