"""Measures and rewrites the tables of docs/iris.md: stand-ins for an iris camera, and how alike the strips are.

python benchmarks/iris.py $DATA [--model FILE]
"""

import itertools
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown
from measurements import figures, publish

from meleye import EyeDetector, IrisEnroller, datasets
from meleye.core import landmarks
from meleye.datasets import LabelledImage
from meleye.evaluation import evaluate_eyes
from meleye.io.images import read_image
from meleye.iris.enrolment import IrisSample
from meleye.pipelines.painting.repaint import repaint_eyeball

SIZE = (320, 240)
TURNS = range(-16, 17, 2)  # columns that a matcher tries, for the error in roll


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


def likeness(first: IrisSample, second: IrisSample) -> float:
    """The correlation of two strips' fine texture where both show iris, at the best of a few turns."""
    a, b = (cv2.GaussianBlur(s, (0, 0), 1.5) - cv2.GaussianBlur(s, (0, 0), 6) for s in map(filled, (first, second)))
    shared = [(first.mask & np.roll(second.mask, turn, 1), np.roll(b, turn, 1)) for turn in TURNS]
    return max(np.corrcoef(a[both], turned[both])[0, 1] for both, turned in shared)


def filled(sample: IrisSample) -> np.ndarray:
    """The strip less each row's mean, and 0 under the mask."""
    strip = np.ma.masked_array(sample.unwrapped, ~sample.mask, float)
    return (strip - strip.mean(1, keepdims=True)).filled(0)


def strips(enroller: IrisEnroller) -> str:
    poses = ((0.25, 1, 0), (0.4, 1.5, 12), (0.6, 2, -12))  # dilation, scale, roll
    samples = []
    for person, (dilation, scale, roll) in itertools.product(range(10), poses):
        size = (round(SIZE[0] * scale), round(SIZE[1] * scale))
        scene = datasets.EyeScene(
            size=size, width=250 * scale, dilation=dilation, roll=roll, person=person, seed=roll + 12
        )
        samples += [(person, s) for s in enroller(datasets.render_eye(scene).pixels)[:1] if s.mask is not None]
    pairs = [(p == q, likeness(a, b)) for (p, a), (q, b) in itertools.combinations(samples, 2)]
    rows = []
    for name, same in (("one iris", True), ("different irises", False)):
        values = [value for is_same, value in pairs if is_same == same]
        rows.append([name, str(len(values)), *(f"{value:.2f}" for value in np.percentile(values, (0, 50, 100)))])
    return markdown(["correlation", "pairs", "least", "median", "most"], rows)


def tables(detector: EyeDetector, val: Path) -> dict[str, str]:
    return {"cameras": cameras(IrisEnroller(detector), val), "strips": strips(IrisEnroller(detector))}


if __name__ == "__main__":
    publish("iris.md", tables)
