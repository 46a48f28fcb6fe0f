"""A digest of the code behind a job, so that editing a module reruns what imports it."""

import ast
import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


@cache
def source_digest(*modules: str) -> str:
    """Covers `modules` and every `dsi` module that they import. Comments do not count."""
    seen: set[str] = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in seen:
            seen.add(module)
            pending += _read(module)[1]
    code = "\n".join(_read(module)[0] for module in sorted(seen))
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def resource_digest(name: str) -> str:
    """Covers a file of the package that is not code, such as a template."""
    return hashlib.sha256((_PACKAGE / name).read_bytes()).hexdigest()[:16]


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's code, and the modules of this package that it imports."""
    tree = ast.parse(_file(module).read_bytes())
    imported: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    ours = [name for name in imported if name.startswith("dsi.") and _file(name).is_file()]
    return ast.unparse(tree), ours


def _file(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
