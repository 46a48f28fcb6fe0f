"""The public command line."""

import argparse
from importlib.metadata import version
from pathlib import Path

from dsi.detectors.registry import DEFAULT_METHOD, method_module, method_names
from dsi.errors import DsiError
from dsi.runtime.command import run_command
from dsi.runtime.files import prepare_output
from dsi.runtime.sources import source_digest


def _fit(options: argparse.Namespace) -> None:
    _check_output(options.output, options.episodes)
    from dsi.detectors.api import fit_to_file  # torch takes seconds to import

    code = source_digest(method_module(options.method))
    settings = dict(options.set)
    fit_to_file(options.episodes, options.output, options.method, options.seed, settings, code)
    print(f"wrote {options.output}")


def _score(options: argparse.Namespace) -> None:
    _check_output(options.output, options.model, options.episodes)
    from dsi.detectors.api import load_model, score_to_file

    score_to_file(load_model(options.model), options.episodes, options.output)
    print(f"wrote {options.output}")


def _check_output(output: Path, *inputs: Path) -> None:
    if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
        raise DsiError(f"{output}: is also an input; choose another output")
    prepare_output(output)


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "dsi", description="Find the few steps that decided the outcome of an agent's episodes."
    )
    parser.add_argument("--version", action="version", version=version("deep-state-identifier"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    fit = commands.add_parser("fit", help="learn a detector from episodes and their outcomes")
    fit.set_defaults(run=_fit)
    fit.add_argument("episodes", metavar="EPISODES", type=Path, help="an episode file (HDF5)")
    fit.add_argument(
        "-o", "--output", metavar="MODEL", type=Path, required=True, help="the model to write"
    )
    fit.add_argument(
        "--method",
        metavar="NAME",
        type=str.lower,
        choices=method_names(),
        default=DEFAULT_METHOD,
        help="one of %(choices)s (default: %(default)s; dsi is the paper's)",
    )
    fit.add_argument("--seed", metavar="N", type=int, default=0, help="default: %(default)s")
    fit.add_argument(
        "--set",
        metavar="KEY=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="change a setting of the method, such as epochs=40; may be repeated",
    )

    score = commands.add_parser("score", help="give every step of some episodes a score")
    score.set_defaults(run=_score)
    score.add_argument("model", metavar="MODEL", type=Path, help="a model from dsi fit")
    score.add_argument("episodes", metavar="EPISODES", type=Path, help="an episode file (HDF5)")
    score.add_argument(
        "-o", "--output", metavar="CSV", type=Path, required=True, help="rows of episode,step,score"
    )
    return parser


def main() -> None:
    options = _parser().parse_args()
    run_command(lambda: options.run(options))
