"""Measures and rewrites the table of docs/results.md: stand-ins for an iris camera.

python benchmarks/iris.py DATA [--model FILE]
"""

from pathlib import Path

import cv2
import numpy as np
from measurements import figures, publish

from meleye import EyeDetector, IrisEnroller, datasets
from meleye.core import landmarks
from meleye.datasets import LabelledImage
from meleye.evaluation import evaluate_eyes
from meleye.io.images import read_image
from meleye.pipelines.painting.repaint import repaint_eyeball

SIZE = (320, 240)


def repainted(images: list[LabelledImage]) -> list[LabelledImage]:
    """Each real eye enlarged to fill the frame, in its red channel, with an infrared eyeball between its lids."""
    rng, results = np.random.default_rng(0), []
    for image in images:
        eye = image.eyes[0]
        scale = 0.78 * SIZE[0] / landmarks.eye_width(eye.landmarks)
        shift = np.divide(SIZE, 2) - scale * (eye.box[:2] + eye.box[2:]) / 2
        matrix = np.column_stack([scale * np.eye(2), shift + (scale - 1) / 2])
        red = read_image(image.path)[..., 0].astype(np.float32)
        grey = cv2.warpAffine(red, matrix, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        label = datasets.EyeLabel(scale * eye.box + np.tile(shift, 2), scale * eye.landmarks + shift, eye.side)
        repaint_eyeball(grey, label, rng)
        grey = (grey + rng.normal(0, 2, grey.shape)).clip(0, 255).astype(np.uint8)
        results.append(LabelledImage(image.path, [label], pixels=np.dstack([grey] * 3)))
    return results


def with_sides(images: list[LabelledImage]) -> list[LabelledImage]:
    """`nir_itmo` names the side of the face as the camera sees it, so "Left" is the person's right eye."""
    for image in images:
        eye = image.eyes[0]
        eye.side = "right" if "Left" in image.path.name else "left"
        eye.landmarks = landmarks.renumber(eye.landmarks, eye.side)
    return images


def cameras(enroller: IrisEnroller, val: Path) -> str:
    sets = {
        "rendered": datasets.synthetic_eyes(200, 3, width=250, centre=None, infrared=True, closure=0, glasses=False),
        "lone_eyes, repainted": repainted(datasets.load(val / "lone_eyes")),
        "nir_itmo": with_sides(datasets.load(val / "nir_itmo")),
        "nir_headset": datasets.load(val / "nir_headset"),
    }
    table = {}
    for name, images in sets.items():
        pictures = [read_image(image.path) if image.pixels is None else image.pixels for image in images]
        results = [enroller.detector(picture) for picture in pictures]
        scores = evaluate_eyes(images, results).scores()
        table[name] = {key: scores[key] for key in ("found", "side", "pupil_size", "iris_size") if key in scores}
        samples = [enroller.sample(picture, eyes[0]) for picture, eyes in zip(pictures, results, strict=True) if eyes]
        table[name]["unwrapped"] = 100 * sum(sample.mask is not None for sample in samples) / len(images)
        table[name]["accepted"] = 100 * sum(sample.accepted for sample in samples) / len(images)
    return figures("%", table)


def tables(detector: EyeDetector, val: Path) -> dict[str, str]:
    return {"cameras": cameras(IrisEnroller(detector), val)}


if __name__ == "__main__":
    publish("results.md", tables)
