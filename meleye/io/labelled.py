"""The pixels of a labelled picture, wherever they are kept."""

from pathlib import Path

import cv2
import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.io.images import image_size, read_image


def pixels_of(image: LabelledImage) -> np.ndarray:
    """(height, width, 3) uint8 RGB, from memory, a picture file or a video."""
    if image.pixels is not None:
        return image.pixels
    return read_image(image.path) if image.frame is None else _read_frame(image.path, image.frame)


def size_of(image: LabelledImage) -> tuple[int, int]:
    """Width and height. A picture file is not decoded."""
    if image.pixels is None and image.frame is None:
        return image_size(image.path)
    height, width = pixels_of(image).shape[:2]
    return width, height


def _read_frame(video: Path, frame: int) -> np.ndarray:
    """A decoder of its own for each call, so that threads may ask for frames in any order."""
    capture = cv2.VideoCapture(str(video.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        capture.set(cv2.CAP_PROP_POS_FRAMES, frame)
        found, picture = capture.read()
    finally:
        capture.release()
    if not found:
        raise InputError(f"Frame {frame + 1} of {video} cannot be read. Check that the video is whole.")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
