"""Infrared eyeballs painted into real faces.

No public infrared set labels lids and corners, and no colour set shows the pupil's rim. A face's red channel with a
new eyeball between its lids looks infrared, and has all 29 points.
"""

import cv2
import numpy as np

from meleye.core import landmarks
from meleye.core.labels import EyeLabel
from meleye.core.subpixel import SHIFT, fixed, soft_edge


def repaint_eyeball(grey: np.ndarray, eye: EyeLabel, rng: np.random.Generator) -> None:
    """Paint into (height, width) float32 `grey`, and move the eye's pupil and iris points. Both change in place."""
    points = eye.landmarks
    width = landmarks.eye_width(points)
    low = np.maximum(eye.box[:2] - 0.12 * width, 0).astype(int)
    high = np.minimum(eye.box[2:] + 0.12 * width, grey.shape[::-1]).astype(int)
    if (high - low < 8).any():
        return
    region = grey[low[1] : high[1], low[0] : high[0]]
    local = points - low
    ball, local[landmarks.EYEBALL] = _eyeball(region, local, rng)

    opening = np.zeros(region.shape, np.uint8)
    cv2.fillPoly(opening, [fixed(local[landmarks.OUTLINE])], 255, cv2.LINE_AA, SHIFT)
    mask = opening.astype(np.float32) / 255
    lit = cv2.blur(np.roll(mask, max(1, int(0.03 * width)), axis=0), (int(0.07 * width) | 1,) * 2)
    ball *= 1 - rng.uniform(0.05, 0.6) * (1 - lit)  # the upper lid's shadow
    # The real corners stay, because the caruncle is what tells the side.
    along = (np.arange(region.shape[1], dtype=np.float32) + 0.5 - float(local[landmarks.OUTLINE, 0].mean())) / width
    mask = cv2.GaussianBlur(mask, (0, 0), max(0.5, 0.008 * width)) * np.clip((0.48 - np.abs(along)) / 0.1, 0, 1)
    region += mask * (ball - region)
    if width > 45 and rng.random() < 0.6:
        _draw_lashes(region, local, rng)
    eye.landmarks = local + low


def _eyeball(region: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An eyeball that fills `region`, and its (13, 2) points in the order of `landmarks.EYEBALL`."""
    width, axes = landmarks.eye_width(points), landmarks.eye_axes(points)
    skin = float(region.mean() + 0.5 * region.std())
    middle = (points[landmarks.UPPER_LID[3]] + points[landmarks.LOWER_LID[3]]) / 2
    gaze = np.array([np.clip(rng.normal(0, 0.11), -0.27, 0.27), rng.normal(-0.02, 0.04)])
    iris_centre, iris_radius = middle + width * gaze @ axes, width * rng.uniform(0.18, 0.3)
    pupil_centre, pupil_radius = (
        iris_centre + rng.normal(0, 0.03 * iris_radius, 2),
        iris_radius * rng.uniform(0.16, 0.66),
    )
    angle, squash = rng.uniform(0, np.pi), 1 - min(abs(rng.normal(0, 0.09)), 0.35)

    x = np.arange(region.shape[1], dtype=np.float32) + 0.5
    y = np.arange(region.shape[0], dtype=np.float32)[:, None] + 0.5
    cos, sin = float(np.cos(angle)), float(np.sin(angle))

    def polar(centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dx, dy = x - float(centre[0]), y - float(centre[1])
        return cv2.cartToPolar(dx * cos + dy * sin, (dy * cos - dx * sin) / squash)

    (from_iris, bearing), (from_pupil, _) = polar(iris_centre), polar(pupil_centre)
    reach = np.minimum(from_iris / iris_radius, 1.2)
    fibres = rng.standard_normal((5, 64), np.float32)[(reach * 4).astype(int), (bearing * 10).astype(int)]
    shading = 1 + rng.uniform(0, 0.1) * fibres + rng.uniform(-0.3, 0.15) * (reach**2 - 0.5)
    white = rng.uniform(0.55, 1.25)
    iris = skin * white * rng.uniform(0.28, 0.95) * shading  # some cameras hardly show its rim
    sclera = skin * white * (1 - rng.uniform(0.05, 0.5) * ((x - float(middle[0])) / (0.5 * width)) ** 2)
    ball = iris + (sclera - iris) * soft_edge(from_iris - iris_radius, max(1, iris_radius * rng.uniform(0.05, 0.3)))
    pupil = float(iris.mean()) * rng.uniform(0.03, 0.5)
    ball = (pupil + (ball - pupil) * soft_edge(from_pupil - pupil_radius, rng.uniform(1, 2))).astype(np.float32)
    for _ in range(rng.choice([0, 1, 1, 2, 2, 4, 8])):
        glint = fixed(iris_centre + rng.normal(0, 0.35 * iris_radius, 2)).tolist()
        cv2.circle(ball, glint, int(2**SHIFT * iris_radius * rng.uniform(0.03, 0.12)), 255, -1, cv2.LINE_8, SHIFT)

    roll = float(np.arctan2(axes[0, 1], axes[0, 0]))
    pupil_rim = landmarks.rim_points(pupil_centre, (pupil_radius, pupil_radius * squash), angle, roll)
    iris_rim = landmarks.rim_points(iris_centre, (iris_radius, iris_radius * squash), angle, roll)
    return cv2.GaussianBlur(ball, (3, 3), 0.45), np.vstack([pupil_centre, pupil_rim, iris_rim])


def _draw_lashes(region: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    width, axes = landmarks.eye_width(points), landmarks.eye_axes(points)
    strokes = np.zeros(region.shape, np.uint8)
    lids = (
        (landmarks.UPPER_LID, rng.integers(8, 40), rng.uniform(-1, 0.8)),
        (landmarks.LOWER_LID, rng.integers(14), 0.5),
    )
    for lid, count, droop in lids:
        place = rng.uniform(0, 6, count)
        roots = np.column_stack([np.interp(place, range(7), values) for values in points[lid].T])
        reach = np.column_stack(
            [(place - 3) * 0.015 + rng.normal(0, 0.02, count), droop * rng.uniform(0.04, 0.15, count)]
        )
        lashes = fixed(np.stack([roots, roots + width * reach @ axes], axis=1))
        cv2.polylines(strokes, list(lashes), False, 255, 1, cv2.LINE_AA, SHIFT)
    region *= 1 - strokes * np.float32(min(0.8, width / rng.uniform(100, 220)) / 255)
