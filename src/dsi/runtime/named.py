"""Objects of the user's own code, which a command or the configuration names as `module:name`."""

import importlib
import sys
from operator import attrgetter
from pathlib import Path
from typing import Any

from dsi.errors import DsiError


def load_named(text: str) -> Any:
    """The object that `module:name` names. This imports the module, and so runs it.

    The module may also lie in the working directory, as it may for `python -m`.
    """
    module, _, name = text.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise DsiError(f"{text!r}: expected module:name, such as my_agents:policy")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        imported = importlib.import_module(module)
    except ImportError as error:
        raise DsiError(f"{text}: cannot import {module} ({error})") from None
    try:
        return attrgetter(name)(imported)
    except AttributeError:
        raise DsiError(f"{text}: the module {module} has no {name!r}") from None
