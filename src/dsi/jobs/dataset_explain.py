"""`dsi explain` on a user's dataset."""

from pathlib import Path
from typing import Any

from dsi.explaining.api import explain


def main(arguments: dict[str, Any], report: Path) -> None:
    """The other files go beside `report`."""
    print(explain(**arguments, output=report.parent))
