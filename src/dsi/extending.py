"""What a method or a task of your own builds on. docs/extending.md shows how."""

from dsi.detectors.batches import Batch
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.losses import outcome_loss
from dsi.detectors.peers import Reader, stretched
from dsi.detectors.settings import PeerSettings, TrainingSettings
from dsi.pipeline.tasks.base import Task

__all__ = [
    "Batch",
    "LearnedDetector",
    "PeerSettings",
    "Reader",
    "Task",
    "TrainingSettings",
    "outcome_loss",
    "stretched",
]
