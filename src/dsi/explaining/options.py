"""What a user may choose about an explanation."""

from typing import Any, Self

from pydantic import Field, model_validator

from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.registry import DEFAULT_METHOD
from dsi.errors import DsiError
from dsi.settings import Settings


class ExplainOptions(Settings):
    method: str = DEFAULT_METHOD
    group: str | None = None
    """Episodes that share this column's value stay in one fold."""
    folds: int | None = Field(default=None, ge=2, le=20)
    """By default 5."""
    seeds: int = Field(default=2, ge=2, le=20)
    """Two at least, since their agreement is one of the checks."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    false_alarms: float = Field(default=0.05, gt=0, lt=1)
    """The share of successes in which the live alarm may sound."""
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        """Those of another method are checked once it is imported, which takes seconds."""
        if self.method == DEFAULT_METHOD:
            try:
                ForecastSettings.parse(self.settings, "settings")
            except DsiError as error:
                raise ValueError(str(error)) from None
            if self.settings.get("discount") is not None:
                raise ValueError("a discount gives a model for shaping; fit that with `dsi fit`")
        return self
