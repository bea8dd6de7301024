"""Lifting a labelled portrait: its pixels as a texture, and Face Mesh's points as a depth map."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from open_data.labelling import Portrait
from scipy.interpolate import LinearNDInterpolator, PchipInterpolator
from scipy.ndimage import distance_transform_edt

from engine.camera import sample
from engine.eyeball import Eyeball
from engine.shots import Shot
from meleye.core import boxes, landmarks
from meleye.core.view import View
from meleye.pipelines.painting.lids import move_upper_lid
from meleye.pipelines.tile import TrainingEye, cut_tile, has_lids

_DEPTH_SIDE = 160  # of a portrait's depth map
_LID_THICKNESS = 0.055  # in eye widths; enough to clear the cornea
_LID_POINTS = 33


@dataclass(eq=False)
class Head:
    texture: np.ndarray  # (height, width, 3) float32
    depth: np.ndarray  # (height, width) float32
    eyes: list[TrainingEye]  # with landmarks in image order
    eyeballs: list[Eyeball]
    unit: float  # an eye's width

    def raised(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) points of the texture, as (n, 3) points on the surface."""
        return np.column_stack([points, sample(self.depth, points[None])[0]])


def can_be_lifted(portrait: Portrait, least_width: float) -> bool:
    """Whether it faces the camera with bare, open eyes of `least_width` pixels."""
    if not all(has_lids(eye) and eye.visible and eye.glasses is False and eye.iris for eye in portrait.eyes):
        return False
    narrower, wider = sorted(landmarks.eye_width(eye.landmarks) for eye in portrait.eyes)
    is_open = min(landmarks.openness(eye.landmarks) for eye in portrait.eyes) > 0.22
    return is_open and narrower > max(least_width, 0.86 * wider) and not len(portrait.ignore)


def lift(portrait: Portrait, shot: Shot, rng: np.random.Generator) -> Head:
    """The part of `portrait` that `shot` can see, with the lids where it has them."""
    right, left = (boxes.centres(eye.box) for eye in portrait.eyes)
    width = np.mean([landmarks.eye_width(eye.landmarks) for eye in portrait.eyes])
    centre, unit, extent = (right + left) / 2, 40, (10, 11)
    if shot.side:
        centre, unit, extent = left if shot.side == "left" else right, 112, (3.6, 3)
    size = round(unit * extent[0]), round(unit * extent[1])
    level = View.centred(centre, unit / width, size, np.arctan2(*(left - right)[::-1]))
    linear = np.diag([1, shot.stretch]) @ level.linear
    view = View(linear, np.divide(size, 2) - linear @ centre, size)
    tile = cut_tile(portrait, portrait.pixels, view)
    eyes, texture = [eye for eye in tile.eyes if shot.side in (None, eye.side)], tile.pixels.astype(np.float32)

    to_map = view.linear / _map_scale(portrait)
    matrix = np.column_stack([to_map, view.offset + to_map.sum(1) / 2 - 0.5])
    depth = cv2.warpAffine(_depth_map(portrait), matrix, size, borderMode=cv2.BORDER_REPLICATE) * np.float32(view.scale)
    depth = cv2.blur(depth, (unit // 5 | 1,) * 2)
    eyeballs = [_wrap_eyeball(depth, eye, shot, rng) for eye in eyes]
    skin = rng.uniform(0.15, 0.3) if shot.closure > 0 else 0.4
    for eye in eyes:
        move_upper_lid(texture, eye, shot.closure, skin)
    return Head(texture, depth, eyes, eyeballs, unit)


def lid_curves(eye: TrainingEye) -> list[np.ndarray]:
    """Close points along the upper and the lower lid, (n, 2) each, from corner to corner."""
    ends = landmarks.INNER_CORNER, landmarks.OUTER_CORNER
    lids = (eye.landmarks[[ends[0], *lid, ends[1]]] for lid in (landmarks.UPPER_LID, landmarks.LOWER_LID))
    return [PchipInterpolator(range(9), lid)(np.linspace(0, 8, _LID_POINTS)) for lid in lids]


def _map_scale(portrait: Portrait) -> float:
    return _DEPTH_SIDE / max(portrait.pixels.shape)


@lru_cache(1)
def _depth_map(portrait: Portrait) -> np.ndarray:
    """A small map of all of `portrait`, in its pixels. Beyond the mesh, the head falls away to a wall."""
    mesh, scale = portrait.mesh[:468], _map_scale(portrait)
    places = (np.arange(_DEPTH_SIDE) + 0.5) / scale
    depth = LinearNDInterpolator(mesh[:, :2], mesh[:, 2])(*np.meshgrid(places, places))
    away, nearest = distance_transform_edt(np.isnan(depth), return_indices=True)
    wall = mesh[:, 2].max() + 0.35 * np.ptp(mesh[:, 0])
    return np.minimum(depth[tuple(nearest)] + 2.2 * away / scale, wall).astype(np.float32)


def _wrap_eyeball(depth: np.ndarray, eye: TrainingEye, shot: Shot, rng: np.random.Generator) -> Eyeball:
    """Put a ball behind `eye`, and shape `depth` around it, in place. The mesh is nearly flat there."""
    points, width = eye.landmarks, landmarks.eye_width(eye.landmarks)
    outward = 1 if eye.side == "left" else -1
    middle = points[[landmarks.INNER_CORNER, landmarks.OUTER_CORNER]].mean(0)
    middle += width * np.array([0.035 * outward, -0.07 * shot.stretch])
    iris_radius = width * np.clip(rng.normal(0.225, 0.018), 0.19, 0.27)
    shell = Eyeball.RADIUS * iris_radius + _LID_THICKNESS * width
    z = float(sample(depth, middle[None, None])[0, 0]) + shell - width * rng.uniform(-0.03, 0.08)
    x = np.arange(depth.shape[1], dtype=np.float32) + np.float32(0.5 - middle[0])
    y = np.arange(depth.shape[0], dtype=np.float32)[:, None] + np.float32(0.5 - middle[1])
    # The inner corner stands further forward than the outer.
    floor = shell * np.clip(0.5 - 0.25 * outward * x / width, 0.3, 0.7)
    bulge = (np.maximum(shell**2 - x * x - y * y, 0) ** 2 + floor**4) ** 0.25
    share = np.clip(2.5 - 1.5 * np.hypot(x / (0.56 * width), y / (0.34 * width)), 0, 1)
    depth += (share * share * (3 - 2 * share) * (z - bulge - depth)).astype(np.float32)
    return Eyeball(np.append(middle, z), iris_radius, shot)
