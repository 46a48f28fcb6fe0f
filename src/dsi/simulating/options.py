"""What a user may choose about a verification."""

from pydantic import Field, NonNegativeInt, PositiveInt

from dsi.settings import Settings


class VerifyOptions(Settings):
    tries: int = Field(8, ge=1, le=10_000)
    width: PositiveInt | None = None
    """The actions that one try changes. By default two more than the stride."""
    moments: PositiveInt = 3
    """Of an episode, at most."""
    limit: PositiveInt | None = None
    """The most successes to replay, and the most failures."""
    success: str | float | None = None
    """The class that is a success, or the lowest return that is."""
    seed: NonNegativeInt = 0
    workers: PositiveInt | None = None
