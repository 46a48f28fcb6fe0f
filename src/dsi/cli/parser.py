"""The commands' options."""

from argparse import ArgumentParser, ArgumentTypeError
from importlib.metadata import version
from pathlib import Path

from dsi.cli import commands
from dsi.detectors.registry import DEFAULT_METHOD, method_names


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "dsi", description="Find the few steps that decided the outcome of an agent's episodes."
    )
    top.add_argument("--version", action="version", version=version("deep-state-identifier"))
    choices = top.add_subparsers(required=True, metavar="COMMAND")
    for name, run, add_options, summary in (
        ("explain", commands.explain, _explain, "from recordings to scores, a verdict and a page"),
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
    _output(command, "DIR", "for report.html, scores.csv, checks.json and model.safetensors")
    _sources(command)
    add = command.add_argument
    add("--group", metavar="COLUMN", help="keep episodes that share its value in one fold")
    add("--folds", metavar="N", type=int, default=3, help="default: %(default)s")
    add("--seeds", metavar="N", type=int, default=2, help="models a fold; default: %(default)s")
    _training(command)


def _import(command: ArgumentParser) -> None:
    _output(command, "EPISODES", "the episode file to write")
    _sources(command)


def _info(command: ArgumentParser) -> None:
    _episodes(command)
    command.add_argument("--json", action="store_true", help="for programs")


def _fit(command: ArgumentParser) -> None:
    _episodes(command)
    _output(command, "MODEL", "the model to write")
    command.add_argument(
        "--method",
        metavar="NAME",
        type=str.lower,
        choices=method_names(),
        default=DEFAULT_METHOD,
        help="one of %(choices)s (default: %(default)s; dsi is the paper's)",
    )
    _training(command)


def _score(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", type=Path, help="from dsi fit or dsi explain")
    _episodes(command)
    _output(command, "CSV", "rows of episode,step,score")


def _episodes(command: ArgumentParser) -> None:
    command.add_argument("episodes", metavar="EPISODES", type=Path, help="an episode file (HDF5)")


def _output(command: ArgumentParser, name: str, meaning: str) -> None:
    command.add_argument("-o", "--output", metavar=name, type=Path, required=True, help=meaning)


def _sources(command: ArgumentParser) -> None:
    command.add_argument(
        "sources",
        metavar="SOURCE",
        type=Path,
        nargs="+",
        help="videos, .npy or .npz files, or a folder of them; a Minari or LeRobot dataset;"
        " robomimic or Isaac Lab HDF5; an episode file",
    )
    add = command.add_argument_group("outcomes").add_argument
    add("--outcomes", metavar="FILE", type=Path, help="a CSV of episode,outcome, or a monitor.csv")
    add("--name-column", metavar="COLUMN", help="in place of `episode`")
    add("--outcome-column", metavar="COLUMN", help="of that file or of the dataset, or `folder`")
    add("--decimal", metavar="MARK", choices=[".", ","], help="for numbers such as 1.234")
    add = command.add_argument_group("observations").add_argument
    add("--keys", "--camera", metavar="KEY[,KEY]", help="default: one camera, or else all vectors")
    add("--size", metavar="N|HxW", help="frames shrink to the area of N x N; default: 64")
    add("--stride", metavar="N", type=int, help="keep every Nth step; default: 1, up to 1199 steps")
    add(
        "--blank",
        metavar="LEFT,TOP,WIDTH,HEIGHT",
        action="append",
        help="black out a region, in the source's pixels, such as a scoreboard; may be repeated",
    )
    add(
        "--encoder",
        metavar="MODEL",
        help="learn from a frozen DINOv2's features: facebook/dinov2-small, or a folder",
    )
    add("--skip-broken", action="store_true", help="list unusable episodes and leave them out")


def _training(command: ArgumentParser) -> None:
    command.add_argument("--seed", metavar="N", type=int, default=0, help="default: %(default)s")
    command.add_argument(
        "--set",
        metavar="KEY=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="change a setting of the method, such as epochs=40; may be repeated",
    )


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()
