"""The pixels of a labelled picture, wherever they are kept."""

import numpy as np

from meleye.core.labels import LabelledImage
from meleye.io.images import read_image


def pixels_of(image: LabelledImage) -> np.ndarray:
    """(height, width, 3) uint8 RGB, from memory, a picture file or a video."""
    if image.pixels is not None:
        return image.pixels
    if image.frame is None:
        return read_image(image.path)
    from meleye.io.seeking import read_frame  # FFmpeg takes long to load

    return read_frame(image.path, image.frame)
