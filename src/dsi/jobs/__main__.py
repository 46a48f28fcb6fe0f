"""Runs a job module's `main`, with options derived from its signature."""

import argparse
import gc
import importlib
import inspect
import json
import os
import pkgutil
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import ValidationError, validate_call

import dsi.jobs
from dsi.runtime.command import run_command
from dsi.runtime.files import locked_output
from dsi.runtime.provenance import recorded, write_trace
from dsi.settings import Settings, describe_invalid


def _json(text: str) -> Any:
    """`-` is standard input: a large table's spec is longer than Linux lets one argument be."""
    return json.loads(sys.stdin.buffer.read() if text == "-" else text)


def _parser(name: str, job: Callable[..., None]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m dsi.jobs {name}", description=job.__doc__, argument_default=argparse.SUPPRESS
    )
    for parameter in inspect.signature(job).parameters.values():
        kind = get_origin(parameter.annotation) or parameter.annotation
        if kind is UnionType:  # with None
            kind = get_args(parameter.annotation)[0]
        is_json = inspect.isclass(kind) and issubclass(kind, Settings | dict)
        parser.add_argument(
            "--" + parameter.name.replace("_", "-"),
            required=parameter.default is parameter.empty,
            nargs="*" if kind is list else None,
            type=_json if is_json else str,
        )
    workflow = parser.add_argument_group("given by the workflow")
    workflow.add_argument("--gpus", type=int, help="with 0, the job leaves the GPUs to others")
    workflow.add_argument("--reads", nargs="*", type=Path, help="the inputs, for its record")
    workflow.add_argument("--writes", nargs="*", type=Path, help="the outputs that get the record")
    workflow.add_argument("--trace", type=Path, help="where to list all jobs behind the outputs")
    return parser


def _run(name: str, job: Callable[..., None], options: dict[str, Any]) -> None:
    if options.pop("gpus", None) == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    reads, trace = options.pop("reads", []), options.pop("trace", None)
    writes = [path for path in options.pop("writes", []) if path != trace]
    # From the start, since two runs would also share what they resume from.
    locked = options.get("output") or options.get("curve")
    lock = locked_output(Path(locked)) if isinstance(locked, str) else nullcontext()
    with lock, recorded(name, options, reads, writes):
        validate_call(job)(**options)
    if trace:
        write_trace(trace, writes)


def main() -> None:
    names = [each.name for each in pkgutil.iter_modules(dsi.jobs.__path__) if each.name[0] != "_"]
    chooser = argparse.ArgumentParser("python -m dsi.jobs")
    chooser.add_argument("job", choices=names)
    name = chooser.parse_args(sys.argv[1:2]).job
    # Most jobs are short, and collecting garbage among torch's imports adds a third to them.
    gc.disable()
    job = importlib.import_module(f"dsi.jobs.{name}").main
    gc.freeze()
    gc.enable()
    options = vars(_parser(name, job).parse_args(sys.argv[2:]))
    try:
        run_command(lambda: _run(name, job, options))
    except ValidationError as error:
        sys.exit(describe_invalid(error, name))


if __name__ == "__main__":
    main()
