"""The pictures that the shipped eye weights learn from, and how often each is drawn."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from meleye import datasets
from meleye.core import landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import coco, wider
from meleye.io.labelled import pixels_of

# How many of the draws each set of `eyes/train` gets, in about percent.
SHARES = {
    "helen": 15,
    "congress": 13,
    "generated": 8,
    "generated_cc0": 3,
    "studio": 7,
    "wider_faces": 7,
    "masked": 5,
    "video_frames": 6,
    "nir_itmo": 5,
    "nir_meye": 3,
    "nir_mrl": 17,
    "rendered": 5,
    "no_eyes": 3,
}
WITH_EXTRAS = SHARES | {"scenes": 1, "synthetic": 4}
# The lids of these two sets are half published labels. The other portraits' are all model-labelled.
MOSTLY_PUBLISHED = WITH_EXTRAS | {"helen": 50, "studio": 14, "congress": 6, "generated": 4, "nir_mrl": 20}
_SYNTHETIC_COUNT, _SYNTHETIC_SEED = 1200, 90210  # a seed that no test or benchmark draws
_GLASSES_ODDS = 2.5  # an eighth of the portraits have glasses
_UPPER_FACE = 0.62


def load_eyes(corpus: Path, shares: Mapping[str, int] = SHARES) -> tuple[list[LabelledImage], list[float]]:
    """The training pictures, decoded into memory, and the weight of each.

    With the extras, which are rendered eyes and WIDER's training scenes, glasses are drawn more often too.
    """
    extras = shares.keys() > SHARES.keys()
    sets = {name: coco.read(corpus / "eyes" / "train" / name / "annotations.json") for name in SHARES}
    for image in sets["nir_itmo"]:
        _take_side_from_name(image)
    if extras:
        sets["scenes"] = [_hide_eyes(image) for image in wider.read(corpus / "faces" / "wider" / "WIDER_train")]
        sets["synthetic"] = list(datasets.synthetic_eyes(_SYNTHETIC_COUNT, seed=_SYNTHETIC_SEED))
    images: list[LabelledImage] = []
    weights: list[float] = []
    for name, subset in sets.items():
        rare = np.array([image.framing is not None and any(eye.glasses for eye in image.eyes) for image in subset])
        odds = np.where(rare & extras, _GLASSES_ODDS, 1)
        images += subset
        weights += (shares[name] * odds / odds.sum()).tolist()
    for image in images:
        image.pixels = pixels_of(image)
    return images, weights


def _hide_eyes(scene: LabelledImage) -> LabelledImage:
    """Only the upper part of a face is ignored. Its mouth and chin are just what passes for an eye."""
    upper = scene.faces.copy()
    upper[:, 3] = upper[:, 1] + _UPPER_FACE * (upper[:, 3] - upper[:, 1])
    return LabelledImage(scene.path, ignore=np.vstack([scene.ignore, upper]))


def _take_side_from_name(image: LabelledImage) -> None:
    """The only real infrared side labels there are. The names give the viewer's side, not the person's.

    In `Left` pictures the pupil sits right of the iris's centre, toward the nose, and the lashes flare to the left.
    """
    for eye in image.eyes:
        eye.side = "right" if "_Left_" in image.path.name else "left"
        eye.landmarks = landmarks.renumber(eye.landmarks, eye.side)
