"""Checking labelled pictures before training, and summing them up."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from meleye.core import boxes, landmarks
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.evaluation.eye_matching import ATTRIBUTES
from meleye.io.labelled import pixels_of

HELD_BYTES = 256 * 2**20
_PARTS = {"lids": landmarks.OUTLINE, "iris": landmarks.IRIS_RIM, "pupil": landmarks.PUPIL_RIM}
_PARTS["pupil centre"] = [landmarks.PUPIL_CENTRE]
_FAULTS_SHOWN = 10


def check_pictures(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """Read every picture once, so that none can stop the run later, and check that its labels lie on it.

    The first 256 MB of pixels stay in memory, in the records returned. The rest are read again when drawn.
    """
    checked, faults, room = [], [], HELD_BYTES
    for image in tqdm(images, "checking", unit=" pictures", leave=False, disable=None):
        try:
            pixels = pixels_of(image)
            _check_boxes(image, pixels.shape[1::-1])
        except InputError as fault:
            faults.append(str(fault))
            continue
        room -= pixels.nbytes
        checked.append(replace(image, pixels=pixels) if room >= 0 else image)
    if faults:
        heading = f"{len(faults)} of the {len(images)} pictures cannot be used. Mend them, or remove their labels."
        raise InputError("\n  ".join([heading, *faults[:_FAULTS_SHOWN]]))
    return checked


def sum_up(images: Sequence[LabelledImage]) -> str:
    """A few lines on how many pictures, people, eyes and faces there are, and what is labelled on them."""
    eyes = [eye for image in images for eye in image.eyes]
    counts = {
        "pictures": len(images),
        "people": len({image.subject for image in images} - {None}),
        "eyes": len(eyes),
        "faces": sum(len(image.faces) for image in images),
        "pictures with neither": sum(not len(_boxes_of(image)) for image in images),
        "model-labelled pictures": sum(image.model_labelled for image in images),
        "boxes of no size, left out": sum(int((boxes.sizes(_boxes_of(i)) <= 0).any(1).sum()) for i in images),
    }
    lines = [", ".join(f"{name}: {count}" for name, count in counts.items() if count)]
    if eyes:
        known = {"an exact box": sum(not eye.rough_box for eye in eyes)}
        known |= {name: sum(np.isfinite(eye.landmarks[part]).all() for eye in eyes) for name, part in _PARTS.items()}
        known |= {name: sum(getattr(eye, name) is not None for eye in eyes) for name in ATTRIBUTES}
        lines.append("eyes labelled with " + ", ".join(f"{name}: {count}" for name, count in known.items()))
    return "\n  ".join(lines)


def fingerprint(images: Iterable[LabelledImage], attributes: Collection[str] = ()) -> str:
    """Changes when the labels do, but not when their folder is moved. Of further attributes, those named count."""
    digest = hashlib.sha256()
    for image in images:
        facts = [
            (eye.side, eye.glasses, eye.open, eye.rough_box, *map(eye.attributes.get, attributes)) for eye in image.eyes
        ]
        digest.update(ascii((image.path.name, image.frame, image.subject, facts)).encode())
        for numbers in (_boxes_of(image), image.ignore, *(eye.landmarks for eye in image.eyes)):
            digest.update(np.asarray(numbers, float).tobytes())
    return digest.hexdigest()[:16]


def content_fingerprint(images: Iterable[LabelledImage]) -> str:
    """Changes when a picture does. It reads the files, whose bytes no new decoder can change."""
    digest, of_file = hashlib.sha256(), cache(file_fingerprint)
    for image in images:
        digest.update(of_file(image.path).encode() if image.pixels is None else image.pixels.tobytes())
    return digest.hexdigest()[:16]


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _boxes_of(image: LabelledImage) -> np.ndarray:
    return np.vstack([image.faces, *(eye.box for eye in image.eyes)])


def _check_boxes(image: LabelledImage, size: tuple[int, ...]) -> None:
    labelled = _boxes_of(image)
    if not np.isfinite(labelled).all():
        raise InputError(f"{image.path}: a box holds something that is not a number.")
    labelled = labelled[(boxes.sizes(labelled) > 0).all(1)]
    # One box past the edge is common in published sets. If all are, the labels are another picture's.
    if len(labelled) and not boxes.iou(labelled, np.array([[0, 0, *size]])).any():
        raise InputError(f"{image.path}: its labels lie outside its {size[0]}×{size[1]} pixels. Was it resized?")
