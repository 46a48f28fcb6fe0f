"""A digest of the code behind a job, so that editing a module reruns what imports it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from dsi.runtime.named import source_of

_PACKAGE = Path(__file__).parents[1]


@cache
def source_digest(*names: str) -> str:
    """Covers each `module` or `module:function`, and every `dsi` module that they import.

    Comments and docstrings do not count, nor does what a function leaves unused in its module.
    """
    seen: set[str] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in seen:
            seen.add(name)
            pending += _read(name)[1]
    code = "\n".join(_read(name)[0] for name in sorted(seen))
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def package_digest() -> str:
    """Covers every byte of the package's code. It is coarser than `source_digest`, and quicker."""
    code = b"".join(each.read_bytes() for each in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(code).hexdigest()[:16]


def resource_digest(name: str) -> str:
    """Covers a file of the package that is not code, such as a template."""
    return hashlib.sha256((_PACKAGE / name).read_bytes()).hexdigest()[:16]


@cache
def named_digest(text: str) -> str:
    """Covers the module of `module:name`. Of another package's modules, it follows no imports."""
    if text.startswith("dsi."):
        return source_digest(text.partition(":")[0])
    code = ast.dump(_code_in(file)) if (file := source_of(text)) else ""
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def _code_in(file: Path) -> ast.Module:
    """Without docstrings, including those that follow an attribute."""
    module = ast.parse(file.read_bytes())
    for block in _blocks(module):
        block[:] = [each for each in block if not _is_docstring(each)]
    return module


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _blocks(node: ast.AST) -> Iterator[list[ast.AST]]:
    """Every list of statements. Unlike `ast.walk`, it skips expressions, which are most nodes."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        if block := getattr(node, field, None):
            yield block
            for each in block:
                yield from _blocks(each)


@cache
def _read(name: str) -> tuple[str, list[str]]:
    """Its code, and the modules of this package that it imports."""
    module, _, function = name.partition(":")
    tree = _code_in(_file(module))
    if function:
        tree.body = _used_by(function, tree)
    imported: list[str] = []
    for node in chain.from_iterable(_blocks(tree)):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    ours = [each for each in imported if each.startswith("dsi.") and _file(each).is_file()]
    return ast.dump(tree), ours


def _used_by(function: str, module: ast.Module) -> list[ast.stmt]:
    """The statements that define `function`, and those that define a name in one of them."""
    used: list[ast.stmt] = []
    names = {function}
    while fresh := [each for each in module.body if each not in used and _defined(each) & names]:
        used += fresh
        names |= {n.id for each in fresh for n in ast.walk(each) if isinstance(n, ast.Name)}
    return used


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    imported = {n.asname or n.name.partition(".")[0] for n in nodes if isinstance(n, ast.alias)}
    return imported | {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}


def _file(module: str) -> Path:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
