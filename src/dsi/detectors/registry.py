"""Finds methods by name, without importing them."""

import pkgutil

from dsi.detectors import methods
from dsi.errors import DsiError

DEFAULT_METHOD = "forecast"


def trained_as(method: str) -> str:
    """The kinds of saliency differ only in how they score, so the workflow trains one model."""
    return "saliency" if method in ("saliency-smoothgrad", "saliency-integrated") else method


def method_names() -> list[str]:
    return sorted(each.name.replace("_", "-") for each in pkgutil.iter_modules(methods.__path__))


def method_module(name: str) -> str:
    if name not in method_names():
        raise DsiError(f"unknown method {name!r}; allowed: {', '.join(method_names())}")
    return f"{methods.__name__}.{name.replace('-', '_')}"
