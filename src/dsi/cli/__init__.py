"""The public command line. Heavy libraries are imported only by the command that needs them."""

from dsi.cli.parser import parser
from dsi.runtime.command import run_command


def main() -> None:
    options = parser().parse_args()
    run_command(lambda: options.run(options))
