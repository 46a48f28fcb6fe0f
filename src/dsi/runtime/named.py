"""Objects of the user's own code, which a command or the configuration names as `module:name`."""

import importlib
import sys
from contextlib import suppress
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

from dsi.errors import DsiError


def is_named(text: str) -> bool:
    module, _, name = text.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), *name.split(".")))


def load_named(text: str) -> Any:
    """The object that `module:name` names. This imports the module, and so runs it.

    The module may also lie in the working directory, as it may for `python -m`.
    """
    module, name = _split(text)
    try:
        imported = importlib.import_module(module)
    except ImportError as error:
        raise DsiError(f"{text}: cannot import {module} ({error})") from None
    try:
        return attrgetter(name)(imported)
    except AttributeError:
        raise DsiError(f"{text}: the module {module} has no {name!r}") from None


def source_of(text: str) -> Path | None:
    """The Python file of the module in `module:name`, if it has one. The module is not run."""
    module, spec = _split(text)[0], None
    with suppress(ImportError):
        spec = find_spec(module)
    if spec is None:
        raise DsiError(f"{text}: there is no module {module}, installed or in {Path.cwd()}")
    return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None


def _split(text: str) -> list[str]:
    if not is_named(text):
        raise DsiError(f"{text!r}: expected module:name, such as my_agents:policy")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    return text.split(":")
