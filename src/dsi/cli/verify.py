"""The command `dsi verify`."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

SUMMARY = "change the marked moments in a simulator, and count the outcomes that turn"


def run(options: Namespace) -> None:
    from dsi.simulating.api import verify
    from dsi.simulating.options import VerifyOptions

    given = {key: getattr(options, key) for key in VerifyOptions.model_fields}
    found = verify(
        options.folder,
        options.env,
        options.policy,
        episodes=options.episodes,
        env_arguments=dict(options.env_argument),
        outcome=options.outcome,
        **{key: value for key, value in given.items() if value is not None},
    )
    print(found)
    print(f"wrote {options.folder / 'verify.json'}; it and the page have every moment")


def add_options(command: ArgumentParser) -> None:
    command.add_argument("folder", metavar="DIR", type=Path, help="from dsi explain")
    add = command.add_argument_group("what was recorded").add_argument
    add("--env", metavar="ID", required=True, help="or MODULE:ID, or MODULE:FUNCTION to make it")
    add("--policy", metavar="MODULE:NAME", required=True, help="policy(observation) -> action")
    add(
        "--env-argument",
        metavar="KEY=VALUE",
        type=_argument,
        action="append",
        default=[],
        help="for the environment, such as max_episode_steps=200; may be repeated",
    )
    add("--outcome", metavar="MODULE:NAME", help="the recorder's outcome(return, info), if any")
    add("--episodes", metavar="FILE", type=Path, nargs="+", help="default: what was explained")
    add = command.add_argument_group("the tries").add_argument
    add("--success", metavar="OUTCOME", help="a class or the lowest return; default: the median")
    add("--tries", metavar="N", type=int, help="for each moment; default: 8")
    add("--width", metavar="N", type=int, help="actions that a try changes; default: stride + 2")
    add("--moments", metavar="N", type=int, help="of an episode, at most; default: 3")
    add("--limit", metavar="N", type=int, help="at most N successes and N failures; default: all")
    add("--seed", metavar="N", type=int, help="default: 0")
    add("--workers", metavar="N", type=int, help="processes; default: one for each core")


def _argument(text: str) -> tuple[str, Any]:
    """A value is JSON, one of Python's three constants, or else text."""
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, {"True": True, "False": False, "None": None}.get(value, value)
