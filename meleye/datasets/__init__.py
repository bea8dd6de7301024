"""Labelled pictures, and the batches made from them. Only the pipelines import TensorFlow."""

from typing import TYPE_CHECKING

from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.lazy import lazy_exports

if TYPE_CHECKING:
    from meleye.datasets.batches import eye_pipeline as eye_pipeline
    from meleye.datasets.batches import face_pipeline as face_pipeline
    from meleye.datasets.loading import load as load
    from meleye.datasets.saving import save as save
    from meleye.datasets.synthetic import EyeScene as EyeScene
    from meleye.datasets.synthetic import render_eye as render_eye
    from meleye.datasets.synthetic import synthetic_eyes as synthetic_eyes

_HOMES = {
    "face_pipeline": "batches",
    "load": "loading",
    "save": "saving",
    "EyeScene": "synthetic",
    "render_eye": "synthetic",
    "synthetic_eyes": "synthetic",
    "eye_pipeline": "batches",
}
__all__ = ["EyeLabel", "LabelledImage"]
__all__ += list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
