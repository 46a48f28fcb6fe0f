"""How long a user waits before anything happens."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Line, usage_of

_TRIES = 3


def commands(folder: Path) -> Iterator[Line]:
    dry_run = "snakemake", "--dry-run", "all", "--config", f"results={folder}"
    for work, command, most in (
        ("`dsi --help`", ("dsi", "--help"), 0.3),
        ("A dry run of `quick`", dry_run, 5),
    ):
        seconds = min(usage_of(*command).seconds for _ in range(_TRIES))
        yield Line(work, f"the best of {_TRIES}", seconds, "s", at_most=most)
