"""Runs a job module's `main`, with options derived from its signature."""

import argparse
import gc
import importlib
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable
from typing import get_origin

from pydantic import ValidationError, validate_call

import dsi.jobs
from dsi.runtime.command import run_command
from dsi.settings import Settings, describe_invalid


def _parser(name: str, job: Callable[..., None]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m dsi.jobs {name}", description=job.__doc__, argument_default=argparse.SUPPRESS
    )
    for parameter in inspect.signature(job).parameters.values():
        kind = get_origin(parameter.annotation) or parameter.annotation
        is_json = inspect.isclass(kind) and issubclass(kind, Settings | dict)
        parser.add_argument(
            "--" + parameter.name.replace("_", "-"),
            required=parameter.default is parameter.empty,
            nargs="*" if kind is list else None,
            type=json.loads if is_json else str,
        )
    return parser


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
        run_command(lambda: validate_call(job)(**options))
    except ValidationError as error:
        sys.exit(describe_invalid(error, name))


if __name__ == "__main__":
    main()
