"""The papers' networks, as plain functional Keras models."""

from meleye.models.mel_yolo import build_mel_yolo
from meleye.models.zoo import build, entry, list_models

__all__ = ["build", "build_mel_yolo", "entry", "list_models"]
