"""Finds methods by name, without importing them."""

import pkgutil

from dsi.detectors import methods
from dsi.errors import DsiError

DEFAULT_METHOD = "forecast"
BLIND_METHODS = (
    *("all-frames", "first-steps", "last-steps", "random"),
    *("frame-difference", "frame-difference-around"),
)
VARIANTS = {
    "edge-stepwise": ("edge", "stepwise"),
    "saliency-integrated": ("saliency", "integrated"),
    "saliency-smoothgrad": ("saliency", "smoothgrad"),
}
"""Names for another method with its setting `variant`."""


def trained_as(method: str) -> str:
    """The kinds of saliency differ only in how they score, so the workflow trains one model."""
    return "saliency" if method.startswith("saliency-") and method in VARIANTS else method


def method_names() -> list[str]:
    """Each module of `dsi.detectors.methods` is one, except that the blind ones share a module."""
    modules = {each.name.replace("_", "-") for each in pkgutil.iter_modules(methods.__path__)}
    return sorted({*modules, *BLIND_METHODS, *VARIANTS} - {"baselines"})


def method_module(name: str) -> str:
    if name == "dsi-stable":
        raise DsiError("dsi-stable is no longer trained; use dsi-causal. Its models still score")
    if name not in method_names():
        raise DsiError(f"unknown method {name!r}; allowed: {', '.join(method_names())}")
    module = "baselines" if name in BLIND_METHODS else VARIANTS.get(name, [name])[0]
    return f"{methods.__name__}.{module.replace('-', '_')}"
