"""How many cores a process may use."""

import os


def usable_cores() -> int:
    """Only Linux tells which of the machine's cores are allowed, as under SLURM."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
