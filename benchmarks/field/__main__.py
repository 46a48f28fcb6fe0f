"""Runs `dsi explain` on episodes with a known cause, and prints its hits and verdicts."""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.field import tables
from benchmarks.field.plan import GROUPS, SEEDS, Data
from benchmarks.field.running import explained
from benchmarks.field.tasks import TASKS
from dsi.runtime.files import write_text


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.field", description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps each finished run, which is not repeated")
    parser.add_argument("--groups", nargs="*", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--release", type=Path, help="a checkout to measure in place of this one")
    chosen = parser.parse_args()
    chosen.folder.mkdir(parents=True, exist_ok=True)
    for seed, group in product(chosen.seeds, chosen.groups):
        for data in GROUPS[group]:
            _run(data, seed, chosen.release, chosen.folder)
    runs = pd.DataFrame(json.loads(each.read_text()) for each in chosen.folder.glob("*.json"))
    summary = runs.drop(columns="checks").sort_values(
        ["released", "task", "count", "noise", "seed"]
    )
    write_text(chosen.folder / "runs.csv", summary.round(2).to_csv(index=False))
    print(*tables.hits(runs), "", *tables.verdicts(runs), sep="\n")


def _run(data: Data, seed: int, release: Path | None, folder: Path) -> None:
    facts = asdict(data) | {"seed": seed, "released": bool(release)}
    file = folder / f"{'_'.join(map(str, facts.values()))}.json"
    if file.exists():
        return
    print(file.stem, file=sys.stderr, flush=True)
    tolerance = TASKS[data.task].tolerance if data.task in TASKS else 0
    with tempfile.TemporaryDirectory() as scratch:
        result = explained(data.episodes(seed), tolerance, seed, Path(scratch), release)
    write_text(file, json.dumps(facts | result))


if __name__ == "__main__":
    main()
