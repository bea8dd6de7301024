"""Makes the demo's infrared-style close-up from its photograph, and the README's picture from both."""

from pathlib import Path

import cv2
import numpy as np

import meleye
from meleye import samples
from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel
from meleye.core.view import View
from meleye.io.drawing import draw_eyes
from meleye.io.images import read_image, write_image
from meleye.pipelines.painting.lids import move_upper_lid
from meleye.pipelines.painting.repaint import repaint_eyeball


def close_up(photograph: np.ndarray, eye: meleye.Eye) -> np.ndarray:
    view = View.centred(boxes.centres(eye.box), 215 / boxes.sizes(eye.box)[0], (320, 240))
    grey = cv2.GaussianBlur(view.cut(photograph)[0][..., 0].astype(np.float32), (0, 0), 3)
    grey = 235 * (grey / 255) ** 0.8
    points = view.from_picture(landmarks.renumber(eye.landmarks, eye.side))
    label, rng = EyeLabel(landmarks.eye_box(points), points), np.random.default_rng(2)
    move_upper_lid(grey, label, -0.3, 0.35)
    repaint_eyeball(grey, label, rng)
    return np.clip(grey + rng.normal(0, 2, grey.shape), 0, 255).astype(np.uint8)


if __name__ == "__main__":
    detector, photograph = meleye.EyeDetector(), read_image(samples.PHOTOGRAPH)
    if not samples.CLOSE_UP.exists():
        write_image(samples.CLOSE_UP, close_up(photograph, next(e for e in detector(photograph) if e.side == "left")))
    face = draw_eyes(photograph, detector(photograph), 6)[440:920, 1030:1670]
    infrared = draw_eyes(read_image(samples.CLOSE_UP), detector(samples.CLOSE_UP), 2)
    write_image(Path(__file__).with_name("demo.jpg"), np.hstack([face, infrared]))
