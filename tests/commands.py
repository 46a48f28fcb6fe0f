"""Runs a command of `dsi` in this process, which saves importing torch again."""

from dsi.cli.parser import parser


def command(*words):
    options = parser().parse_args(list(map(str, words)))
    options.run(options)
