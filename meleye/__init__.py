"""Finds eyes in any picture: box, side, glasses and 29 landmarks."""

from typing import TYPE_CHECKING

from meleye.core.lazy import lazy_exports

if TYPE_CHECKING:
    from meleye.core.errors import InputError as InputError
    from meleye.core.results import Eye as Eye
    from meleye.core.results import Eyes as Eyes
    from meleye.core.results import Faces as Faces
    from meleye.inference.eye_detector import EyeDetector as EyeDetector
    from meleye.inference.face_detector import FaceDetector as FaceDetector
    from meleye.iris.enrolment import IrisEnroller as IrisEnroller
    from meleye.models import build_face_yolo as build_face_yolo
    from meleye.models import build_mel_yolo as build_mel_yolo
    from meleye.models import load_model as load_model
    from meleye.tracking.tracker import EyeTracker as EyeTracker

__version__ = "0.1.0"

_HOMES = {
    "Eye": "core.results",
    "Eyes": "core.results",
    "EyeDetector": "inference.eye_detector",
    "EyeTracker": "tracking.tracker",
    "FaceDetector": "inference.face_detector",
    "FaceSettings": "inference.face_detector",
    "IrisSettings": "iris.quality",
    "Faces": "core.results",
    "InputError": "core.errors",
    "IrisEnroller": "iris.enrolment",
    "build_face_yolo": "models",
    "build_mel_yolo": "models",
    "load_model": "models",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
