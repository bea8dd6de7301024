"""Finding what the finder mistakes for eyes, to train both networks against it."""

import math
from collections.abc import Sequence

import keras
import numpy as np

from meleye.core import boxes, finder
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.inference.detection import Window, suppress
from meleye.inference.propose import decode
from meleye.inference.settings import DetectorSettings
from meleye.io.labelled import pixels_of
from meleye.pipelines.sampler import HardNegative
from meleye.pipelines.tile import box_width

_SIDE, _BATCH = 256, 100
_MISLABELLED = 0.005  # the surest false negatives are mostly eyes that nobody labelled
_LENIENT = DetectorSettings(proposal_threshold=0.15)


def mine_hard_negatives(
    model: keras.Model,
    images: Sequence[LabelledImage],
    weights: Sequence[float],
    views: int = 8_000,
    most: int = 8_000,
) -> list[HardNegative]:
    """The `most` confident false proposals of the finder `model`, in random `views` of labelled `images`."""
    rng, negatives = np.random.default_rng(0), []
    for numbers in rng.choice(len(images), (math.ceil(views / _BATCH), _BATCH), p=np.divide(weights, sum(weights))):
        drawn = [(images[number], _view(images[number], rng)) for number in numbers]
        heads = model.predict_on_batch(np.stack([view.standardised(pixels_of(image)) for image, view in drawn]))
        for (image, view), head in zip(drawn, heads, strict=True):
            cells = head.reshape(_SIDE // finder.STRIDE, -1, head.shape[-1])
            for window in suppress(decode(cells, 0, 1 + 1j, _LENIENT)):
                centre, width = view.place(window.centre.real, window.centre.imag), window.width / view.scale
                roll = window.roll + math.atan2(view.linear[0, 1], view.linear[0, 0])
                if width >= _LENIENT.smallest_eye and _is_false(Window(centre, width, roll, 0), image):
                    box = boxes.around(np.array([centre.real, centre.imag]), width * np.array([1, 0.5]))
                    negatives.append((window.score, image, np.append(box, roll)))
    negatives.sort(key=lambda negative: -negative[0])
    return [(image, box) for _, image, box in negatives[int(_MISLABELLED * len(negatives)) :][:most]]


def _view(image: LabelledImage, rng: np.random.Generator) -> View:
    size = pixels_of(image).shape[1::-1]
    scale = _SIDE / min(size) * math.exp(rng.uniform(-0.5, 0.5))
    roll = rng.uniform(0, math.tau) if rng.random() < 0.25 else 0
    return View.centred(rng.uniform(0.35, 0.65, 2) * size, scale, (_SIDE, _SIDE), roll)


def _is_false(window: Window, image: LabelledImage) -> bool:
    """A small part of an eye is false too: in an infrared close-up, the pupil in its iris passes for an eye."""
    height, width = pixels_of(image).shape[:2]
    centre = np.array([[window.centre.real, window.centre.imag]])
    if boxes.contain(image.ignore, centre).any() or not boxes.contain(np.array([[0, 0, width, height]]), centre).all():
        return False
    return not any(
        getattr(eye, "visible", True) is not False
        and window.width > 0.35 * box_width(eye)
        and abs(complex(*boxes.centres(eye.box)) - window.centre) < 0.8 * max(box_width(eye), window.width)
        for eye in image.eyes
    )
