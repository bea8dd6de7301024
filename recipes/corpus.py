"""The pictures that the shipped eye weights learn from, and how often each is drawn."""

import itertools
import json
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from meleye import datasets
from meleye.core import boxes, landmarks
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.datasets.formats import coco, wider
from meleye.io.labelled import pixels_of
from meleye.pipelines.tile import TrainingEye, for_training

EYE_SETS = (
    *("helen", "congress", "generated", "generated_cc0", "studio", "wider_faces", "masked", "video_frames"),
    *("nir_itmo", "nir_meye", "nir_mrl", "rendered", "no_eyes"),
)
_SYNTHETIC_COUNT, _SYNTHETIC_SEED = 1200, 90210  # a seed that no test or benchmark draws
GLASSES_ODDS = 2.0  # an eighth of the portraits have glasses
_EYE_SHARE = 0.23  # of a face's width that an eye's box spans
_SMALLEST_FACE, _SMALLEST_READABLE_FACE, _SMALLEST_READABLE_PROFILE = 14, 32, 42  # pixels across
# The distance between the eyes over the face's width: below the first the far eye is behind the nose.
_PROFILE, _HALF_PROFILE = 0.18, 0.3
# The eyes' brightness over the cheeks': below the first are dark glasses, and up to the second there may be.
_DARK_GLASSES, _SHADED = 0.33, 0.55


def load_eyes(corpus: Path) -> dict[str, list[LabelledImage]]:
    """Each set's pictures, decoded into memory."""
    sets = {name: coco.read(corpus / "eyes" / "train" / name / "annotations.json") for name in EYE_SETS}
    for image in sets["nir_itmo"]:
        _take_side_from_name(image)
    # Model-labelled: neither set shows glasses. Without this, an unfamiliar close-up is taken to have them.
    for image in sets["nir_meye"] + sets["rendered"]:
        for eye in image.eyes:
            eye.glasses = False
    scenes = wider.read(corpus / "faces" / "wider" / "WIDER_train")
    with ThreadPoolExecutor() as threads:
        rendered = threads.submit(datasets.synthetic_eyes, _SYNTHETIC_COUNT, _SYNTHETIC_SEED)
        images = list(itertools.chain(scenes, *sets.values()))
        for image, pixels in zip(images, threads.map(pixels_of, images), strict=True):
            image.pixels = pixels
    found = json.loads((corpus / "faces" / "wider_eyes.json").read_text())
    crowds = [_with_eyes(image, np.reshape(found["/".join(image.path.parts[-2:])], (-1, 8))) for image in scenes]
    sets["crowds"] = [image for image in crowds if any(eye.visible is not None for eye in image.eyes)]
    sets["scenes"] = [_hide_eyes(image) for image in scenes]
    sets["synthetic"] = list(rendered.result())
    return {name: [for_training(image) for image in images] for name, images in sets.items()}


def weighted(
    sets: Mapping[str, list[LabelledImage]], shares: Mapping[str, float]
) -> tuple[list[LabelledImage], list[float]]:
    """The pictures of the sets that have a share, and how often to draw each."""
    sets = {name: images for name, images in sets.items() if name in shares}
    weights: list[float] = []
    for name, images in sets.items():
        rare = [image.framing is not None and any(eye.glasses for eye in image.eyes) for image in images]
        odds = np.where(rare, GLASSES_ODDS, 1) * np.sqrt([max(2, _count_known(image)) for image in images])
        weights += (shares[name] * odds / odds.sum()).tolist()
    return list(itertools.chain(*sets.values())), weights


def _count_known(image: LabelledImage) -> int:
    return sum(eye.visible is not None for eye in image.eyes)


def _hide_eyes(scene: LabelledImage) -> LabelledImage:
    return LabelledImage(scene.path, ignore=np.vstack([scene.ignore, scene.faces]), pixels=scene.pixels)


def _with_eyes(scene: LabelledImage, rows: np.ndarray) -> LabelledImage:
    """`scene` with model-labelled eyes. Each of the (n, 8) rows is YuNet's x, y, width, height and two eye centres."""
    eyes, unlabelled = [], []
    overlaps = boxes.iou(scene.faces, np.column_stack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]))
    for person, (face, overlap) in enumerate(zip(scene.faces, overlaps, strict=True)):
        if overlap.max(initial=0) > 0.5 and face[2] - face[0] >= _SMALLEST_FACE:
            eyes += _eyes_of(scene.pixels, face, rows[overlap.argmax(), 4:].reshape(2, 2), person)
        else:
            unlabelled.append(face)
    ignore = np.vstack([scene.ignore, *unlabelled])
    return LabelledImage(scene.path, eyes, ignore=ignore, framing="scene", pixels=scene.pixels, model_labelled=True)


def _eyes_of(pixels: np.ndarray, face: np.ndarray, centres: np.ndarray, person: int) -> list[TrainingEye]:
    """The two eyes at (2, 2) `centres`, the person's right one first, and whether each can be seen."""
    x, y = centres[1] - centres[0]
    across = face[2] - face[0]
    apart = math.hypot(x, y) / across
    roll = math.atan2(y, x) if apart > _HALF_PROFILE else 0.0
    width = max(_EYE_SHARE * across * min(1, 0.7 + apart), 0.52 * apart * across)
    level = View.centred(centres.mean(0), 16 / width, (80, 48), roll).cut(pixels)[0][..., 0]
    sockets = max(np.percentile(level[19:31, column - 8 : column + 8], 60) for column in (24, 56))
    shade = sockets / (np.percentile(level[38:, 18:62], 60) + 1)
    seen: bool | None = True
    if across < _SMALLEST_READABLE_FACE or shade < _SHADED:
        seen = False if across >= _SMALLEST_READABLE_FACE and shade < _DARK_GLASSES and apart > _HALF_PROFILE else None
    if apart < _HALF_PROFILE and across < _SMALLEST_READABLE_PROFILE:
        seen = None
    far = int(centres.mean(0)[0] > (face[0] + face[2]) / 2)  # the eye on the side that the face turns to
    eyes = []
    for number, side in enumerate(("right", "left")):
        visible = seen if number != far or apart > _HALF_PROFILE else False if apart < _PROFILE else None
        eye = TrainingEye(boxes.around(centres[number], width * np.array([1, 0.48])), side=side, rough_box=True)
        eye.person, eye.roll, eye.visible = person, roll, visible
        eye.open = True if width < 13 else None  # as nearly all are; at this size it only teaches even odds
        eyes.append(eye)
    return eyes


def _take_side_from_name(image: LabelledImage) -> None:
    """The only real infrared side labels there are. The names give the viewer's side, not the person's.

    In `Left` pictures the pupil sits right of the iris's centre, toward the nose, and the lashes flare to the left.
    """
    for eye in image.eyes:
        eye.side = "right" if "_Left_" in image.path.name else "left"
        eye.landmarks = landmarks.renumber(eye.landmarks, eye.side)
