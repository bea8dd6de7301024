"""How the eye detectors fare when pictures are turned, shrunk or covered, and in FDDB's groups.

python benchmarks/robustness.py BioID-FaceDatabase-V1.2 helen/testset [--fddb FDDB] [--docs]
"""

import argparse
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown, put

from meleye import Eye, EyeDetector, Eyes, datasets
from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.view import View
from meleye.datasets.formats import fddb
from meleye.inference.upright import turn_upright
from meleye.io.labelled import pixels_of

_ANGLES = (60, 90, 135, 180, 270, 300)
_PICTURES = 30  # of each set
_SMALL_EYE, _SMALLEST_FACE = 12, 50  # pixels


def found_at(eyes: Eyes, label: EyeLabel, view: View | None = None) -> Eye | None:
    centre, width = boxes.centres(label.box), boxes.sizes(label.box)[0]
    if view:
        centre, width = view.from_picture(centre), width * view.scale
    return next((eye for eye in eyes if math.dist(boxes.centres(eye.box), centre) < 0.35 * width), None)


def turned(detector: EyeDetector, image: LabelledImage) -> Iterator[bool]:
    picture = pixels_of(image)
    size = picture.shape[1::-1]
    for angle in _ANGLES if any(label.side for label in image.eyes) else ():
        view = View.centred(np.divide(size, 2), 1, size[::-1] if 45 < angle % 180 < 135 else size, math.radians(angle))
        eyes = detector(view.cut(picture)[0])
        yield from (getattr(found_at(eyes, label, view), "side", None) == label.side for label in image.eyes)


def turned_pupils(detector: EyeDetector, image: LabelledImage) -> Iterator[bool]:
    picture = pixels_of(image)
    if any(label.pupil for label in image.eyes) and (pupil := next((eye.pupil for eye in detector(picture)), None)):
        for quarters in (1, 2, 3):
            sizes = [eye.pupil.diameter for eye in detector(np.rot90(picture, quarters)) if eye.pupil]
            yield any(abs(size / pupil.diameter - 1) < 0.03 for size in sizes)


def shrunk(detector: EyeDetector, image: LabelledImage) -> Iterator[bool]:
    picture = pixels_of(image)
    for label in (
        label for label in image.eyes[:1] if len(image.eyes) == 2 and landmarks.openness(label.landmarks) > 0.2
    ):
        scale = _SMALL_EYE / boxes.sizes(label.box)[0]
        view = View.whole(picture, tuple(round(side * scale) for side in picture.shape[1::-1]))
        small = cv2.imdecode(cv2.imencode(".jpg", view.cut(picture)[0], [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 1)
        if eye := found_at(detector(small), label, view):
            yield not eye.open


def covered(detector: EyeDetector, image: LabelledImage) -> Iterator[bool]:
    for label in image.eyes[:1] if len(image.eyes) == 2 else ():
        patch = boxes.centres(label.box).tolist(), (boxes.sizes(label.box)[0] * np.array([1.5, 1.2])).tolist(), 0
        for shade in (15, 235):
            yield bool(found_at(detector(cv2.ellipse(pixels_of(image).copy(), patch, [shade] * 3, -1)), label))


def in_groups(detector: EyeDetector, image: LabelledImage, quarters: int = 0) -> Iterator[bool]:
    faces = image.faces[boxes.sizes(image.faces)[:, 0] >= _SMALLEST_FACE]
    if len(faces) > 1:
        picture = pixels_of(image)
        turned, view = turn_upright(picture, quarters) if quarters else (picture, None)
        centres = boxes.centres(detector(turned).boxes)
        yield from boxes.contain(faces, view.to_picture(centres) if view else centres).any(1)


CHECKS = {
    "turned eyes that are found, with the right side": turned,
    "pupils that keep their size within 3% through quarter turns": turned_pupils,
    f"open eyes, shrunk to {_SMALL_EYE} px and saved as JPEG, that are called shut": shrunk,
    "eyes under a painted patch that are listed": covered,
}


def shares(detectors: Sequence[EyeDetector], check, images: Sequence[LabelledImage]) -> list[str]:
    """For each detector; none if `images` lack the labels that `check` needs."""
    flags = [[flag for image in images for flag in check(detector, image)] for detector in detectors]
    return [f"{100 * np.mean(one):.1f}" for one in flags] if all(flags) else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--fddb", type=Path, help="the folder that holds FDDB-folds and originalPics")
    parser.add_argument("--docs", action="store_true", help="rewrite the table in docs/results.md")
    args = parser.parse_args()
    models = ("open", "research")
    detectors, rows = [EyeDetector(model) for model in models], []
    sets = {folder.name: datasets.load(folder) for folder in args.sets}
    for words, check in CHECKS.items():
        for name, images in sets.items():
            if figures := shares(detectors, check, images[:: max(1, len(images) // _PICTURES)][:_PICTURES]):
                rows.append([words, name, *figures])
    groups = fddb.read(args.fddb) if args.fddb else []
    for quarters, way in enumerate(("", ", on their side", ", upside down") if groups else ()):
        figures = shares(detectors, partial(in_groups, quarters=quarters), groups)
        rows.append([f"faces of {_SMALLEST_FACE} px or more that get an eye", f"FDDB's groups{way}", *figures])
    print(table := markdown(["%", "of", *models], rows))
    if args.docs:
        put("results.md", "robustness", table)


if __name__ == "__main__":
    main()
