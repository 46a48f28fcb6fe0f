"""What a user may choose about an explanation."""

from pydantic import Field

from dsi.detectors.forecast.settings import ForecastSettings
from dsi.settings import Settings


class ExplainOptions(Settings):
    group: str | None = None
    """Episodes that share this column's value stay in one fold."""
    folds: int = Field(default=3, ge=2, le=20)
    seeds: int = Field(default=2, ge=2, le=20)
    """Two at least, since their agreement is one of the checks."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    settings: ForecastSettings = ForecastSettings()
