"""Draws the manual's pictures: `python docs/pictures/make.py TEACHERS [NAME…]`.

TEACHERS is a Python with recipes/open_data/teachers.txt installed. The report needs Chromium on the path.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

import meleye
from meleye import samples
from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel
from meleye.core.view import View
from meleye.datasets import EyeScene, render_eye
from meleye.evaluation.plots import save_figure
from meleye.io.images import read_image, write_image
from meleye.pipelines.painting.lids import move_upper_lid
from meleye.pipelines.painting.repaint import repaint_eyeball

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
sys.path += [str(ROOT / "benchmarks"), str(ROOT / "recipes")]
from engine.render import render  # noqa: E402
from engine.shots import Shot  # noqa: E402
from eyes import face_mesh  # noqa: E402
from open_data.labelling import Portrait, label_portrait  # noqa: E402

TEACHERS, SCRATCH = sys.argv[1], tempfile.TemporaryDirectory()
DETECTOR, PHOTOGRAPH = meleye.EyeDetector(), read_image(samples.PHOTOGRAPH)


@cache
def portrait() -> Portrait:
    shutil.copy(samples.PHOTOGRAPH, SCRATCH.name)
    subprocess.run([TEACHERS, ROOT / "recipes/open_data/teachers.py", SCRATCH.name], check=True)
    found = np.load(Path(SCRATCH.name, "teachers.npz"))
    return label_portrait(samples.PHOTOGRAPH, found["meshes"][0], found["boxes"][0])[0]


def ray_traced(seed: int = 4, **fields: object) -> np.ndarray:
    """The photograph's left eye, lifted into 3D."""
    shot = Shot(**{"size": (320, 240), "eye_width": 210, "closure": -0.35, "distance": 6} | fields)
    return render(portrait(), shot, np.random.default_rng(seed)).pixels


def sample() -> None:
    """The close-up that `meleye demo` shows. Tests know its measurements, so it is made only if it is missing."""
    if samples.CLOSE_UP.exists():
        return
    eye = next(eye for eye in DETECTOR(PHOTOGRAPH) if eye.side == "left")
    view = View.centred(boxes.centres(eye.box), 215 / boxes.sizes(eye.box)[0], (320, 240))
    grey = 235 * (cv2.GaussianBlur(view.cut(PHOTOGRAPH)[0][..., 0].astype(np.float32), (0, 0), 3) / 255) ** 0.8
    points = view.from_picture(eye.landmarks)
    label, rng = EyeLabel(landmarks.eye_box(points), points), np.random.default_rng(2)
    move_upper_lid(grey, label, -0.3, 0.35)
    repaint_eyeball(grey, label, rng)
    write_image(samples.CLOSE_UP, np.clip(grey + rng.normal(0, 2, grey.shape), 0, 255).astype(np.uint8))


def demo() -> None:
    close_up = ray_traced(camera=(12, -15), gaze=(-3, -2))
    face = meleye.draw_eyes(PHOTOGRAPH, DETECTOR(PHOTOGRAPH), 6)[440:920, 1030:1670]
    write_image(HERE / "demo.jpg", np.hstack([face, meleye.draw_eyes(close_up, DETECTOR(close_up), 2)]))


def engine() -> None:
    shots = [
        {},
        {"camera": (10, -45), "gaze": (0, -10), "exposure": 1.1, "distance": 3},
        {"camera": (55, 0), "gaze": (10, 0), "dilation": 0.6},
        {"camera": (0, 20), "closure": 0.35, "lashes": 2, "eye_width": 300},
        {"closure": 1},
        {"side": None, "gaze": None, "closure": 0, "camera": (-50, 0), "eye_width": 34, "distance": 30},
    ]
    tiles = [ray_traced(seed, **shot) for seed, shot in enumerate(shots)]
    write_image(HERE / "engine.jpg", np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])]))


def hard_cases() -> None:
    right, left = sorted(boxes.centres(DETECTOR(PHOTOGRAPH).boxes).tolist())
    middle = np.add(right, left) / 2
    nose = np.add(middle, (0, 15))
    cases = {
        "upright": View.centred(nose, 1.8, (240, 240)).cut(PHOTOGRAPH)[0],
        "upside down": View.centred(nose, 1.8, (240, 240), 2.9).cut(PHOTOGRAPH)[0],
        "a strip": View.centred(middle, 3, (240, 80)).cut(PHOTOGRAPH)[0],
        "one eye": View.centred(left, 6, (240, 180)).cut(PHOTOGRAPH)[0],
        "infrared, from below (rendered)": ray_traced(1, camera=(10, -40), gaze=(0, -8), distance=3),
    }
    paths = [Path(SCRATCH.name, f"{number}.png") for number in range(len(cases))]
    for path, picture in zip(paths, cases.values(), strict=True):
        write_image(path, picture)
    figure = Figure((11, 4.8), layout="constrained")
    results = {"meleye": list(map(DETECTOR, paths)), "MediaPipe": face_mesh(TEACHERS, paths)}
    for row, (name, found) in zip(figure.subplots(2, len(cases)), results.items(), strict=True):
        for axes, (title, picture), eyes in zip(row, cases.items(), found, strict=True):
            axes.imshow(picture, extent=(0, *picture.shape[1::-1], 0))
            axes.scatter(*eyes.landmarks.reshape(-1, 2).T, s=1.5, color="lime")
            axes.set_title(f"{title}\n{name} finds {len(eyes)}", fontsize=9)
            axes.set_axis_off()
    save_figure(figure, HERE / "hard_cases.jpg")


def numbered_landmarks() -> None:
    image = render_eye(EyeScene(size=(900, 480), width=760, centre=(450, 300), closure=-0.3, glints=0, noise=0))
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(image.pixels, extent=(0, 900, 480, 0))
    groups = {"gold": landmarks.OUTLINE, "lightskyblue": landmarks.IRIS_RIM}
    for number, place in enumerate(image.eyes[0].landmarks):
        colour = next((colour for colour, rows in groups.items() if number in rows), "lightpink")
        disc = {"boxstyle": "circle,pad=0.2", "facecolor": colour, "linewidth": 0}
        axes.text(*place, number, ha="center", va="center", fontsize=9, bbox=disc)
    axes.set_axis_off()
    save_figure(figure, HERE / "landmarks.png")


def network() -> None:
    model, figure = meleye.build_mel_yolo(), Figure((10, 3), layout="constrained")
    axes = figure.subplots()

    def node(x: float, y: float, title: str, layer: str, *sources: tuple[float, float]) -> tuple[float, float]:
        _, height, width, channels = model.get_layer(layer).output.shape
        box = {"boxstyle": "round", "facecolor": "aliceblue"}
        axes.text(x, y, f"{title}\n{width}×{height}×{channels}", ha="center", va="center", fontsize=9, bbox=box)
        for source in sources:
            axes.annotate("", (x, y), source, arrowprops={"arrowstyle": "->", "shrinkA": 22, "shrinkB": 36}, zorder=0)
        return x, y

    places = [node(0, 1, "picture", "standardise")]
    for stage in range(1, 6):
        blocks = [layer.name for layer in model.layers if layer.name.startswith(f"stage{stage}_")]
        places.append(node(stage, 1, f"sandglass ×{len(blocks)}", blocks[-1], places[-1]))
    pyramid = node(4, -0.5, "sum", "pyramid", places[4], node(5, 0.1, "1×1, doubled", "upsample", places[5]))
    for stride, source, x in ((32, places[5], 6.3), (16, pyramid, 2.7)):
        node(x, source[1] + 0.33, "box, score, class", f"box{stride}", source)
        node(x, source[1] - 0.33, "landmarks", f"landmarks{stride}", source)
    axes.set(xlim=(-0.5, 7), ylim=(-1.1, 1.6))
    axes.set_axis_off()
    save_figure(figure, HERE / "network.png")


def unwrapped() -> None:
    picture = render_eye(EyeScene(width=280, closure=-0.1)).pixels
    (found,) = meleye.IrisEnroller()(picture)
    strips = np.full((len(found.iris_crop), found.mask.shape[1] + 16), 255, np.uint8)
    strips[:64, 16:], strips[-64:, 16:] = found.unwrapped, 200 * found.mask
    write_image(HERE / "unwrapped.png", np.hstack([found.iris_crop[..., 0], strips]))


def report() -> None:
    times = np.arange(240) / 30
    dilations = 0.5 - 0.18 * np.exp(-np.maximum(times - 2.6, 0) / 1.5) * np.clip((times - 2) / 0.6, 0, 1)
    scenes = (
        EyeScene(yaw=(0, 12, -10)[int(time) // 3], dilation=dilation, closure=float(time % 3.5 > 3.3), seed=number)
        for number, (time, dilation) in enumerate(zip(times, dilations, strict=True))
    )
    meleye.analyse(zip((render_eye(scene).pixels for scene in scenes), times, strict=True)).save(
        Path(SCRATCH.name, "r")
    )
    options = ["--headless", "--disable-background-networking", "--hide-scrollbars", "--window-size=1000,1000"]
    options += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []  # root has none
    page = Path(SCRATCH.name, "r/report.html").as_uri()
    subprocess.run(["chromium", *options, f"--screenshot={HERE / 'report.png'}", page], check=True)


if __name__ == "__main__":
    for draw in (sample, demo, engine, hard_cases, numbered_landmarks, network, unwrapped, report):
        if draw.__name__ in sys.argv[2:] or not sys.argv[2:]:
            draw()
