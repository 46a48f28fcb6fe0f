"""The commands' options."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dsi.cli import commands
from dsi.cli.sources import add_outcomes, add_reading, add_sources
from dsi.detectors.registry import DEFAULT_METHOD, method_names


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "dsi", description="Find the few steps that decided the outcome of an agent's episodes."
    )
    top.add_argument("--version", action="version", version=version("deep-state-identifier"))
    choices = top.add_subparsers(required=True, metavar="COMMAND")
    for name, run, add_options, summary in (
        ("demo", commands.demo, _demo, "record a small agent, explain it and rewind it"),
        ("explain", commands.explain, _explain, "from recordings to scores, a verdict and a page"),
        ("compare", commands.compare, _compare, "find what one agent fixed and broke"),
        ("label", commands.label, _label, "write a page on which to give episodes their outcomes"),
        ("export", commands.export, _export, "cut a clip around each moment from its video"),
        ("verify", commands.verify, _verify, "change the marked moments in a simulator"),
        ("rewind", commands.rewind, _rewind, "measure in a simulator where each failure was lost"),
        ("import", commands.import_, _import, "store recordings as an episode file"),
        ("info", commands.info, _info, "say what an episode file holds"),
        ("fit", commands.fit, _fit, "learn a detector from episodes and their outcomes"),
        ("score", commands.score, _score, "give every step of some episodes a score"),
    ):
        command = choices.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        add_options(command)
    return top


def _explain(command: ArgumentParser) -> None:
    _output(command, "DIR", "for report.html, moments.csv, scores.csv, checks.json and the model")
    add_sources(command)
    add = command.add_argument
    _group(command)
    add("--folds", metavar="N", type=int, help="default: 5")
    add("--seeds", metavar="N", type=int, default=2, help="models a fold; default: %(default)s")
    add(
        "--truth", metavar="FILE", type=Path, help="known moments: episode with step, frame or time"
    )
    meaning = "a CSV of a few known moments, from which it learns what kind of step is meant"
    add("--teach", metavar="FILE", type=Path, help=meaning)
    add("--tolerance", metavar="N", type=int, help="steps by which a hit may miss a known moment")
    meaning = "the share of successes in which the live alarm may sound; default: 5%%"
    add("--false-alarms", metavar="RATE", type=_share, default=0.05, help=meaning)
    _training(command)


def _compare(command: ArgumentParser) -> None:
    add = command.add_argument
    add("a", metavar="A", type=Path, help="an agent's recordings, as any source of dsi explain")
    add("b", metavar="B", type=Path, help="those of the other, such as a later checkpoint")
    _output(command, "DIR", "for report.html, compare.csv, compare.json and differences.csv")
    add_outcomes(command, of_two=True)
    add_reading(command)
    _group(command)
    add("--seed", metavar="N", type=int, default=0, help="default: %(default)s")
    _settings(command, "change a setting of the detector")


def _demo(command: ArgumentParser) -> None:
    _output(command, "DIR", "for the recordings, their explanation and their rewinding")


def _group(command: ArgumentParser) -> None:
    meaning = "keep episodes that share its value in one fold"
    command.add_argument("--group", metavar="COLUMN", help=meaning)


def _label(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "-o",
        "--output",
        metavar="PAGE",
        type=Path,
        default="label.html",
        help="default: %(default)s",
    )
    add("--classes", metavar="NAME,NAME", help="those of the keys 1 to 9; default: success,failure")
    add_sources(command)


def _export(command: ArgumentParser) -> None:
    add = command.add_argument
    add("folder", metavar="DIR", type=Path, help="from dsi explain or dsi rewind")
    add("-o", "--output", metavar="CLIPS", type=Path, help="a folder; default: DIR/clips")
    add("--before", metavar="SECONDS", type=float, help="default: 2")
    add("--after", metavar="SECONDS", type=float, help="default: 2")
    add("--episodes", metavar="NAME", nargs="+", help="default: all")
    add("--limit", metavar="N", type=int, help="only the N strongest moments")
    add(
        "--moments", metavar="FILE", type=Path, help="such as the page's truth.csv, or a rewind.csv"
    )
    add("--source", metavar="SOURCE", type=Path, nargs="+", help="if the recordings have moved")


def _verify(command: ArgumentParser) -> None:
    command.add_argument("folder", metavar="DIR", type=Path, help="from dsi explain")
    _simulator(command, "at most N successes and N failures")
    add = command.add_argument_group("the tries").add_argument
    add("--tries", metavar="N", type=int, help="for each moment; default: 8")
    add("--width", metavar="N", type=int, help="actions that a try changes; default: stride + 2")
    add("--moments", metavar="N", type=int, help="of an episode, at most; default: 3")


def _rewind(command: ArgumentParser) -> None:
    meaning = "files of dsi.RecordEpisodes, or a folder of dsi explain"
    command.add_argument("sources", metavar="SOURCE", type=Path, nargs="+", help=meaning)
    _output(command, "DIR", "for rewind.csv, curves.csv, rewind.json and the page")
    _simulator(command, "at most N failures")
    add = command.add_argument_group("the rollouts").add_argument
    add(
        "--rescuer", metavar="MODULE:NAME", help="another policy that takes over, such as an expert"
    )
    add("--rollouts", metavar="N", type=int, help="for a failure's curve, at most; default: 500")
    add(
        "--noise",
        metavar="SHARE",
        type=float,
        help="in the actions; default: 0.05 if deterministic",
    )
    add("--videos", metavar="N", type=int, help="failures that are filmed; default: 24")


def _simulator(command: ArgumentParser, limit: str) -> None:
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
    add("--success", metavar="OUTCOME", help="a class or the lowest return; default: as explained")
    add = command.add_argument_group("the work").add_argument
    add("--limit", metavar="N", type=int, help=f"{limit}; default: all")
    add("--seed", metavar="N", type=int, help="default: 0")
    add("--workers", metavar="N", type=int, help="processes; default: one for each core")


def _import(command: ArgumentParser) -> None:
    _output(command, "EPISODES", "the episode file to write")
    add_sources(command)


def _info(command: ArgumentParser) -> None:
    command.add_argument("episodes", metavar="EPISODES", type=Path, help="an episode file (HDF5)")
    command.add_argument("--json", action="store_true", help="for programs")


def _fit(command: ArgumentParser) -> None:
    add_sources(command)
    _output(command, "MODEL", "the model to write")
    _training(command)


def _score(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", type=Path, help="from dsi fit or dsi explain")
    add_sources(command, with_outcomes=False)
    meaning = "rows of episode,step,score; by default they are printed"
    command.add_argument("-o", "--output", metavar="CSV", type=Path, help=meaning)
    _settings(command, "change a setting that acts only in scoring, such as lead=0")


def _output(command: ArgumentParser, name: str, meaning: str) -> None:
    command.add_argument("-o", "--output", metavar=name, type=Path, required=True, help=meaning)


def _training(command: ArgumentParser) -> None:
    command.add_argument(
        "--method",
        metavar="NAME",
        type=str.lower,
        choices=method_names(),
        default=DEFAULT_METHOD,
        help="one of %(choices)s (default: %(default)s; dsi is the paper's)",
    )
    command.add_argument("--seed", metavar="N", type=int, default=0, help="default: %(default)s")
    _settings(command, "change a setting of the method, such as epochs=40")


def _settings(command: ArgumentParser, meaning: str) -> None:
    command.add_argument(
        "--set",
        metavar="KEY=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help=f"{meaning}; may be repeated",
    )


def _share(text: str) -> float:
    number, percent, rest = text.replace(",", ".").partition("%")
    with suppress(ValueError):
        if 0 < (share := float(number) / (100 if percent else 1)) < 1 and not rest.strip():
            return share
    raise ArgumentTypeError(f"expected a share such as 0.05 or 5%, not {text!r}")


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()


def _argument(text: str) -> tuple[str, Any]:
    """A value is JSON, one of Python's three constants, or else text."""
    key, value = _assignment(text)
    try:
        return key, json.loads(value)
    except ValueError:
        return key, {"True": True, "False": False, "None": None}.get(value, value)
