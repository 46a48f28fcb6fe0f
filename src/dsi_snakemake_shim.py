"""Lets `snakemake --cores 4 --resources gpu=4 all` work as it reads.

Snakemake takes every word after `--resources` as one more resource, and crashes on `all`.
`dsi_snakemake_shim.pth` imports this module, and only in a program named `snakemake`.
"""

import sys


def with_targets_first(arguments: list[str]) -> list[str]:
    """Move each word without `=` that trails `--resources` to the front, where targets go."""
    targets: list[str] = []
    others: list[str] = []
    in_resources = False
    for word in arguments:
        if word.startswith("-"):
            in_resources = word in ("--resources", "--res")
        elif in_resources and "=" not in word:
            targets.append(word)
            continue
        others.append(word)
    return targets + others


def install() -> None:
    sys.argv[1:] = with_targets_first(sys.argv[1:])
