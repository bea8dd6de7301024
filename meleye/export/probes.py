"""What a detector really feeds its network: the inputs on which a file is calibrated and checked."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from meleye.core.errors import InputError
from meleye.core.network import Network
from meleye.inference.eye_detector import EyeDetector
from meleye.inference.face_detector import FaceDetector
from meleye.io.images import find_images, read_image
from meleye.runtime.engines import as_batch
from meleye.runtime.loading import load_network

_MOST_PICTURES = 200
_MOST_PASSES = 6  # of one picture, so that a crowd does not set the ranges alone


class _Recorder:
    """A `Network` that keeps its inputs."""

    def __init__(self, network: Network) -> None:
        self.name, self.description, self._network = network.name, network.description, network
        self.seen: list[np.ndarray] = []

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        self.seen.append(pixels.copy())
        return self._network(pixels)


def pictures_under(folder: str | os.PathLike) -> list[str]:
    """Up to 200 picture files, spread evenly over all that lie under `folder`."""
    paths = find_images([folder]) if Path(folder).is_dir() else []
    if not paths:
        raise InputError(f"{folder} is no folder with pictures under it. Give one of pictures like those in use.")
    return [paths[n] for n in np.linspace(0, len(paths), min(len(paths), _MOST_PICTURES), endpoint=False, dtype=int)]


def network_inputs(litert: bytes, paths: Iterable[str | os.PathLike]) -> list[np.ndarray]:
    """The (1, height, width, channels) input of each pass over the pictures. Unreadable ones are passed over."""
    recorder = _Recorder(load_network(litert))
    detector = FaceDetector(recorder, max_side=320) if recorder.description.kind == "faces" else EyeDetector(recorder)
    inputs, problem = [], None
    for path in paths:
        recorder.seen = []
        try:
            detector(read_image(path))
        except InputError as error:
            problem = error
        inputs += [as_batch(pixels, recorder.description.channels) for pixels in recorder.seen[:_MOST_PASSES]]
    if not inputs:
        raise InputError(f"None of the pictures could be read. {problem}")
    return inputs
