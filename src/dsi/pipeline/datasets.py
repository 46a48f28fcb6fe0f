"""The `datasets` section of the configuration: a user's own recordings."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from dsi.explaining.options import ExplainOptions
from dsi.importing.options import ImportOptions

DatasetName = Annotated[str, Field(pattern=r"^\w[\w-]*$")]


class Dataset(ImportOptions, ExplainOptions):
    source: tuple[Path, ...] = Field(min_length=1)
    outcomes: Path | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_many(cls, source: Any) -> Any:
        return [source] if isinstance(source, str) else source

    def files(self) -> list[Path]:
        return [*self.source, *([self.outcomes] if self.outcomes else [])]

    def arguments(self) -> str:
        """Of `dsi.explain`, as JSON."""
        values = self.model_dump(mode="json")
        options = {key: values.pop(key) for key in ImportOptions.model_fields}
        return json.dumps({**values, "options": options})

    def contents(self) -> str:
        """Changes with any file in a source folder, which the folder's own date does not."""
        found = [each.stat() for path in self.source for each in path.rglob("*") if each.is_file()]
        return f"{len(found)} files, newest {max((each.st_mtime_ns for each in found), default=0)}"
