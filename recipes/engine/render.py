"""One picture of a lifted portrait, and its exact labels."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from open_data.labelling import Portrait

from engine.camera import Camera, dot, sample, unit
from engine.eyeball import Eyeball
from engine.head import Head, lid_curves, lift
from engine.shots import Shot
from meleye.core import landmarks
from meleye.core.ellipses import rim_landmarks
from meleye.core.labels import LabelledImage
from meleye.core.subpixel import SHIFT, fixed, soft_edge
from meleye.datasets.formats.common.fitting import fit_rim, outline_from_lids
from meleye.datasets.synthetic import smooth_noise
from meleye.pipelines.tile import TrainingEye, blend

_HIDDEN_BELOW, _SEEN_ABOVE = 0.2, 0.7  # shares of an eye's outline that the nose leaves in sight
_NARROWEST = 0.35  # of its frontal width; a narrower eye is seen edge on


def render(portrait: Portrait, shot: Shot, rng: np.random.Generator) -> LabelledImage:
    """`portrait` as the camera of `shot` sees it."""
    head = lift(portrait, shot, rng)
    target = np.mean([ball.iris_centre for ball in head.eyeballs], 0)
    target += head.unit * (rng.normal(0, [0.06, 0.05, 0]) if shot.side else np.array([0, 0.9, 0.8]))
    camera = Camera(target, shot.camera, shot.distance * head.unit, shot.eye_width / head.unit, shot.size)
    lengths = camera.meet_surface(head.depth, head.unit * (1.8 if shot.side else 5))
    surface = camera.place + lengths[..., None] * camera.rays
    picture = sample(head.texture, surface) if shot.gaze is None else _light_close_up(head, camera, surface, shot, rng)
    eyes = [_label(head, eye, ball, camera, lengths) for eye, ball in zip(head.eyes, head.eyeballs, strict=True)]
    picture = cv2.GaussianBlur(picture, (0, 0), shot.defocus * rng.uniform(0.3, 0.7))
    pixels = (255 * np.clip(picture / 255, 0, 1) ** shot.gamma + 0.5).astype(np.uint8)
    return LabelledImage(Path(portrait.path.name), eyes, framing=None if shot.side else "face", pixels=pixels)


def _light_close_up(
    head: Head, camera: Camera, surface: np.ndarray, shot: Shot, rng: np.random.Generator
) -> np.ndarray:
    """(height, width, 3) float32, for the (height, width, 3) places at which the rays meet the `surface`."""
    (eye,), (ball,) = head.eyes, head.eyeballs
    upper, lower = lid_curves(eye)
    outline = fixed(np.vstack([upper, lower[::-1]]))
    opening = cv2.fillPoly(np.zeros(head.depth.shape, np.uint8), [outline], 255, cv2.LINE_AA, SHIFT) / np.float32(255)
    opening *= shot.closure < 1
    skin, level = _skin(head, opening, shot, rng)

    lamp = ball.centre + max(3, shot.distance / 2) * head.unit * unit(-camera.axes[2] + rng.normal(0, 0.3, 3))
    slopes = [sample(cv2.Sobel(head.depth, -1, *order, scale=1 / 8), surface) for order in ((1, 0), (0, 1))]
    facing = np.maximum(dot(unit(np.dstack([*slopes, -np.ones_like(slopes[0])])), unit(lamp - surface)), 0)
    falloff = dot(lamp - ball.iris_centre, lamp - ball.iris_centre) / dot(lamp - surface, lamp - surface)
    light = np.float32((0.35 + 0.75 * facing) * falloff) ** (rng.uniform(0.5, 1.3) if shot.infrared else 0.4)
    picture = sample(skin, surface) * light[..., None]

    seen = sample(opening, surface)
    left, top, width, height = cv2.boundingRect((seen > 0).astype(np.uint8))
    if width:
        near = np.s_[top : top + height, left : left + width]
        inside = ball.shade(camera, camera.rays[near], lamp, rng)
        inside *= rng.uniform(0.6, 1.2) if shot.infrared else rng.uniform(0.9, 1.25) * max(1, 120 / level) ** 0.7
        lit = cv2.blur(np.roll(opening, head.unit // 40, 0), (head.unit // 10 | 1,) * 2)
        inside *= 1 - rng.uniform(0.1, 0.6) * (1 - sample(lit, surface[near]))[..., None]  # the lids' shadow
        # The photograph's own corners stay, since the caruncle tells the side.
        off_middle = np.abs(surface[near][..., 0] - upper[len(upper) // 2, 0]) / (upper[-1, 0] - upper[0, 0])
        on_iris = np.linalg.norm(surface[near] - ball.iris_centre, axis=2) < 1.25 * ball.iris_radius
        blend(picture[near], inside, np.float32(seen[near] * np.maximum(soft_edge(0.44 - off_middle, 0.1), on_iris)))
    if shot.lashes:
        blend(picture, rng.uniform(0.03, 0.4) / shot.lashes, _lashes(head, camera, upper, lower, shot, rng))
    return picture * np.float32(255 * shot.exposure if shot.infrared else level)


def _skin(head: Head, opening: np.ndarray, shot: Shot, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The texture over the level of its skin, and that level. In infrared all skin is pale and even."""
    level = float(np.percentile(head.texture[::8, ::8, 0], 60)) + 5
    skin = (head.texture + 3) / np.float32(level)
    if shot.infrared:
        red = skin[..., 0] / cv2.blur(skin[..., 0], (head.unit | 1,) * 2) ** rng.uniform(0.3, 0.9)
        skin = cv2.merge([np.minimum(red, 1.5) ** rng.uniform(0.3, 0.9)] * 3)
    # An enlarged portrait lacks what a close camera sees: pores and creases, and the lids' wet margins.
    pores = cv2.resize(smooth_noise(rng, (128, 192), (0.6, rng.uniform(0.6, 3))), opening.shape[::-1])
    margin = cv2.blur(cv2.dilate(opening, np.ones((rng.integers(3, 10), 3), np.uint8)), (3, 3))
    blend(skin, rng.uniform(0.6, 1.15), margin * np.float32(rng.uniform(0, 0.9 if shot.infrared else 0.3)))
    return skin * (1 + np.float32(rng.uniform(0, 0.05)) * pores[..., None]), level


def _lashes(
    head: Head, camera: Camera, upper: np.ndarray, lower: np.ndarray, shot: Shot, rng: np.random.Generator
) -> np.ndarray:
    """(height, width) opacity. Each lash leaves its lid forward, and curls away from the eye."""
    strokes, outward = np.zeros(camera.size[::-1], np.uint8), 1 if shot.side == "left" else -1
    length, droop = head.unit * rng.uniform(0.13, 0.25) * shot.lashes**0.4, rng.normal(0.05, 0.3) + max(shot.closure, 0)
    for lid, count, size, start, curl in ((upper, 75, 1, droop, -rng.uniform(0.3, 1.4)), (lower, 28, 0.6, 0.5, 0.6)):
        along = rng.uniform(0.15, 0.97, round(count * rng.uniform(0.5, 1.2)))
        places = (along if outward > 0 else 1 - along) * (len(lid) - 1)
        roots = np.column_stack([np.interp(places, range(len(lid)), values) for values in lid.T])
        roots[:, 1] += np.sign(curl) * head.unit * rng.uniform(0.01, 0.045, len(along))
        sweep = outward * (1.1 * along - 0.4) + rng.normal(0, 0.14, len(along))
        sweep += 0.25 * (shot.lashes > 1) * np.sin(70 * along)  # mascara makes clumps
        angles = start + rng.normal(0, 0.15, (len(along), 1)) + curl * np.linspace(0, 1, 4)
        steps = np.dstack([sweep[:, None] + 0 * angles, np.sin(angles), -np.cos(angles)])
        steps *= length * size / 4 * rng.uniform(0.5, 1.1, (len(along), 1, 1))
        hairs = head.raised(roots)[:, None] + np.pad(steps.cumsum(1), ((0, 0), (1, 0), (0, 0)))
        lines = fixed(camera.project(hairs))
        thickness = shot.lashes * size * shot.eye_width / 150  # pixels; a thinner line than one is fainter
        for part, width in ((lines[:, 2:], thickness / 2), (lines[:, :3], thickness)):
            cv2.polylines(strokes, list(part), False, 230 * min(1, width), max(1, int(width)), cv2.LINE_AA, SHIFT)
    return strokes / np.float32(255)


def _label(head: Head, eye: TrainingEye, ball: Eyeball, camera: Camera, lengths: np.ndarray) -> TrainingEye:
    """`eye` in the picture whose rays have these `lengths`."""
    raised = [head.raised(lid) for lid in lid_curves(eye)]
    lids = [camera.project(lid) for lid in raised]
    behind = np.linalg.norm(raised - camera.place, axis=2) - sample(lengths, np.array(lids))
    in_sight = np.mean(behind < 0.3 * head.unit)
    # From the side, the ball hides the far corner, and the eye ends where the lids turn out of sight.
    lids = [lid[lid[:, 0].argmin() : max(lid[:, 0].argmin() + 2, lid[:, 0].argmax() + 1)] for lid in lids]
    lids[0][[0, -1]] = lids[1][[0, -1]] = (lids[0][[0, -1]] + lids[1][[0, -1]]) / 2
    points, outline = np.full((landmarks.COUNT, 2), np.nan), outline_from_lids(*lids)
    points[landmarks.OUTLINE] = (
        camera.project(head.raised(eye.landmarks[landmarks.OUTLINE])) if outline is None else outline
    )
    roll = landmarks.eye_roll(points)
    if not np.isnan(eye.landmarks[landmarks.IRIS_RIM]).any():
        if ball.shot.gaze is None:
            pupil, iris = None, fit_rim(camera.project(head.raised(eye.landmarks[landmarks.IRIS_RIM])))
        else:
            pupil, iris = ball.rims(camera)
        for rim, ellipse in ((landmarks.IRIS_RIM, iris), (landmarks.PUPIL_RIM, pupil)):
            if ellipse:
                points[rim], points[landmarks.PUPIL_CENTRE] = rim_landmarks(ellipse, roll), ellipse.centre
    is_wide = landmarks.eye_width(points) > _NARROWEST * ball.shot.eye_width
    visible = False if in_sight < _HIDDEN_BELOW else True if in_sight > _SEEN_ABOVE and is_wide else None
    # Whether it is open is the lids' own matter, however the camera foreshortens them.
    odds = landmarks.open_probability(eye.landmarks)
    is_open = None if 0.1 < odds < 0.9 else odds > 0.5
    box, points = landmarks.eye_box(points), landmarks.renumber(points, eye.side)
    person = None if ball.shot.side else eye.person
    return replace(
        eye, box=box, landmarks=points, roll=roll, visible=visible, open=is_open, person=person, resolution=np.inf
    )
