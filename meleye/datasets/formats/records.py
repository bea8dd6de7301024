"""Labels as the plain values that the writers share."""

from typing import Any

import msgspec
import numpy as np

from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats import splits

DECIMALS = 4


class PictureFacts(msgspec.Struct, kw_only=True, omit_defaults=True):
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


def picture_facts(image: LabelledImage) -> dict[str, Any]:
    """Those that are known."""
    return {name: value for name in PictureFacts.__struct_fields__ if (value := getattr(image, name))}


def eye_facts(eye: EyeLabel) -> dict[str, Any]:
    """Those of side, glasses, open and rough_box that are known."""
    facts = {"side": eye.side, "glasses": eye.glasses, "open": eye.open, "rough_box": eye.rough_box or None}
    return {name: value if name == "side" else bool(value) for name, value in facts.items() if value is not None}


def keypoints(eye: EyeLabel) -> np.ndarray:
    """(29, 3) x, y and visibility: 0 unlabelled, 1 behind a lid, 2 visible."""
    rows = np.column_stack([eye.landmarks.astype(float), 2 - eye.hidden])
    return np.where(np.isnan(eye.landmarks).any(1, keepdims=True), 0, rows)
