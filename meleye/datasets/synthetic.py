"""Labelled sets of rendered eyes, for tests, notebooks and measuring against known truth."""

from dataclasses import replace
from typing import Any

import numpy as np

from meleye.datasets.render import EyeScene, RenderedImage, render_eye

_PICTURES_OF_A_PERSON = 4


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
