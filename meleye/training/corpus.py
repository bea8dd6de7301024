"""The pictures that the shipped eye weights learn from, and how often each is drawn."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from meleye import datasets
from meleye.core import landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import coco, wider
from meleye.io.labelled import pixels_of

# How many of the draws each set gets, in about percent. All but the last two are folders of `eyes/train`.
SHARES = {
    "helen": 22,
    "congress": 11,
    "generated": 7,
    "generated_cc0": 3,
    "studio": 8,
    "wider_faces": 6,
    "masked": 4,
    "video_frames": 5,
    "nir_itmo": 5,
    "nir_meye": 3,
    "nir_mrl": 16,
    "rendered": 5,
    "no_eyes": 3,
    "scenes": 2,
    "synthetic": 4,
}
# The lids of these two sets are half published labels. The other portraits' are all model-labelled.
MOSTLY_PUBLISHED = SHARES | {"helen": 50, "studio": 14, "congress": 6, "generated": 4, "nir_mrl": 20}
MORE_CLOSE_UPS = SHARES | {"helen": 26, "studio": 18, "rendered": 12, "nir_mrl": 22}
_SYNTHETIC_COUNT, _SYNTHETIC_SEED = 1200, 90210  # a seed that no test or benchmark draws
_GLASSES_ODDS = 2.0  # an eighth of the portraits have glasses
_UPPER_FACE = 0.62


def load_eyes(corpus: Path) -> dict[str, list[LabelledImage]]:
    """Each set's pictures, decoded into memory."""
    sets = {name: coco.read(corpus / "eyes" / "train" / name / "annotations.json") for name in list(SHARES)[:-2]}
    for image in sets["nir_itmo"]:
        _take_side_from_name(image)
    # Model-labelled: neither set shows glasses. Without this, an unfamiliar close-up is taken to have them.
    for image in sets["nir_meye"] + sets["rendered"]:
        for eye in image.eyes:
            eye.glasses = False
    sets["scenes"] = [_hide_eyes(image) for image in wider.read(corpus / "faces" / "wider" / "WIDER_train")]
    sets["synthetic"] = list(datasets.synthetic_eyes(_SYNTHETIC_COUNT, seed=_SYNTHETIC_SEED))
    for image in itertools.chain(*sets.values()):
        image.pixels = pixels_of(image)
    return sets


def weighted(
    sets: Mapping[str, list[LabelledImage]], shares: Mapping[str, int] = SHARES
) -> tuple[list[LabelledImage], list[float]]:
    """All the pictures, and how often to draw each."""
    weights: list[float] = []
    for name, images in sets.items():
        rare = [image.framing is not None and any(eye.glasses for eye in image.eyes) for image in images]
        odds = np.where(rare, _GLASSES_ODDS, 1)
        weights += (shares[name] * odds / odds.sum()).tolist()
    return list(itertools.chain(*sets.values())), weights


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
