"""Labelled pictures, and the batches made from them. Only the pipelines import TensorFlow."""

from typing import TYPE_CHECKING

from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.lazy import lazy_exports

if TYPE_CHECKING:
    from meleye.datasets.pipeline import eye_pipeline as eye_pipeline

_HOMES = {
    "eye_pipeline": "pipeline",
}
__all__ = ["EyeLabel", "LabelledImage"]
__all__ += list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
