"""The papers' networks, as plain functional Keras models."""

from meleye.models.mel_yolo import build_mel_yolo

__all__ = ["build_mel_yolo"]
