"""Iris sets whose only labels are their names: CASIA-IrisV4, MMU and IITD. Those give the subject and the side."""

import re
from pathlib import Path

import numpy as np

from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common.pictures import is_picture
from meleye.io.images import image_size

# Each matches the end of a path without its suffix.
_PATTERNS = {
    # Twins' (3) and Thousand's (5) names seem to give the viewer's side, so it is not taken.
    "casia": r"/s(?P<subject>[1-6]\d{3})((?<=[1246]\d{3})(?P<side>[lr])|[lrd])\d\d",
    "mmu": r"/(?P<subject>\d+)/(?P<side>left|right)/[^/]+",
    "iitd": r"/(?P<subject>\d+)/\d\d_(?P<side>[lr])",
    "inp": r"/(?P<subject>\d+)_(left|right)_\d+",  # nor is this one, for the same reason
}


def recognises(path: Path) -> bool:
    return is_picture(path) and subject_and_side(path)[0] is not None


def read(*files: Path) -> list[LabelledImage]:
    """Nothing says where the eye is, so each picture is one region to ignore."""
    images = []
    for path in files:
        subject, side = subject_and_side(path)
        whole = np.array([[0, 0, *image_size(path)]], float)
        images.append(LabelledImage(path, ignore=whole, subject=subject, side=side))
    return images


def subject_and_side(picture: Path) -> tuple[str | None, str | None]:
    """What a picture's path says, if it is named as in one of these sets. CASIA's `D` shows both eyes."""
    path = picture.absolute().with_suffix("").as_posix().lower()
    for name, pattern in _PATTERNS.items():
        if match := re.search(f"{pattern}$", path):
            side = match.groupdict().get("side") or ""
            return f"{name}_{match['subject']}", {"l": "left", "r": "right"}.get(side[:1])
    return None, None
