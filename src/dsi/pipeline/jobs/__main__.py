"""Runs a job. Its call is a JSON list of objects, which together name it and its arguments:

[{"job": "collect.merge", "split": "test"}, {"shards": ["a.h5", "b.h5"], "output": "test.h5"}]
"""

import argparse
import gc
import inspect
import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call

from dsi.runtime.command import run_command
from dsi.runtime.files import locked_output
from dsi.runtime.named import is_named, load_named
from dsi.runtime.provenance import recorded, write_trace
from dsi.settings import describe_invalid


def _run(offered: dict[str, Any]) -> None:
    """A job takes those of the offered arguments that its signature names."""
    job = load_named("dsi.pipeline.jobs." + offered["job"].replace(".", ":"))
    for method in filter(is_named, [offered.get("method") or "", *offered.get("methods", ())]):
        load_named(method)  # opening its model will not import it
    options = {key: offered[key] for key in inspect.signature(job).parameters if key in offered}
    reads, trace = list(map(Path, offered.get("reads", []))), offered.get("trace")
    writes = [Path(each) for each in offered.get("writes", []) if each != trace]
    # From the start, since two runs would also share what they resume from.
    locked = options.get("output") or options.get("curve")
    lock = locked_output(Path(locked)) if locked else nullcontext()
    with lock, recorded(offered["job"], options, reads, writes):
        validate_call(job)(**options)
    if trace:
        write_trace(Path(trace), writes)


def main() -> None:
    parser = argparse.ArgumentParser("python -m dsi.pipeline.jobs", description=__doc__)
    parser.add_argument("--gpus", type=int, help="with 0, the job leaves the GPUs to others")
    parser.add_argument("call", nargs="?", help="by default standard input, which has more room")
    given = parser.parse_args()
    if given.gpus == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    parts = json.loads(given.call or sys.stdin.buffer.read())
    offered = {k: v for each in parts for k, v in each.items()}
    # Most jobs are short, and looking for garbage among torch's objects adds a third to them.
    gc.set_threshold(100_000)
    try:
        run_command(lambda: _run(offered))
    except ValidationError as error:
        sys.exit(describe_invalid(error, offered["job"]))
    gc.freeze()


if __name__ == "__main__":
    main()
