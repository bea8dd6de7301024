"""The attributes of eyes and pictures, and an eye's keypoints, as label files hold them."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats.common import splits
from meleye.datasets.formats.common.classes import meaning
from meleye.datasets.formats.common.text import quoted

DECIMALS = 4
_UNKNOWN = ("", "unknown", "none", "null", "__undefined__")
_TOOLS_OWN = ("occluded", "rotation", "track_id", "keyframe")  # CVAT adds these to any shape
_ANSWERS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


class PictureAttributes(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a `LabelledImage` says of the picture as a whole."""

    subject: str | int | None = None
    framing: str | None = None
    side: str | None = None
    model_labelled: bool = False
    split: str | None = None

    def fields(self) -> dict[str, Any]:
        """Arguments for `LabelledImage`."""
        return {
            "subject": None if self.subject is None else str(self.subject),
            "framing": self.framing,
            "side": self.side if self.side in ("left", "right") else None,
            "model_labelled": self.model_labelled,
            "split": splits.named(self.split or ""),
        }


def picture_attributes(image: LabelledImage) -> dict[str, Any]:
    """Those that are known."""
    return {name: value for name in PictureAttributes.__struct_fields__ if (value := getattr(image, name))}


def read_attributes(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `EyeLabel` among a shape's attributes, which may be text. Others are its `attributes`."""
    attributes: dict[str, Any] = {}
    for name, value in stored.items():
        key, answer = name.strip().lower(), str(value).strip().lower()
        if answer in _UNKNOWN or key in _TOOLS_OWN:
            continue
        if key not in ("side", "glasses", "open", "rough_box"):
            attributes.setdefault("attributes", {})[name] = answer if isinstance(value, bool) else str(value).strip()
            continue
        attributes[key] = (
            _ANSWERS[answer] if key != "side" and answer in _ANSWERS else meaning(answer).attributes.get(key)
        )
        if attributes[key] is None:
            raise ValueError(f"{key} is {quoted(value)}. Give {'left or right' if key == 'side' else 'true or false'}.")
    return attributes


def eye_attributes(eye: EyeLabel) -> dict[str, Any]:
    """Those of side, glasses, open and rough_box that are known."""
    attributes = {"side": eye.side, "glasses": eye.glasses, "open": eye.open, "rough_box": eye.rough_box or None}
    return {name: value if name == "side" else bool(value) for name, value in attributes.items() if value is not None}


def keypoints_of(eye: EyeLabel) -> np.ndarray:
    """(29, 3) x, y and visibility: 0 unlabelled, 1 behind a lid, 2 visible."""
    rows = np.column_stack([eye.landmarks.astype(float), 2 - eye.hidden])
    return np.where(np.isnan(eye.landmarks).any(1, keepdims=True), 0, rows)
