"""The CPU seconds of `dsi explain` over those of another checkout's, such as an earlier commit."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import Line, usage_of
from dsi.pipeline.tasks.mistakes import Mistakes


def compared(world: str, count: int, at_most: float, checkout: Path, folder: Path) -> Line:
    episodes = [each for [each] in Mistakes(world=world).play(range(count))]
    # As plain arrays, which every version reads.
    np.savez(
        file := folder / f"{world}.npz",
        observations=np.concatenate([each.observations for each in episodes]),
        episode_lengths=list(map(len, episodes)),
        outcome=[each.outcome for each in episodes],
    )
    seconds = []
    for number, source in enumerate([Path(__file__).parents[1], checkout]):
        os.environ["PYTHONPATH"] = str(source.resolve() / "src")
        output = folder / f"{world}-{number}"
        seconds.append(usage_of("dsi", "explain", file, "-o", output).cpu_seconds)
    measured = f"{seconds[0]:.1f} CPU seconds against {seconds[1]:.1f}"
    work = f"`dsi explain` on {count} episodes of `{world}`"
    return Line(work, measured, seconds[0] / seconds[1], at_most=at_most)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.against", description=__doc__)
    parser.add_argument("checkout", type=Path)
    other = parser.parse_args().checkout
    with tempfile.TemporaryDirectory() as scratch:
        print(compared("stack", 100, 0.5, other, Path(scratch)), flush=True)
        print(compared("sokoban", 200, 0.33, other, Path(scratch)))
