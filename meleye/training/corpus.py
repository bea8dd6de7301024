"""The pictures that the shipped eye weights learn from, and how often each is drawn."""

from pathlib import Path

from meleye.core import landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import coco
from meleye.io.images import read_image

# Percent of the draws that each set of `eyes/train` gets.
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


def load_eyes(corpus: Path) -> tuple[list[LabelledImage], list[float]]:
    """The training pictures, decoded into memory, and the weight of each."""
    images: list[LabelledImage] = []
    weights: list[float] = []
    for name, share in SHARES.items():
        subset = coco.read(corpus / "eyes" / "train" / name / "annotations.json")
        for image in subset:
            image.pixels = read_image(image.path)
            if name == "nir_itmo":
                _take_side_from_name(image)
        images += subset
        weights += [share / len(subset)] * len(subset)
    return images, weights


def _take_side_from_name(image: LabelledImage) -> None:
    """The third part of these names is the person's own side: the only real infrared side labels there are."""
    for eye in image.eyes:
        eye.side = image.path.stem.split("_")[2].lower()
        eye.landmarks, eye.hidden = landmarks.renumber(eye.landmarks, eye.side), landmarks.renumber(eye.hidden, eye.side)
