"""Finding what a model mistakes for eyes, to train against it."""

from collections.abc import Sequence

import numpy as np

from meleye.core import boxes, grid
from meleye.core.labels import LabelledImage
from meleye.core.view import letterbox
from meleye.datasets.sampler import Decoy
from meleye.inference import passes
from meleye.inference.sighting import Sighting
from meleye.io.labelled import pixels_of

_THRESHOLD = 0.15
_MOST_DECOYS = 3000


def mine_decoys(network: passes.EyeNetwork, images: Sequence[LabelledImage]) -> list[Decoy]:
    """The network's false alarms on labelled `images`, worst first."""
    alarms = []
    for image in images:
        picture = pixels_of(image)
        for first in passes.scan(network, *letterbox(picture, grid.FRAME_SIZE), _THRESHOLD):
            if _is_false(first, image):
                alarms.append((first.score + passes.zoom(network, picture, first).score, image, first.box))
    alarms.sort(key=lambda alarm: -alarm[0])
    return [(image, box) for _, image, box in alarms[:_MOST_DECOYS]]


def _is_false(sighting: Sighting, image: LabelledImage) -> bool:
    """Half an eye is false too: in an infrared close-up, the pupil in its iris passes for an iris in its eye."""
    eyes = np.reshape([eye.box for eye in image.eyes], (-1, 4))
    eyes = eyes[boxes.sizes(eyes)[:, 0] < 2 * sighting.width]
    if len(eyes) == 1 and image.eyes[0].rough_box:  # such a box may be the one that is wrong
        return False
    allowed = np.vstack([image.ignore, image.faces, boxes.around(boxes.centres(eyes), 1.3 * boxes.sizes(eyes))])
    return not boxes.contain(allowed, np.array([sighting.centre])).any()
