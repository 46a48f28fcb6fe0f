"""What the digest of a job's code covers. tests/test_workflow.py tries it on the real code."""

import pytest

from dsi.runtime import sources

SCRIPT = "from dsi.stage import job\njob(1)"
STAGE = """
from dsi import whole
from dsi.errors import DsiError
from dsi.shared import Settings, other

_SCALE = 2
_HINT = "try less"

def job(x):
    'Doubles.'
    from dsi.lazy import late
    if x > 9:
        cause = f"{x} is large"
        raise DsiError(f"too much: {cause}; {_HINT}")
    log.info("doubling")
    label = "twice"
    return label, _SCALE * Settings().size * late() * whole.A

def neighbour():
    return other(1)
"""
SHARED = """
class Settings:
    size: int = 3
    'In steps.'

def other(x):
    return x + 5

torch.set_default_dtype(float32)
"""
FILES = {
    "__init__.py": "",
    "script.py": SCRIPT,
    "stage.py": STAGE,
    "shared/__init__.py": SHARED,
    "lazy.py": "def late(): return 7",
    "whole.py": "A, B = 1, 8",
    "errors.py": "class DsiError(Exception): code = 1",
}


@pytest.mark.parametrize(
    ("old", "new", "reruns"),
    [
        ("Doubles", "Scales", False),
        ("In steps", "In frames", False),
        ("too much", "too many", False),
        ("is large", "is big", False),
        ("try less", "try fewer", False),
        ('    log.info("doubling")\n', "", False),
        ("code = 1", "code = 2", False),
        ("other(1)", "other(2)", False),
        ("x + 5", "x + 6", False),
        ("job(1)", "job(2)", True),
        ("x > 9", "x > 8", True),
        ("raise DsiError", "raise StopIteration", True),
        ("twice", "double", True),
        ("_SCALE = 2", "_SCALE = 3", True),
        ("int = 3", "int = 4", True),
        ("float32", "float64", True),
        ("return 7", "return 6", True),
        ("1, 8", "1, 9", True),
    ],
)
def test_only_code_that_can_change_a_result_changes_its_digest(
    tmp_path, monkeypatch, old, new, reruns
):
    digests = []
    for folder, replacement in ((tmp_path / "before", old), (tmp_path / "after", new)):
        (folder / "shared").mkdir(parents=True)
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(old, replacement))
        monkeypatch.setattr(sources, "_PACKAGE", folder)
        digests.append(sources.code_digest(folder / "script.py"))
    assert old in "".join(FILES.values())
    assert (digests[0] != digests[1]) == reruns
