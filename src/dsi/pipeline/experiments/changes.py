"""The variants of a method that any task may have, as changes to its settings."""

from typing import Any

from dsi.pipeline.experiments.base import DEFAULT_VARIANT

ABLATED = {
    DEFAULT_VARIANT: "whole",
    "no-colours": "no colours",
    "no-strips": "no strips",
    "no-pairs": "no pairs of signals",
    "no-drift": "no judge of the course",
    "no-events": "no judge of events",
    "no-memory": "no memory",
    "no-bootstrap": "no bootstrapping",
    "no-sparsity": "no sparsity",
    "no-smoothing": "no smoothing",
    "no-ending": "no discount on the ending",
    "no-precedence": "no precedence",
    "no-lead": "no lead",
}
"""The rows of the default detector's ablation, by variant."""

# From the paper's method to `dsi-causal`, a change at a time.
_PAPERS = {
    "mask_changes": False,
    "random_masks": False,
    "budget": None,
    "compactness_weight": 5e-3,
    "smooth_mask": False,
    "every_step": False,
    "ending": 0.0,
    "lead": 0.0,
}
_UNDONE = {  # by variant: its label, and the keys of `_PAPERS` that it gives up
    "features": ("+ a small causal predictor, masked on its features", ()),
    "changes": ("+ the mask hides changes of features", ("mask_changes",)),
    "random-masks": ("+ the predictor trains under random masks", ("random_masks",)),
    "budget": (
        "+ a sampled, smooth mask with a budget",
        ("budget", "compactness_weight", "smooth_mask"),
    ),
    "every-step": ("+ judged at every step", ("every_step",)),
    "no-lead": ("+ the ending counts less", ("ending",)),
    DEFAULT_VARIANT: ("+ the lead: dsi-causal", ("lead",)),
}
REPAIRED = {variant: label for variant, (label, _) in _UNDONE.items()}


def variants() -> dict[str, dict[str, Any]]:
    """The settings of those that need a model of their own."""
    left, found = dict(_PAPERS), {}
    for variant, (_, keys) in list(_UNDONE.items())[:-2]:
        found[variant] = left = {key: value for key, value in left.items() if key not in keys}
    return found


RESCORED = {f"no-{key}": {key: 0} for key in ("smoothing", "ending", "precedence", "lead")}
"""Variants that apply the default model with other settings."""
_TRAINED_PARTS = [
    "colours",
    "strips",
    "pairs",
    "drift",
    "events",
    "memory",
    "bootstrap",
    "sparsity",
]
REFITTED: dict[str, dict[str, Any]] = {
    **{f"no-{key}": {key: 0} for key in _TRAINED_PARTS},
    "no-orthogonal": {"orthogonal_weight": 0.0},
    **variants(),
}
"""Variants that need a model of their own, on any task."""
