"""The `datasets` section of the configuration: a user's own recordings."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from dsi.explaining.options import ExplainOptions
from dsi.importing.options import ImportOptions

Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]


class Dataset(ImportOptions, ExplainOptions):
    source: tuple[Path, ...] = Field(min_length=1)
    outcomes: Path | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_many(cls, source: Any) -> Any:
        return [source] if isinstance(source, str) else source

    def files(self) -> list[Path]:
        """The job's inputs. Snakemake takes braces for a wildcard, so `contents` watches those."""
        return [path for path in self._given() if "{" not in str(path)]

    def _given(self) -> list[Path]:
        return [*self.source, *([self.outcomes] if self.outcomes else [])]

    def arguments(self) -> dict[str, Any]:
        """Those of `dsi.explain`."""
        values = self.model_dump(mode="json")
        options = {key: values.pop(key) for key in ImportOptions.model_fields}
        return {**values, "options": options}

    def contents(self) -> str:
        """Changes when a file is edited, added, removed or moved, at any depth of a folder."""
        found = [each for path in self._given() for each in _described(path, set())]
        return f"{len(found)} files, {hashlib.sha256(repr(found).encode()).hexdigest()[:16]}"


def _described(path: Path, seen: set[Path]) -> Iterator[tuple[str, int, int]]:
    """Like the importer, it follows links and passes over hidden files."""
    if path.is_file():
        facts = path.stat()
        yield str(path), facts.st_size, facts.st_mtime_ns
    elif path.is_dir() and path.resolve() not in seen:
        seen.add(path.resolve())
        for child in sorted(path.glob("[!.]*")):
            yield from _described(child, seen)
