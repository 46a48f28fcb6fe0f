"""Finds the class of a task by the name of its kind."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from dsi import tasks
from dsi.errors import DsiError
from dsi.tasks.base import Task


def task_module(kind: str) -> str:
    found = {each.name.replace("_", "-") for each in pkgutil.iter_modules(tasks.__path__)}
    if kind not in (kinds := sorted(found - {"base", "registry"})):
        raise DsiError(f"unknown kind of task {kind!r}; allowed: {', '.join(kinds)}")
    return f"{tasks.__name__}.{kind.replace('-', '_')}"


def task_class(kind: str) -> type[Task]:
    found: type[Task] = importlib.import_module(task_module(kind)).TASK
    return found


def _as_task(values: Any) -> Any:
    return task_class(values["kind"])(**values) if isinstance(values, Mapping) else values


AnyTask = Annotated[Task, BeforeValidator(_as_task)]
"""For a job's argument, which arrives as JSON."""
