"""The papers' networks, as plain functional Keras models."""

from meleye.models.eyes import build_mel_yolo
from meleye.models.faces import build_face_sandglass, build_face_yolo
from meleye.models.graph import task_of
from meleye.models.loading import load_model
from meleye.models.zoo import build, count_flops, count_parameters, entry, list_models

__all__ = [
    "build",
    "build_face_sandglass",
    "build_face_yolo",
    "build_mel_yolo",
    "count_flops",
    "count_parameters",
    "entry",
    "list_models",
    "load_model",
    "task_of",
]
