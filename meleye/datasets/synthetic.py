"""Eyes drawn from nothing, with every landmark known: for tests, notebooks and measuring against the truth.

The iris is a flat disc on a ball that turns behind the lids, seen from far away. Lengths are in eye widths unless
they say otherwise, in the eye's frame: `along` runs from the inner corner (-0.5) to the outer (0.5), `down` across.
"""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.subpixel import SHIFT, fixed, soft_edge

_SKIN_TONES = np.array([[236, 196, 176], [214, 164, 134], [172, 120, 88], [112, 76, 58]])
_IRIS_COLOURS = np.array([[104, 132, 158], [112, 126, 92], [134, 100, 58], [92, 58, 34]])
_PICTURES_OF_A_PERSON = 4


@dataclass(frozen=True, kw_only=True)
class EyeScene:
    """Everything that decides a rendered picture. Angles are in degrees, and signed as in `Measurements`."""

    size: tuple[int, int] = (320, 240)  # the picture's width and height
    width: float = 160.0  # corner to corner, in pixels
    centre: tuple[float, float] | None = None  # the middle of the corners; the picture's middle by default
    side: str = "left"
    roll: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0
    dilation: float = 0.4  # the pupil's diameter over the iris's
    closure: float = 0.0  # 0 at rest, 1 shut, below 0 staring
    person: int = 0  # seeds the iris's texture, the eye's shape and the colours
    infrared: bool = True
    iris_colour: tuple[int, int, int] | None = None  # RGB in visible light; the person's own by default
    glasses: bool = False
    tint: float = 0.0  # the share of light that the glasses hold back
    glints: int = 2
    blur: float = 0.6  # a Gaussian's deviation, in pixels
    noise: float = 2.0  # in grey levels
    seed: int = 0  # of the noise and the lighting

    def __post_init__(self) -> None:
        if self.side not in ("left", "right"):
            raise InputError(f"side is {self.side!r}. Give 'left' or 'right'.")
        if not (min(self.size) >= 1 and self.width > 0):
            raise InputError(f"size is {self.size} and width {self.width}. Give positive numbers of pixels.")
        if not 0 < self.dilation < 1:
            raise InputError(f"dilation is {self.dilation}. Give the pupil's share of the iris, between 0 and 1.")
        if not (abs(self.yaw) < 90 and abs(self.pitch) < 90):
            raise InputError(f"yaw is {self.yaw} and pitch {self.pitch}. Give degrees between -90 and 90.")


@dataclass(eq=False)
class RenderedImage(LabelledImage):
    """A labelled picture, and the scene that it shows."""

    scene: EyeScene = field(default_factory=EyeScene)


class _Person:
    """The anatomy and colours that stay the same from picture to picture."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self.iris_radius = rng.uniform(0.2, 0.235)
        self.turning_radius = self.iris_radius * rng.uniform(1.7, 1.9)
        self.rest = (rng.normal(0.04, 0.012), rng.normal(-0.08, 0.012))
        self.upper, self.lower = rng.uniform(0.24, 0.31), rng.uniform(0.11, 0.16)
        self.crease, self.brow = rng.uniform(0.07, 0.15), rng.uniform(0.58, 0.75)
        tone = rng.uniform(0, 3)
        self.skin = np.array([np.interp(tone, range(4), channel) for channel in _SKIN_TONES.T])
        self.iris = _IRIS_COLOURS[rng.integers(4)] * rng.uniform(0.85, 1.15)
        self.infrared_iris = rng.uniform(70, 120)
        self.lashes = rng.random((70, 3))
        self.blotches = smooth_noise(rng, (128, 128), 5) * 0.025 + smooth_noise(rng, (128, 128), 0.6) * 0.02
        # Rows run from the pupil's rim to the iris's, columns once around.
        reach = np.linspace(0, 1, 32, dtype=np.float32)[:, None]
        fibres, crypts = smooth_noise(rng, (32, 256), (5, 0.9)), smooth_noise(rng, (32, 256), (1.8, 2.5))
        self.texture = (1 + 0.08 * fibres + 0.1 * crypts) * (1.08 - 0.3 * reach**4)

    def lids(self, along: np.ndarray, scene: EyeScene) -> tuple[np.ndarray, np.ndarray]:
        """How far down the upper and the lower lid's edges lie. Both follow the gaze up and down."""
        arch = np.maximum(1 - 4 * along**2, 0)
        tear_duct = 1 - 0.3 * np.exp(-(((along + 0.42) / 0.1) ** 2))
        lift = self.turning_radius * math.sin(math.radians(scene.pitch))
        lower = (self.lower - 0.3 * lift) * arch * (1 + 0.45 * along) * tear_duct
        upper = -(self.upper + 0.6 * lift) * arch * (1 - 0.2 * along) * tear_duct
        return upper + min(scene.closure, 1) * (lower - upper), lower


_person = lru_cache(16)(_Person)


def render_eye(scene: EyeScene) -> RenderedImage:
    """Draw `scene`. The eye is labelled open until a lid covers the pupil's centre; once shut, it has no rims."""
    person, rng = _person(scene.person), np.random.default_rng([scene.seed, 2])
    centre = np.divide(scene.size, 2) if scene.centre is None else np.array(scene.centre, float)
    cos, sin = math.cos(math.radians(scene.roll)), math.sin(math.radians(scene.roll))
    outward = 1 if scene.side == "left" else -1
    to_pixels = scene.width * np.array([[outward * cos, outward * sin], [-sin, cos]])
    (a, b), (c, d) = np.linalg.inv(to_pixels).tolist()
    x = np.arange(scene.size[0], dtype=np.float32) + 0.5 - float(centre[0])
    y = np.arange(scene.size[1], dtype=np.float32)[:, None] + 0.5 - float(centre[1])
    along, down = a * x + c * y, b * x + d * y

    label = _label(scene, person, centre, to_pixels)
    skin = np.full(3, 165.0) if scene.infrared else person.skin
    picture = cv2.merge([_skin_shade(along, down, scene, person, rng)] * 3)
    picture = cv2.multiply(picture, (*skin.tolist(), 0))
    left, top, right, bottom = np.clip(label.box, 0, [*scene.size, *scene.size]).astype(int)
    if right > left and bottom > top:
        near = np.s_[top:bottom, left:right]
        _paint_eyeball(picture[near], along[near], down[near], scene, person, rng)

    shade = _lash_shade(scene, person, centre, to_pixels)
    if scene.glasses:
        lens = np.sqrt(np.sqrt(np.square(np.square((along - 0.08) / 0.88)) + np.square(np.square(down / 0.58))))
        shade *= (1 - 0.85 * soft_edge(0.04 - np.abs(lens - 1), 0.02)) * (1 - scene.tint * soft_edge(1 - lens, 0.02))
    picture *= cv2.merge([shade] * 3)
    if scene.blur > 0:
        picture = cv2.GaussianBlur(picture, (0, 0), scene.blur)
    picture += cv2.merge([scene.noise * rng.standard_normal(shade.shape, np.float32)] * 3)
    pixels = np.clip(picture + 0.5, 0, 255).astype(np.uint8)
    path = Path(f"rendered_{scene.person}_{scene.seed}.png")
    return RenderedImage(path, [label], subject=f"rendered_{scene.person}", pixels=pixels, scene=scene)


def _iris_pose(scene: EyeScene, person: _Person) -> tuple[np.ndarray, np.ndarray]:
    """The (2,) centre of iris and pupil in the eye's frame, and the (2,) part of the gaze that lies in that frame."""
    yaw, pitch = math.radians(scene.yaw if scene.side == "left" else -scene.yaw), math.radians(scene.pitch)
    lean = np.array([math.sin(yaw) * math.cos(pitch), -math.sin(pitch)])
    return person.rest + person.turning_radius * lean, lean


def _label(scene: EyeScene, person: _Person, centre: np.ndarray, to_pixels: np.ndarray) -> EyeLabel:
    points, along = np.zeros((landmarks.COUNT, 2)), np.arange(-3, 4) / 8
    points[[landmarks.INNER_CORNER, landmarks.OUTER_CORNER], 0] = -0.5, 0.5
    for lid, down in zip((landmarks.UPPER_LID, landmarks.LOWER_LID), person.lids(along, scene), strict=True):
        points[lid] = np.column_stack([along, down])
    middle, lean = _iris_pose(scene, person)
    points[landmarks.PUPIL_CENTRE] = middle
    for rim, share in ((landmarks.IRIS_RIM, 1), (landmarks.PUPIL_RIM, scene.dilation)):
        radius = share * person.iris_radius
        radii = (radius * math.sqrt(1 - lean @ lean), radius)
        points[rim] = landmarks.rim_points(middle, radii, math.atan2(lean[1], lean[0]), 0)
    upper, lower = person.lids(points[:, 0], scene)
    hidden = (points[:, 1] <= upper) | (points[:, 1] >= lower)
    hidden[landmarks.OUTLINE] = False
    points = points @ to_pixels + centre
    is_open = not hidden[landmarks.PUPIL_CENTRE]
    if scene.closure >= 1:  # nothing in the picture tells where the eyeball points
        points[landmarks.EYEBALL], hidden[:] = np.nan, False
    return EyeLabel(landmarks.eye_box(points), points, scene.side, scene.glasses, is_open, hidden=hidden)


def _skin_shade(
    along: np.ndarray, down: np.ndarray, scene: EyeScene, person: _Person, rng: np.random.Generator
) -> np.ndarray:
    """(height, width) brightness of the skin around 1: socket, crease, brow, and the side of the nose."""
    # Drawn on a fixed grid that reaches two widths each way, so a large picture costs little more than a small one.
    u = np.linspace(-2, 2, 256, dtype=np.float32)
    v = u[:, None]
    arch, reach = 1 - 2.6 * u**2, _bell(u, 0.62) ** 0.5
    shade = 1 - 0.2 * _bell(u + 0.12, 0.7) * _bell(v + 0.08, 0.36) - 0.2 * _bell(u + 0.6, 0.17) * _bell(v + 0.1, 0.35)
    shade += 0.12 * _bell(u + 1.1, 0.22) * _bell(v - 0.3, 0.9) + 0.08 * _bell(u - 0.2, 0.6) * _bell(v - 0.7, 0.3)
    crease = -(person.upper + person.crease) * arch
    shade *= 1 - 0.3 * (1 - 0.6 * min(max(scene.closure, 0), 1)) * reach**3 * _bell(v - crease, 0.028)
    shade *= 1 - 0.1 * reach**4 * _bell(v - (person.lower + 0.14) * arch, 0.04)
    blotches = cv2.resize(person.blotches, (256, 256))
    brow = _bell(v + person.brow - 0.22 * (u - 0.15) ** 2, 0.11) * np.exp(-np.square(np.square((u - 0.08) / 0.75)))
    shade *= (1 + blotches) * (1 - brow * np.clip(0.55 + 5 * blotches, 0, 0.9))
    shade *= 1 + rng.normal(0, 0.05) * u + rng.normal(0, 0.04) * v
    grid = [(place + 2) * (255 / 4) for place in (along, down)]
    return cv2.remap(shade.astype(np.float32), *grid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _paint_eyeball(
    region: np.ndarray, along: np.ndarray, down: np.ndarray, scene: EyeScene, person: _Person, rng: np.random.Generator
) -> None:
    """Paint what lies between the lids into (h, w, 3) `region`, in place."""
    pixel = 1 / scene.width
    middle, lean = _iris_pose(scene, person)
    # Undo the foreshortening, which acts along the lean alone.
    ahead = math.sqrt(1 - lean @ lean)
    (a, b), (c, d) = ((np.eye(2) + np.outer(lean, lean) / (ahead * (1 + ahead))) / person.iris_radius).tolist()
    u, v = along - float(middle[0]), down - float(middle[1])
    outward = 1 if scene.side == "left" else -1
    reach, bearing = cv2.cartToPolar(outward * (a * u + b * v), c * u + d * v)
    rows = np.clip((reach - scene.dilation) * (31 / (1 - scene.dilation)), 0, 31, dtype=np.float32)
    texture = cv2.remap(person.texture, bearing * (128 / math.pi), rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    colours = np.array([[218, 208, 202], [196, 122, 116], scene.iris_colour or person.iris, [14, 12, 14]], np.float32)
    if scene.infrared:
        colours[:] = np.array([175, 150, person.infrared_iris, 16])[:, None]
    sclera, tear_duct, iris, pupil = colours
    ball = (1 - 1.3 * along**2)[..., None] * sclera
    ball += soft_edge(-0.4 - along, 0.05)[..., None] * (0.8 * tear_duct - ball)
    softness = pixel / person.iris_radius
    ball += soft_edge(1 - reach, max(softness, 0.07))[..., None] * (texture[..., None] * iris - ball)
    ball += soft_edge(scene.dilation - reach, softness)[..., None] * (pupil - ball)
    upper, lower = person.lids(along, scene)
    ball *= (1 - 0.45 * np.exp(-np.maximum(down - upper, 0) / 0.04))[..., None]
    for x, y in (middle - 0.45 * person.turning_radius * lean + rng.normal(0, 0.045, (scene.glints, 2))).tolist():
        ball += soft_edge(0.014 - np.hypot(along - x, down - y), pixel)[..., None] * (255 - ball)

    opening = np.maximum(soft_edge(down - upper, pixel) - soft_edge(down - lower, pixel), 0)
    region += opening[..., None] * (ball - region)
    ends = soft_edge(0.52 - np.abs(along), 0.06) * (0.75 + 0.5 * along)
    region *= (1 - ends * (0.8 * _bell(down - upper + 0.014, 0.018) + 0.25 * _bell(down - lower - 0.02, 0.014)))[
        ..., None
    ]


def _lash_shade(scene: EyeScene, person: _Person, centre: np.ndarray, to_pixels: np.ndarray) -> np.ndarray:
    """(height, width) share of the light that gets past the lashes."""
    place, length, sway = person.lashes.T
    along = 0.82 * place - 0.33
    is_upper = np.arange(len(along)) < 50
    upper, lower = person.lids(along, scene)
    roots = np.column_stack([along, np.where(is_upper, upper - 0.012, lower + 0.025)])
    droop = np.where(is_upper, 2 * min(max(scene.closure, 0), 1) - 1, 0.5) * (0.04 + 0.06 * length)
    sweep = 0.14 * along + 0.04 * (sway - 0.4)
    bends, tips = np.column_stack([0.4 * sweep, 0.3 * droop + 0.008]), np.column_stack([sweep, droop])
    lashes = np.stack([roots, roots + bends, roots + tips], axis=1) @ to_pixels + centre
    strokes = np.zeros(scene.size[::-1], np.uint8)
    cv2.polylines(strokes, list(fixed(lashes)), False, 255, max(1, round(scene.width / 300)), cv2.LINE_AA, SHIFT)
    return 1 - strokes * np.float32(min(0.65, scene.width / 320) / 255)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], blur: float | tuple[float, float]) -> np.ndarray:
    """Noise of deviation 1 that wraps around at its edges. `blur` is in cells: down the rows, then along them."""
    rows, columns = np.broadcast_to(blur, 2) * np.pi * 2**0.5
    gain = np.exp(-((np.fft.fftfreq(shape[0])[:, None] * rows) ** 2) - (np.fft.rfftfreq(shape[1]) * columns) ** 2)
    noise = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(shape)) * gain, shape)
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)


def _bell(distance: np.ndarray, reach: float) -> np.ndarray:
    return np.exp(-np.minimum(np.square(distance / reach), 20))


def synthetic_eyes(
    count: int = 64, seed: int = 0, size: tuple[int, int] = (320, 240), **fixed: Any
) -> list[RenderedImage]:
    """`count` pictures of one eye each, held in memory. Each has its `scene`: gaze, dilation, texture and the rest.

    Half are infrared, a sixth have glasses and a tenth are shut. Any other field of `EyeScene` can be `fixed`:
    `synthetic_eyes(20, infrared=True, closure=0)`.
    """
    rng = np.random.default_rng(seed)
    pictures = []
    for index in range(count):
        scene = EyeScene(
            size=size,
            width=min(size[0], size[1] * 4 / 3) * rng.uniform(0.25, 0.6),
            centre=(size[0] * rng.uniform(0.42, 0.58), size[1] * rng.uniform(0.45, 0.62)),
            side="left" if rng.random() < 0.5 else "right",
            roll=rng.normal(0, 6),
            yaw=rng.uniform(-25, 25),
            pitch=rng.uniform(-15, 15),
            dilation=rng.uniform(0.22, 0.65),
            closure=rng.uniform(-0.2, 0.2) if rng.random() < 0.9 else 1.0,
            person=seed * 1_000_000 + index // _PICTURES_OF_A_PERSON,
            infrared=rng.random() < 0.5,
            glasses=rng.random() < 1 / 6,
            glints=int(rng.integers(1, 4)),
            blur=rng.uniform(0.5, 1.1),
            noise=rng.uniform(1, 4),
            seed=seed * 1_000_000 + index,
        )
        pictures.append(render_eye(replace(scene, **fixed)))
    return pictures
