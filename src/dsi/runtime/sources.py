"""Digests of the code behind a result, which change only where the result could.

A digest follows each name that the code uses to its definition, through the modules of this
package. Comments, docstrings, messages and the code that only stores or guards do not count.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from dsi.runtime.named import source_of

Name = tuple[Path, str | None]
"""A file, and a name at its top level. None stands for all that the file defines."""

_PACKAGE = Path(__file__).parents[1]
_PLUMBING = (
    *("dsi.errors", "dsi.settings", "dsi.runtime", "dsi.episodes"),
    *("dsi.detectors.live", "dsi.detectors.released", "dsi.pipeline.stages.job"),
)
_MESSAGES = {"print", "warnings.warn"} | {
    f"{logger}.{level}"
    for logger in ("log", "logger", "logging")
    for level in ("debug", "info", "warning", "error", "exception")
}


@cache
def source_digest(module: str) -> str:
    """Covers a module of this package, and what it uses."""
    return code_digest(_file(module))


@cache
def named_digest(text: str) -> str:
    """Covers the module of `module:name`, and what it uses of this package and the user's own."""
    files = [file] if (file := source_of(text)) else []
    for each in files:
        files += sorted({*_own_imports(each)} - {*files})
    return " ".join(map(code_digest, files))


def _own_imports(file: Path) -> Iterator[Path]:
    """The modules that it imports from the working directory, or from its own package."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            root = file.parents[level - 1] if level else Path.cwd()
            for name in (module, *(f"{module}.{alias.name}" for alias in node.names)):
                path = root.joinpath(*name.split("."))
                yield from filter(Path.is_file, (Path(f"{path}.py"), path / "__init__.py"))


@cache
def code_digest(file: Path) -> str:
    """Covers any Python file, and what it uses of this package."""
    seen, code, pending = set[Name](), set[str](), list[Name]([(file, None)])
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            definition, uses = _definition(*name)
            code.add(definition)
            pending += uses
    return _digest("\n".join(sorted(code - {""})).encode())


def package_digest() -> str:
    """Covers every byte of the package's code. It is coarser than `source_digest`, and quicker."""
    return _digest(b"".join(each.read_bytes() for each in sorted(_PACKAGE.rglob("*.py"))))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _definition(file: Path, name: str | None) -> tuple[str, list[Name]]:
    """The code that defines a name, and the names that this code uses."""
    statements = _statements(file)
    if name is None:
        defined = (key for key, each in statements.items() if not all(map(_is_import, each)))
        return "", [(file, key) for key in defined]
    code = [_WithoutMessages().visit(each) for each in statements.get(name, ())]
    nodes = [node for each in filter(None, code) for node in ast.walk(each)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)} | {""}
    uses = [(file, each) for each in used & statements.keys()] + list(_imported(nodes))
    # Where in this package a name comes from is no part of what it does.
    kept = (each for each in filter(None, code) if not _package_module(each))
    return "".join(map(ast.dump, kept)), uses


@cache
def _statements(file: Path) -> dict[str, list[ast.stmt]]:
    """By the name that they define. Those that may do anything else stand under the empty name."""
    found = defaultdict[str, list[ast.stmt]](list)
    for each in ast.parse(file.read_bytes()).body:
        match each:
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    alone = type(each)(**{**vars(each), "names": [alias]})
                    found[alias.asname or alias.name.partition(".")[0]].append(alone)
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                found[name].append(each)
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                pass
            case _:
                found[""].append(each)
    return dict(found)


def _imported(nodes: Iterable[ast.AST]) -> Iterator[Name]:
    """What these nodes import of this package, but for its plumbing."""
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and (module := _package_module(node)):
            for alias in node.names:
                full = module if isinstance(node, ast.Import) else f"{module}.{alias.name}"
                if not _lies_in(full, _PLUMBING):
                    is_module = _file(full).is_file()
                    yield (_file(full), None) if is_module else (_file(module), alias.name)


def _is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _package_module(node: ast.AST) -> str | None:
    """The module of this package that a statement imports, or imports from."""
    match node:
        case ast.ImportFrom(module=str(module)) | ast.Import(names=[ast.alias(name=module)]):
            return module if _lies_in(module, ["dsi"]) and _file(module).is_file() else None
    return None


def _lies_in(name: str, modules: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{each}.") for each in modules)


def _file(module: str) -> Path:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


class _WithoutMessages(ast.NodeTransformer):
    """Drops docstrings, log calls, and the wording of exceptions."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_message = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in _MESSAGES
        return None if is_message or isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.Raise:
        return ast.Raise(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, None)

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        return ast.Assert(node.test, None)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        """Also drops the texts in its variables, where only a message read them."""
        self.generic_visit(node)
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        read = {each.id for each in names if isinstance(each.ctx, ast.Load)}
        for each in ast.walk(node):
            if isinstance(each, ast.Assign) and _is_unread_text(each, read):
                each.value = ast.Constant("")
        return node


def _is_unread_text(statement: ast.Assign, read: set[str]) -> bool:
    match statement:
        case ast.Assign([ast.Name(id=name)], ast.JoinedStr() | ast.Constant(value=str())):
            return name not in read
    return False
