"""What decides a rendered picture, and the cameras that the engine stands in for."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Shot:
    """Angles are in degrees. A positive yaw is toward the picture's right, and a positive pitch is upward."""

    size: tuple[int, int] = (192, 144)
    eye_width: float = 110  # pixels that an eye would span, seen from the front
    side: str | None = "left"  # the eye that the camera is on; `None` for the whole face
    camera: tuple[float, float] = (0, 0)  # the yaw and pitch of its place, seen from the head
    distance: float = 20  # in eye widths
    gaze: tuple[float, float] | None = (0, 0)  # `None` keeps the photograph's own eyeball
    closure: float = 0  # 1 is shut, and below 0 is a stare
    stretch: float = 1  # of the face's height, for narrow and round eyes
    dilation: float = 0.4  # the pupil's diameter over the iris's
    refraction: float = 1.336  # the index of the aqueous humour
    infrared: bool = True
    bright_pupil: bool = False  # as when the lamp is beside the lens
    lashes: float = 1  # 0 for none but the photograph's, and 2 for heavy mascara
    glints: int = 2
    exposure: float = 0.7  # of the skin beside the eye, where 1 is burnt out
    gamma: float = 1  # below 1 it lifts the shadows, so that an iris is nearly as pale as the sclera
    defocus: float = 1  # times the usual blur


def close_up(rng: np.random.Generator) -> Shot:
    """A headset's camera, an iris camera, or one that films a driver."""
    spread = rng.choice([0.3, 1.0])
    camera = np.clip(rng.normal([0, -10 * spread], [27 * spread, 22 * spread]), [-60, -55], [60, 35])
    side = str(rng.choice(["left", "right"]))
    if (camera[0] < 0) == (side == "left"):  # from the other side, the nose is soon in the way
        camera[0] *= 0.7
    gaze = np.clip(0.25 * camera + rng.normal(0, [16, 11]), [-42, -30], [42, 28])
    gaze = camera + (gaze - camera) * min(1, 60 / np.hypot(*(gaze - camera)))  # beyond that no pupil shows
    infrared = rng.random() < 0.8
    lids = rng.choice(3, p=[0.72, 0.1, 0.18])
    closure = (rng.uniform(-0.45, 0.2) - gaze[1] / 90, rng.uniform(0.3, 0.75), 1)[lids]
    return Shot(
        eye_width=rng.uniform(85, 135) if rng.random() < 0.75 else rng.uniform(135, 260),
        side=side,
        camera=tuple(camera),
        distance=np.exp(rng.uniform(np.log(2.2), np.log(20))),
        gaze=tuple(gaze),
        closure=closure,
        stretch=np.exp(rng.normal(0.03, 0.1)),
        dilation=rng.uniform(0.15, 0.66),
        infrared=infrared,
        bright_pupil=infrared and rng.random() < 0.04,
        lashes=rng.choice([0.5, 1, 2], p=[0.35, 0.45, 0.2]),
        glints=rng.choice([0, 1, 1, 2, 2, 4, 8]),
        exposure=rng.uniform(0.45, 0.85) if rng.random() < 0.75 or not infrared else rng.uniform(0.85, 1.3),
    )


def headset(rng: np.random.Generator) -> Shot:
    """The hardest close-ups: a camera and its lamp at the cheek, or so near that the corners are out of sight."""
    camera = np.clip(rng.normal([0, -32], [20, 10]), [-45, -52], [45, 0])
    is_tight = rng.random() < 0.4
    camera *= 0.4 if is_tight else 1
    gaze = rng.uniform([-38, -22], [38, 16])
    gaze = camera + (gaze - camera) * min(1, 58 / np.hypot(*(gaze - camera)))
    return replace(
        close_up(rng),
        eye_width=rng.uniform(200, 300) if is_tight else rng.uniform(120, 190),
        camera=tuple(camera),
        distance=rng.uniform(2.2, 4.5),
        gaze=tuple(gaze),
        closure=rng.uniform(-0.5, 0.15) - gaze[1] / 90 if rng.random() < 0.9 else 1,
        infrared=True,
        lashes=rng.choice([0.5, 1, 2] if is_tight else [0, 0.3, 0.3, 0.5, 1]),
        exposure=rng.uniform(0.6, 1.0) if is_tight else rng.uniform(0.7, 1.3),
        gamma=rng.uniform(0.8, 1.2) if is_tight else rng.uniform(0.35, 0.9),
        defocus=rng.uniform(1, 2.5),
    )


def driver(rng: np.random.Generator) -> Shot:
    """An eye and its brow, cut from the dim, soft picture of an infrared camera across a cabin. Often it is shut."""
    return replace(
        close_up(rng),
        size=(96, 96),
        eye_width=rng.uniform(40, 62),
        camera=tuple(rng.normal([0, 4], [16, 12])),
        distance=20,
        gaze=tuple(rng.normal(0, [14, 8])),
        closure=1 if rng.random() < 0.6 else rng.uniform(-0.2, 0.5),
        infrared=True,
        lashes=rng.choice([0, 0.5, 1]),
        glints=rng.integers(2),
        exposure=np.exp(rng.uniform(np.log(0.06), np.log(0.6))),
        gamma=rng.uniform(0.35, 0.9),
        defocus=rng.uniform(1.5, 4.5),
    )


def turned_face(rng: np.random.Generator) -> Shot:
    """A whole face, as far as its profile."""
    return Shot(
        size=(288, 288),
        eye_width=rng.uniform(32, 44),
        side=None,
        camera=(rng.choice([-1, 1]) * rng.uniform(10, 72), np.clip(rng.normal(-4, 16), -38, 32)),
        distance=np.exp(rng.uniform(np.log(11), np.log(60))),
        gaze=None,
        closure=1 if rng.random() < 0.12 else max(0, rng.normal(0, 0.2)),
        stretch=np.exp(rng.normal(-0.03, 0.06)),
        infrared=False,
        lashes=0,
    )
