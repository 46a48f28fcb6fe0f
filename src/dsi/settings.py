"""The base of all typed settings, and their error messages."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from dsi.errors import DsiError


class Settings(BaseModel):
    """Immutable values that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    for_scoring: ClassVar[tuple[str, ...]] = ()
    """The keys that play no part in training."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        # Unlike extra="forbid", this can say which keys are allowed.
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; allowed: {', '.join(cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: str) -> Self:
        """Validate `values`; an error names `source`, the key and what is allowed."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise DsiError(describe_invalid(error, source)) from None


def describe_invalid(error: ValidationError, source: str) -> str:
    lines = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("value_error", "missing"):
            cause += f", not {problem['input']!r}"
        lines.append(": ".join(filter(None, [source, key, cause])))
    return "\n".join(lines)
