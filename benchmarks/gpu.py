"""Tries everything that uses a GPU, on one card, and writes what happened to one JSON file.

It runs the GPU tests, times a training step beside plain code, fits the paper's method at its
size, and runs several of the pipeline's GPU jobs at once. Each part has a time limit, and these
add up to under eight minutes. Run it from the checkout.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmarks import training
from dsi.pipeline.evaluation.metrics import read_metrics
from dsi.runtime.files import write_text

_TAIL = 3000  # characters of a part's output
_RUN = "gridworld-s/seed0"
_SMALL = {"episodes_s": {"train": 16, "validation": 8, "test": 8}, "followed_epochs": 1}


def _run(seconds: int, *arguments: object) -> dict[str, Any]:
    command, started = [sys.executable, *map(str, arguments)], time.monotonic()
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **piped) as process:
        try:
            output = process.communicate(timeout=seconds)[0]
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, signal.SIGKILL)  # with the jobs that it started
            if isinstance(stop, KeyboardInterrupt):
                raise
            output = f"{process.communicate()[0]}\nstopped after {seconds} s"
    took = round(time.monotonic() - started, 1)
    return {"passed": process.returncode == 0, "seconds": took, "output": output[-_TAIL:]}


def _pipeline(
    seconds: int, folder: Path, preset: str, is_small: bool, *files: str
) -> dict[str, Any]:
    """With the record of each GPU job that finished."""
    config = (
        f"preset={preset}",
        f"results={folder}",
        f"gridworld={json.dumps(_SMALL if is_small else {})}",
    )
    targets = [folder / preset / each for each in files]
    options = "--cores", 4, "--resources", "gpu=4", "--nolock", "--config", *config
    result = _run(seconds, "-m", "snakemake", *targets, *options)
    records = [json.loads(x.read_bytes()) for x in (folder / preset).rglob(".provenance/*.json")]
    jobs = {each["writes"][0]: each for each in records if each["visible_gpus"] != ""}
    kept = "job", "hardware", "started", "finished", "peak_mb"
    return result | {"jobs": [{key: job[key] for key in kept} for job in jobs.values()]}


def tests(folder: Path, is_small: bool) -> dict[str, Any]:
    pretending = ["--pretend-gpu"] * (not torch.cuda.is_available())
    return _run(120, "-m", "pytest", "-q", "tests/test_gpu.py", *pretending)


def step(folder: Path, is_small: bool) -> dict[str, Any]:
    result = _run(100, "-m", __spec__.name, "--step", folder / "step.json", *["--small"] * is_small)
    return result | (json.loads((folder / "step.json").read_text()) if result["passed"] else {})


def papers_size(folder: Path, is_small: bool) -> dict[str, Any]:
    measured = f"metrics/{_RUN}/dsi/default/epochs.csv"
    result = _pipeline(170, folder, "paper", is_small, measured)
    found = read_metrics(folder / "paper" / measured) if result["passed"] else {}
    return result | {name: each.value for name, each in found.items()}


def jobs_at_once(folder: Path, is_small: bool) -> dict[str, Any]:
    runs = "dsi/default", "dsi/3dcnn", "dsi/episode-l1", "dsi-causal/default"
    return _pipeline(70, folder, "quick", is_small, *(f"scores/{_RUN}/{x}/test.csv" for x in runs))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default="gpu.json", help="default: gpu.json")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to try it without a GPU")
    parser.add_argument("--step", type=Path, help=argparse.SUPPRESS)
    chosen = parser.parse_args()
    if chosen.step:
        return write_text(
            chosen.step, json.dumps(training.beside_plain_code(chosen.step.parent, chosen.small))
        )
    if not (torch.cuda.is_available() or chosen.small):
        parser.error("torch sees no GPU; --small tries this command on the CPU")
    card = torch.cuda.get_device_name() if torch.cuda.is_available() else None
    results: dict[str, Any] = {"gpu": card, "torch": torch.__version__, "small": chosen.small}
    parts: list[Callable[[Path, bool], dict[str, Any]]] = [tests, step, papers_size, jobs_at_once]
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            result = results[part.__name__] = part(Path(folder), chosen.small)
            print(
                part.__name__, "passed" if result["passed"] else "FAILED", f"{result['seconds']} s"
            )
            write_text(chosen.output, json.dumps(results, indent=1) + "\n")
    sys.exit(not all(results[part.__name__]["passed"] for part in parts))


if __name__ == "__main__":
    main()
