"""Scenes that the open sources lack: groups of people, and man-made clutter."""

import string
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.pipelines.tile import blend, box_width, cut_tile

_SIZE = (512, 384)
_HEAD = (6.5, 9)  # the width and height of a pasted head and its shoulders, in widths of an eye's box


def clutter(photographs: Sequence[LabelledImage], rng: np.random.Generator) -> LabelledImage:
    """Overlapping shapes of every size (the dead leaves model), with lettering, in a photograph's colours."""
    picture = cv2.resize(photographs[rng.integers(len(photographs))].pixels, _SIZE)
    colours = picture[rng.integers(_SIZE[1], size=500), rng.integers(_SIZE[0], size=500)] * rng.uniform(
        0.2, 1.5, (500, 1)
    )
    for colour, size in zip(colours.tolist(), np.sort(3 * rng.uniform(0.02, 1, 500) ** -1.0)[::-1], strict=True):
        place, sides = rng.integers(_SIZE), (size * np.exp(rng.normal(0, 0.6, 2))).astype(int) + 1
        kind, line = rng.integers(5), int(rng.choice([-1, -1, 1, 2, 4]))
        for corner in [place + step * np.array([3 * sides[0], 0]) for step in range(rng.choice([1, 1, 2, 4]))]:
            if kind < 2:
                cv2.rectangle(picture, (corner - sides).tolist(), (corner + sides).tolist(), colour, line)
            elif kind < 4:
                cv2.ellipse(
                    picture, corner.tolist(), sides.tolist(), rng.normal(0, 20), 0, 360, colour, line, cv2.LINE_AA
                )
            else:
                text = "".join(rng.choice(list(string.ascii_letters + string.digits), 3))
                cv2.putText(picture, text, corner.tolist(), cv2.FONT_HERSHEY_SIMPLEX, size / 15, colour, 1, cv2.LINE_AA)
    return LabelledImage(Path("clutter.png"), pixels=cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.5)))


def group(
    portraits: Sequence[LabelledImage], backgrounds: Sequence[LabelledImage], rng: np.random.Generator
) -> LabelledImage:
    """Portraits of one size on a background, in rows, with soft edges so that no frame gives them away."""
    picture = cv2.resize(backgrounds[rng.integers(len(backgrounds))].pixels, _SIZE).astype(np.float32)
    width = np.exp(rng.uniform(np.log(9), np.log(24)))
    cell, eyes, ignore = (width * np.array(_HEAD)).astype(int), [], [np.zeros((0, 4))]
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in cell))
    for person, place in enumerate(np.ndindex(*(_SIZE // cell))):
        if person and rng.random() < 0.45:
            continue
        portrait, corner = portraits[rng.integers(len(portraits))], place * cell
        middle = np.mean([boxes.centres(eye.box) for eye in portrait.eyes], 0)
        scale = width * rng.uniform(0.65, 1.05) / max(map(box_width, portrait.eyes))
        middle += cell * rng.uniform([-0.08, 0.03], [0.08, 0.14]) / scale
        view = View.centred(middle, scale, tuple(cell.tolist()), rng.normal(0, 0.12))
        tile = cut_tile(portrait, portrait.pixels, view)
        cover = np.clip((1 - np.hypot(x, y)) / rng.uniform(0.05, 0.3), 0, 1) * cv2.blur(np.float32(tile.inside), (5, 5))
        region = picture[corner[1] :, corner[0] :][: cell[1], : cell[0]]
        blend(region, tile.pixels * np.float32(rng.uniform(0.55, 1.15)), cover)
        shift = np.tile(corner, 2)
        ignore.append(np.clip(tile.ignore, 0, np.tile(cell, 2)) + shift)
        for eye in tile.eyes:
            points = landmarks.renumber(eye.landmarks + corner, eye.side)
            eyes.append(replace(eye, box=eye.box + shift, landmarks=points, person=person))
    pixels = np.minimum(picture, 255).astype(np.uint8)
    return LabelledImage(Path("group.png"), eyes, ignore=np.vstack(ignore), framing="scene", pixels=pixels)
