"""Measures and rewrites the tables of docs/results.md: rims, confidence, refusals, gaze, sizes and time.

Also that of pupils by group in docs/model_card.md.

python benchmarks/measurements.py DATA [--model FILE]
"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown, processor, put

from meleye import Ellipse, Eye, EyeDetector, datasets
from meleye.core import landmarks
from meleye.evaluation import evaluate_eyes
from meleye.geometry.measure import measure
from meleye.io.images import read_image
from meleye.io.labelled import pixels_of

# People in `london`, model-labelled from enlarged crops: irises in which no pupil can be made out, and light ones.
DARK_IRISES = (5, 25, 34, 37, 42, 44, 61, 66, 82, 96, 99, 126, 135, 137)
LIGHT_IRISES = (9, 11, 18, 39, 90, 92, 108, 120, 122, 124, 128, 139, 141, 143)
INFRARED = ("nir_headset", "nir_itmo")
SCALES = (0.25, 0.5, 1, 2, 4)


def figures(unit: str, table: dict[str, dict[str, float]]) -> str:
    columns = list(next(iter(table.values())))
    rows = ([name, *(f"{row[c]:.1f}" if c in row else "" for c in columns)] for name, row in table.items())
    return markdown([unit, *columns], rows)


def best_eye(detector: EyeDetector, picture: np.ndarray) -> Eye | None:
    return next(iter(detector(picture)), None)


def rims(detector: EyeDetector, val: Path) -> str:
    table = {}
    for name in ("nir_headset", "nir_itmo", "close_ups", "london"):
        images = datasets.load(val / name)
        evaluation = evaluate_eyes(images, [detector(image.path) for image in images])
        eyes = [match.eye for match in evaluation.matches if match.eye]
        table[name] = {"pupil given": 100 * np.mean([eye.pupil is not None for eye in eyes])}
        table[name]["iris given"] = 100 * np.mean([eye.iris is not None for eye in eyes])
    return figures("%", table)


def pupil_error(found: Ellipse, truth: Ellipse) -> float:
    """That of its size or of its centre, whichever is greater, over the true diameter."""
    size, true_size = (rim.diameter + rim.minor_diameter for rim in (found, truth))
    return max(abs(size - true_size), 2 * math.dist(found.centre, truth.centre)) / true_size


def confidence(detector: EyeDetector, val: Path) -> str:
    rendered = datasets.synthetic_eyes(300, 4, width=220, infrared=True, glasses=False)
    lowered = [datasets.render_eye(replace(one.scene, closure=n % 10 / 20)) for n, one in enumerate(rendered)]
    sets = {"rendered, lids up to half shut": lowered} | {name: datasets.load(val / name) for name in INFRARED}
    table = {}
    for name, images in sets.items():
        cases = [(best_eye(detector, pixels_of(image)), image.eyes[0].pupil) for image in images]
        given = [
            (e.pupil_confidence, 100 * pupil_error(e.pupil, truth)) for e, truth in cases if e and e.pupil and truth
        ]
        errors = np.array([error for _, error in sorted(given, key=lambda pair: pair[0])])
        thirds = zip(("least", "middle", "most"), np.array_split(errors, 3), strict=True)
        table[name] = {"given": 100 * len(given) / len(cases), "over 15% off": 100 * np.sum(errors > 15) / len(cases)}
        table[name] |= {f"error, {third} confident third": part.mean() for third, part in thirds}
    return figures("%", table)


def groups(detector: EyeDetector, val: Path) -> str:
    """`london`'s sitters in thirds, by the lightness of their cheeks, and then of their irises."""
    sitters = []
    for image in datasets.load(val / "london"):
        picture, width = read_image(image.path), landmarks.eye_width(image.eyes[0].landmarks)
        lightness = cv2.cvtColor(picture, cv2.COLOR_RGB2LAB)[..., 0] / 2.55
        centres = np.array([eye.iris.centre for eye in image.eyes])
        below = 0.33 * image.eyes[0].iris.diameter * np.array([(-0.7, 0.7), (0, 1), (0.7, 0.7)])
        cheeks = width * np.array([(x, y) for x in (-0.2, 0, 0.2) for y in (1, 1.2)])
        shades = [np.median(lightness[*(centres[:, None] + at).astype(int).T[::-1]]) for at in (cheeks, below)]
        eyes = detector(picture)[:2]
        sitters.append([*shades, sum(e.iris is not None for e in eyes), sum(e.pupil is not None for e in eyes)])
    rows, table = [], np.array(sitters)
    for column, part in enumerate(("skin", "iris")):
        thirds = np.array_split(table[table[:, column].argsort(kind="stable")], 3)
        for name, third in zip(("darkest", "middle", "lightest"), thirds, strict=True):
            span, counts = f"{third[0, column]:.0f} to {third[-1, column]:.0f}", (2 * len(third), *third[:, 2:].sum(0))
            rows.append([f"{part}, {name} third", span, *(f"{count:.0f}" for count in counts)])
    return markdown(["", "lightness, L*", "eyes", "irises given", "pupils given"], rows)


def refusals(detector: EyeDetector, val: Path) -> str:
    london = {int(image.path.stem.split("_")[2]): image for image in datasets.load(val / "london")}
    shut = [image for image in datasets.load(val / "nir_mrl") if image.eyes[0].open is False]
    groups = {
        "nir_mrl, shut": [image.path for image in shut],
        "london, dark irises": [london[person].path for person in DARK_IRISES],
        "london, light irises": [london[person].path for person in LIGHT_IRISES],
        "london, lenses that pass 15%": [behind_lenses(image, 0.15) for image in london.values()],
        "london, smeared by a fifth of the eye": [smeared(image) for image in london.values()],
        "london, black patches": [behind_lenses(image, 0.0) for image in london.values()],
    }
    rows = []
    for name, pictures in groups.items():
        eyes = [eye for picture in pictures for eye in detector(picture)]
        irises, pupils = (sum(getattr(eye, rim) is not None for eye in eyes) for rim in ("iris", "pupil"))
        rows.append([name, *map(str, (len(pictures), len(eyes), irises, pupils))])
    return markdown(["", "pictures", "eyes found", "irises given", "pupils given"], rows)


def smeared(image: datasets.LabelledImage) -> np.ndarray:
    return cv2.blur(read_image(image.path), (round(0.2 * landmarks.eye_width(image.eyes[0].landmarks)), 1))


def behind_lenses(image: datasets.LabelledImage, passed: float) -> np.ndarray:
    picture = read_image(image.path)
    lenses = np.zeros(picture.shape[:2], np.uint8)
    for eye in image.eyes:
        width = eye.box[2] - eye.box[0]
        cv2.ellipse(lenses, (((eye.box[:2] + eye.box[2:]) / 2).tolist(), (1.5 * width, 1.1 * width), 0), 1, -1)
    picture = picture.copy()
    picture[lenses > 0] = passed * picture[lenses > 0]
    return picture


def gaze(detector: EyeDetector) -> str:
    table = {}
    for light, infrared in (("infrared", True), ("colour", False)):
        errors = []
        for image in datasets.synthetic_eyes(100, seed=1, infrared=infrared, closure=0):
            if (eye := best_eye(detector, image.pixels)) and eye.gaze:
                errors.append(np.abs([eye.gaze.yaw - image.scene.yaw, eye.gaze.pitch - image.scene.pitch]))
        yaw, pitch = np.median(errors, axis=0)
        both = np.percentile(np.linalg.norm(errors, axis=1), (50, 90))
        table[light] = {
            "given, %": len(errors),
            "yaw": yaw,
            "pitch": pitch,
            "both": both[0],
            "both, 90th percentile": both[1],
        }
    return figures("degrees", table)


def sizes(detector: EyeDetector, val: Path) -> str:
    """Rendered eyes are compared with the truth, real ones with their own ratio at the original size."""
    scenes = [image.scene for image in datasets.synthetic_eyes(24, 2, width=240, centre=None, infrared=True, closure=0)]
    real = [read_image(image.path) for image in datasets.load(val / "nir_headset")[::5]]
    ratios = [(eye := best_eye(detector, picture)) and eye.pupil_ratio for picture in real]
    table = {}
    for scale in SCALES:
        size, how = (round(320 * scale), round(240 * scale)), cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        drawn = [(datasets.render_eye(replace(s, size=size, width=240 * scale)).pixels, s.dilation) for s in scenes]
        resized = [(cv2.resize(p, None, None, scale, scale, how), r) for p, r in zip(real, ratios, strict=True) if r]
        row = table[f"×{scale}"] = {}
        for name, cases in (("rendered", drawn), ("headset", resized)):
            found = [(best_eye(detector, picture), ratio) for picture, ratio in cases]
            errors = [abs(eye.pupil_ratio / ratio - 1) for eye, ratio in found if eye and eye.pupil_ratio]
            row |= {f"{name}: given": 100 * len(errors) / len(cases), f"{name}: error": 100 * np.median(errors)}
    return figures("%", table)


def speed() -> str:
    rows = []
    for width, infrared in ((40, False), (90, False), (90, True), (240, True), (2400, True)):
        scene = datasets.EyeScene(size=(width * 4 // 3, width), width=width, infrared=infrared, person=3)
        image = datasets.render_eye(scene)
        points, times = landmarks.renumber(image.eyes[0].landmarks, scene.side), []
        for _ in range(100):
            start = time.process_time()
            measure(image.pixels, points, scene.side, True)
            times.append(time.process_time() - start)
        rows.append([f"{width} px, {'infrared' if infrared else 'colour'}", f"{1000 * np.median(times):.2f}"])
    return markdown(["the eye's width", f"ms on one core ({processor()})"], rows)


def tables(detector: EyeDetector, val: Path) -> dict[str, str]:
    real = {"rims": rims(detector, val), "refusals": refusals(detector, val), "sizes": sizes(detector, val)}
    return real | {"confidence": confidence(detector, val), "gaze": gaze(detector), "speed": speed()}


def publish(page: str, measure_tables: Callable[[EyeDetector, Path], dict[str, str]]) -> None:
    """Print the tables, and for the shipped model put them into `page`."""
    parser = argparse.ArgumentParser(description=f"Measures the tables of docs/{page}.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    for name, table in measure_tables(EyeDetector(args.model), args.data / "corpus/eyes/val").items():
        print(f"{name}\n{table}\n")
        if args.model is None:
            put(page, name, table)


if __name__ == "__main__":
    publish("results.md", tables)
    publish("model_card.md", lambda detector, val: {"pupils by group": groups(detector, val)})
