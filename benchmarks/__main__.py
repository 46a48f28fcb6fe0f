"""Prints the table of docs/results.md, with the bound that each row should keep.

It needs an otherwise idle machine.
"""

import argparse

from benchmarks.measuring import apart, print_lines

GROUPS = {
    "step": "training:step",
    "gpu-memory": "gpu_memory:steps",
    "pong": "simulators:pong_collection",
    "attack": "simulators:attack",
    "gridworld": "simulators:gridworld_collection",
    "dqn": "simulators:adaptive_dqn",
    "scaling": "scaling:more_and_longer",
    "startup": "startup:commands",
    "import": "importing:videos",
    "import-table": "importing:tables",
    "explain": "explaining:duration",
    "explain-memory": "explaining:memory",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)}; by default all")
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)!r}")
    print("| Work | Measured | Result | Target | Met |\n|---|---|--:|--:|---|", flush=True)
    for name in chosen:
        # Apart, because a process's peak memory starts from that of its parent.
        apart(print_lines, f"benchmarks.{GROUPS[name]}")


if __name__ == "__main__":
    main()
