"""Paths inside outputs. None is absolute, so a project can move, and a file can be passed on."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

_ROOT = re.compile(r"(?<![\w./\\-])(?:[A-Za-z]:)?[/\\]")
_SEPARATOR = re.compile(r"[/\\]")


def stored_path(target: Path, folder: Path) -> str:
    """The way to `target` from the `folder` of the file that names it."""
    with suppress(ValueError):  # Windows has no way from one drive to another
        way = os.path.relpath(target, folder)
        if opened_path(way, folder).resolve() != target.resolve():  # a link leads elsewhere
            way = os.path.relpath(target.resolve(), folder.resolve())
        return Path(way).as_posix()
    return str(target.absolute())


def opened_path(stored: str, folder: Path) -> Path:
    """The inverse of `stored_path`, as an absolute path."""
    return Path(os.path.normpath(folder.resolve() / stored))


def stored_provenance(provenance: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """As a file in `folder` holds it. Of an import's options, only the encoder may be a path."""
    return _with_encoder(
        provenance, lambda name: Path(name).is_dir() and stored_path(Path(name), folder)
    )


def opened_provenance(provenance: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The inverse of `stored_provenance`."""
    return _with_encoder(
        provenance, lambda name: (path := opened_path(name, folder)).is_dir() and str(path)
    )


def _with_encoder(provenance: Mapping[str, Any], moved: Callable[[str], Any]) -> dict[str, Any]:
    options = provenance.get("import")
    if isinstance(options, Mapping) and (name := options.get("encoder")):
        return {**provenance, "import": {**options, "encoder": moved(name) or name}}
    return dict(provenance)


def without_folders(text: str) -> str:
    """Of an absolute path in `text`, only what lies below the working directory, or its name.

    The disk tells where a path ends, since it may hold spaces, and a ROS topic looks like one.
    """
    for root in reversed(list(_ROOT.finditer(text))):
        prefixes = [
            text[root.start() : each.end()] for each in _SEPARATOR.finditer(text, root.end())
        ]
        if folders := list(takewhile(os.path.isdir, prefixes)):
            here = f"{Path.cwd()}{os.sep}"
            hidden = here if here in folders else folders[-1]
            text = text[: root.start()] + text[root.start() + len(hidden) :]
    return text
