"""Runs the commands that a user would type, on a copy of the crane's file."""

import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from dsi.errors import DsiError
from dsi.runtime.files import write_text

_SCRIPT = "crane.py"
_STEPS = {
    "Record 120 episodes of a crane that stacks crates, and now and then lets go too early.": (
        f"python {_SCRIPT} hasty"
    ),
    "Find where each failure was lost. The crane's own list of mistakes only grades the result.": (
        "dsi explain hasty.h5 --truth hasty-mistakes.csv -o explained"
    ),
    "Measure a few of them in the simulator, by playing on from their steps.": (
        "dsi rewind explained --env crane:make --policy crane:hasty --limit 6 -o explained"
    ),
}


def tour(folder: Path) -> Path:
    """Run every step in a `folder` that is new, empty or an earlier demo's. Returns the page."""
    script = (files(__package__) / _SCRIPT).read_bytes()
    is_ours = (folder / _SCRIPT).is_file() and (folder / _SCRIPT).read_bytes() == script
    if not is_ours and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise DsiError(f"{folder}: holds other files than the demo's own; choose a new folder")
    write_text(folder / _SCRIPT, script.decode())
    print(f"$ cd {shlex.quote(str(folder))}")
    for purpose, command in _STEPS.items():
        print(f"\n# {purpose}\n$ {command}", flush=True)
        program, *words = command.split()
        module = ["-m", program] * (program != "python")
        if subprocess.run([sys.executable, *module, *words], cwd=folder).returncode:
            raise DsiError(f"{folder}: the demo stopped at `{command}`")
    return folder / "explained" / "report.html"
