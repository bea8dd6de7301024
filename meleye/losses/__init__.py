"""Registered Keras losses, a metric that logs their terms, and the optimiser."""

from meleye.losses.faces import FaceQualityLoss, FaceYoloLoss
from meleye.losses.finder import FinderLoss
from meleye.losses.mel_yolo import MelYoloLoss
from meleye.losses.optimiser import ScheduledAdam
from meleye.losses.terms import LossTerm

__all__ = ["FaceQualityLoss", "FaceYoloLoss", "FinderLoss", "LossTerm", "MelYoloLoss", "ScheduledAdam"]
