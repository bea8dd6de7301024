"""Finding what a model mistakes for eyes, to train against it."""

from collections.abc import Sequence

import numpy as np

from meleye.core import boxes, grid
from meleye.core.labels import LabelledImage
from meleye.datasets.sampler import Decoy
from meleye.core.view import letterbox
from meleye.inference import passes
from meleye.io.labelled import pixels_of

_THRESHOLD = 0.15
_MOST_DECOYS = 3000


def mine_decoys(network: passes.EyeNetwork, images: Sequence[LabelledImage]) -> list[Decoy]:
    """The network's false alarms on labelled `images`, worst first."""
    alarms = []
    for image in images:
        if len(image.eyes) == 1:  # a close-up has nothing in it but the eye
            continue
        picture = pixels_of(image)
        eyes = np.reshape([eye.box for eye in image.eyes], (-1, 4))
        allowed = np.vstack([image.ignore, image.faces, boxes.around(boxes.centres(eyes), 1.3 * boxes.sizes(eyes))])
        for first in passes.scan(network, *letterbox(picture, grid.FRAME_SIZE), _THRESHOLD):
            if not boxes.contain(allowed, np.array([first.centre])).any():
                alarms.append((first.score + passes.zoom(network, picture, first).score, image, first.box))
    alarms.sort(key=lambda alarm: -alarm[0])
    return [(image, box) for _, image, box in alarms[:_MOST_DECOYS]]
