"""Registered Keras losses, and a metric that logs their terms."""

from meleye.losses.mel_yolo import MelYoloLoss
from meleye.losses.terms import LossTerm

__all__ = ["LossTerm", "MelYoloLoss"]
