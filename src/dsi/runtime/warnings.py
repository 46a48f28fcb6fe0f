"""Keeps the warnings that are logged, so that a result can carry them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dsi.runtime.paths import without_folders


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """They are still shown. The list fills as they come, and holds no absolute path."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            messages.append(without_folders(record.getMessage().removeprefix("warning: ")))
        return True

    # A filter, since a handler of our own would silence Python's default one.
    names = [name for name in logging.root.manager.loggerDict if name.startswith("dsi.")]
    ours = list(map(logging.getLogger, names))
    for logger in ours:
        logger.addFilter(keep)
    try:
        yield messages
    finally:
        for logger in ours:
            logger.removeFilter(keep)
