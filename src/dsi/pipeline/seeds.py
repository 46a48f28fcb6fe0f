"""Episode seeds that no two splits share."""

from typing import Literal, get_args

Split = Literal["train", "validation", "test"]

MAX_EPISODES_PER_SPLIT = 10_000_000


def episode_seed(run_seed: int, split: Split, index: int) -> int:
    splits = get_args(Split)
    return (run_seed * len(splits) + splits.index(split)) * MAX_EPISODES_PER_SPLIT + index
