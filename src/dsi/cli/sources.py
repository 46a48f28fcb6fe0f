"""The options that say how recordings are read."""

from argparse import ArgumentParser
from pathlib import Path


def add_sources(command: ArgumentParser) -> None:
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
