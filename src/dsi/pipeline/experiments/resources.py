"""What a job asks of the scheduler."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import Field, PositiveInt

from dsi.settings import Settings


class JobSize(Settings):
    """The request of a first attempt."""

    threads: PositiveInt = 1
    mem_mb: PositiveInt
    runtime: PositiveInt
    """Minutes."""


class SlurmConfig(Settings):
    """A key that is not set is left to the cluster's default."""

    account: str | None = Field(None, coerce_numbers_to_str=True)
    partition: str | None = None
    gpu_partition: str | None = None
    """For jobs that ask for a GPU. By default, `partition`."""
    gpu_type: str | None = Field(None, coerce_numbers_to_str=True)
    max_runtime: PositiveInt | None = None
    """Minutes. A job that needs longer goes on from its checkpoint in its next attempt."""
    max_mem_mb: PositiveInt | None = None

    def without_gpus(self) -> Self:
        return self.model_copy(update={"gpu_partition": None, "gpu_type": None})


def request(size: JobSize, slurm: SlurmConfig, *, gpu: bool) -> dict[str, Any]:
    """A rule's `resources`, under the names that Snakemake's SLURM plugin reads."""
    site = {
        "slurm_account": slurm.account,
        "slurm_partition": (gpu and slurm.gpu_partition) or slurm.partition,
        "gpu_model": gpu and slurm.gpu_type,
    }
    return {
        "gpu": int(gpu),
        "mem_mb": _growing(size.mem_mb, slurm.max_mem_mb),
        "runtime": _growing(size.runtime, slurm.max_runtime),
        **{name: value for name, value in site.items() if value},
    }


def _growing(first: int, most: int | None) -> Callable[[object, int], int]:
    return lambda wildcards, attempt: min(first * attempt, most or first * attempt)
