"""The options that say how recordings are read."""

from argparse import ArgumentParser
from pathlib import Path


def add_sources(command: ArgumentParser, with_outcomes: bool = True) -> None:
    command.add_argument(
        "sources",
        metavar="SOURCE",
        type=Path,
        nargs="+",
        help="videos, folders of frames, tables, .npy or .npz files, or a folder of them; a Minari,"
        " LeRobot or diffusion policy dataset; HDF5 of robomimic, Isaac Lab, ManiSkill, ALOHA or"
        " D4RL; ROS bags; an episode file",
    )
    if with_outcomes:
        add_outcomes(command)
    add_reading(command)


def add_reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("observations").add_argument
    add(
        "--keys",
        "--camera",
        metavar="KEY[,KEY]",
        help="the streams to learn from: keys, columns, topics, folders or words in files' names;"
        " default: one camera, or else all vectors",
    )
    add("--show", metavar="KEY[,KEY]", help="streams for the page only")
    add("--size", metavar="N|HxW", help="frames shrink to the area of N x N; default: 64")
    add("--stride", metavar="N", type=int, help="keep every Nth step; default: 1, up to 1199 steps")
    add(
        "--thinning",
        choices=["extremes", "samples"],
        help="what a step keeps of the signals since the step before; default: extremes",
    )
    add("--rate", metavar="HZ|any", help="steps a second; default: the first episode's or model's")
    add(
        "--blank",
        metavar="LEFT,TOP,WIDTH,HEIGHT",
        action="append",
        help="black out a region, in the source's pixels, such as a scoreboard; may be repeated",
    )
    add(
        "--range",
        dest="ranges",
        metavar="[KEY=]LOW,HIGH",
        action="append",
        help="black and white in frames of floats or 16 bits, such as depth; may be repeated",
    )
    add(
        "--encoder",
        metavar="MODEL",
        help="learn from a frozen DINOv2's features: facebook/dinov2-small, or a folder",
    )
    add("--decimal", metavar="MARK", choices=[".", ","], help="for numbers such as 1.234")
    add("--time-column", metavar="COLUMN", help="of a table; default: one called time or the like")
    add(
        "--time-unit",
        choices=["ns", "us", "ms", "s", "min", "h", "days"],
        help="of that column, where neither its heading nor its values tell",
    )
    add = command.add_argument_group("episodes").add_argument
    add("--rows", choices=["episodes", "steps"], help="what an array's first axis counts")
    add("--ends", metavar="KEY[,KEY]", help="the arrays that mark where episodes end")
    add("--skip-broken", action="store_true", help="list unusable episodes and leave them out")


def add_outcomes(command: ArgumentParser, of_two: bool = False) -> None:
    add = command.add_argument_group("outcomes").add_argument
    add(
        "--outcomes",
        metavar="FILE",
        type=Path,
        nargs="+" if of_two else None,
        action="extend" if of_two else "store",
        help="a CSV of episode,outcome, a monitor.csv or an eval_info.json" + ", for each" * of_two,
    )
    add("--name-column", metavar="COLUMN", help="in place of `episode`")
    add("--outcome-column", metavar="COLUMN", help="of that file or of the dataset, or `folder`")
    meaning = "the outcome or flag that is the success, such as no"
    add("--success", metavar="OUTCOME", help=meaning + "; or the lowest return that is" * of_two)
