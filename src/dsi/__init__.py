"""Find the critical states of an agent's episodes from observations and outcomes alone.

The names in `__all__` and in `dsi.extending` are the public API. Every other submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dsi.comparing.api import compare
    from dsi.comparing.result import Comparison
    from dsi.detectors.api import load_model
    from dsi.detectors.base import Detector
    from dsi.episodes.record import Episode
    from dsi.episodes.recorder import RecordEpisodes
    from dsi.episodes.scores import StepScores
    from dsi.episodes.store import EpisodeStore
    from dsi.episodes.writer import write_episodes
    from dsi.errors import DsiError
    from dsi.explaining.api import explain
    from dsi.explaining.explanation import Explanation
    from dsi.explaining.fitting import fit
    from dsi.importing.importer import import_episodes
    from dsi.simulating.rewinding.api import rewind
    from dsi.simulating.rewinding.result import Rewinding
    from dsi.simulating.shaping import ShapeRewards
    from dsi.simulating.verifying.api import verify
    from dsi.simulating.verifying.verification import Verification

__all__ = [
    "Comparison",
    "Detector",
    "DsiError",
    "Episode",
    "EpisodeStore",
    "Explanation",
    "RecordEpisodes",
    "Rewinding",
    "ShapeRewards",
    "StepScores",
    "Verification",
    "compare",
    "explain",
    "fit",
    "import_episodes",
    "load_model",
    "rewind",
    "verify",
    "write_episodes",
]

# Imported on first use, so that `dsi --help` and the workflow start without torch.
_MODULES = {
    "Comparison": "dsi.comparing.result",
    "Detector": "dsi.detectors.base",
    "DsiError": "dsi.errors",
    "Episode": "dsi.episodes.record",
    "EpisodeStore": "dsi.episodes.store",
    "Explanation": "dsi.explaining.explanation",
    "RecordEpisodes": "dsi.episodes.recorder",
    "Rewinding": "dsi.simulating.rewinding.result",
    "ShapeRewards": "dsi.simulating.shaping",
    "StepScores": "dsi.episodes.scores",
    "Verification": "dsi.simulating.verifying.verification",
    "compare": "dsi.comparing.api",
    "explain": "dsi.explaining.api",
    "fit": "dsi.explaining.fitting",
    "import_episodes": "dsi.importing.importer",
    "load_model": "dsi.detectors.api",
    "rewind": "dsi.simulating.rewinding.api",
    "verify": "dsi.simulating.verifying.api",
    "write_episodes": "dsi.episodes.writer",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'dsi' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
