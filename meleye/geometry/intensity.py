"""The intensities of a few dozen pixels, which say whether an iris and a pupil are there to be measured at all."""

from typing import NamedTuple

import numpy as np

from meleye.core import landmarks as schema


class Intensities(NamedTuple):
    """Typical intensities of the red channel in and around an eye."""

    pupil: int
    iris: int
    sclera: int
    skin: int
    grey: bool  # the picture has no colour here, as in infrared


def _sampling_weights() -> np.ndarray:
    """(4, 12, 29) complex weights: with the landmarks as x + iy, they give the places for each of `Intensities`."""
    pick = np.eye(schema.COUNT)
    centre = pick[schema.IRIS_RIM].mean(0)
    # The upper rim is often behind the lid.
    left, lower_left, right, lower_right = pick[schema.IRIS_RIM][[1, 2, 4, 5]] - centre
    spokes = [left, (left + lower_left) * 0.58, lower_left, lower_right, (right + lower_right) * 0.58, right]
    pupil = [pick[schema.PUPIL_CENTRE] + reach * spoke for reach in (0.1, 0.2) for spoke in spokes]
    iris = [centre + reach * spoke for reach in (0.62, 0.75) for spoke in spokes]
    flanks = [left, 0.8 * left + 0.3 * lower_left, right, 0.8 * right + 0.3 * lower_right]
    sclera = [centre + reach * spoke for reach in (1.2, 1.4, 1.65) for spoke in flanks]
    first, last = pick[[schema.INNER_CORNER, schema.OUTER_CORNER]]
    around = [-1.1, 1.1, -1.2 + 0.8j, 1.2 + 0.8j, 0.7j, 1.3j, -0.7 + 1.4j, 0.7 + 1.4j, 1.8j, -1.5j, -1 - 1.3j, 1 - 1.3j]
    skin = [(first + last) / 2 + place * (last - first) for place in around]
    return np.array([pupil, iris, sclera, skin])


_WEIGHTS = _sampling_weights().reshape(-1, schema.COUNT)


def sample_intensities(picture: np.ndarray, points: np.ndarray) -> Intensities:
    """For the eye whose (29,) complex `points` lie in image order on (height, width, 3) `picture`."""
    places = _WEIGHTS.dot(points).view(float).astype(int)
    pixels = np.ravel_multi_index((places[1::2], places[::2]), picture.shape[:2], mode="clip")
    colours = picture.reshape(-1, 3).take(pixels, 0).tobytes()
    red = colours[::3]
    # Glints brighten a pupil, and lids and shadows hide the white on one side or more.
    pupil, iris = sorted(red[:12])[3], sorted(red[12:24])[5]
    return Intensities(pupil, iris, sorted(red[24:36])[9], sorted(red[36:])[8], red == colours[2::3])


def surroundings(picture: np.ndarray, centre: complex, radius: float) -> tuple[np.ndarray, complex]:
    """The (h, w) red channel within one and a half radii of an iris's centre, and the place of its first pixel."""
    reach = int(1.5 * radius) + 2
    left, top = max(0, int(centre.real) - reach), max(0, int(centre.imag) - reach)
    return picture[top : top + 2 * reach, left : left + 2 * reach, 0].copy(), complex(left + 0.5, top + 0.5)
