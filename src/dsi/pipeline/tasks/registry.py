"""Finds the class of a task by the name of its kind."""

import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from dsi.errors import DsiError
from dsi.pipeline import tasks
from dsi.pipeline.tasks.base import Task
from dsi.runtime.named import load_named


def task_class(kind: str) -> type[Task]:
    """`kind` is a module of this folder, or a class of another package as `module:name`."""
    modules = {each.name.replace("_", "-") for each in pkgutil.iter_modules(tasks.__path__)}
    if ":" not in kind and kind not in (kinds := sorted(modules - {"base", "registry"})):
        raise DsiError(f"unknown kind {kind!r}; allowed: {', '.join(kinds)}, or module:name")
    found = load_named(kind if ":" in kind else f"dsi.pipeline.tasks.{kind.replace('-', '_')}:TASK")
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise DsiError(f"{kind}: is no subclass of dsi.pipeline.tasks.base.Task")
    return found


def _as_task(values: Any) -> Any:
    return task_class(values["kind"])(**values) if isinstance(values, Mapping) else values


AnyTask = Annotated[Task, BeforeValidator(_as_task)]
"""For a job's argument, which arrives as JSON."""
