import numpy as np
import pytest

from meleye.inference.pairs import is_on_face_of
from meleye.inference.sighting import Sighting


def at(x, y):
    return Sighting(np.array([x - 25, y - 10, x + 25, y + 10], float), 0.9, 0.5, 0.5, np.zeros((29, 2)))


@pytest.mark.parametrize(
    ("place", "on_face"),
    [((50, -30), True), ((0, 60), True), ((45, 110), True), ((0, 170), True), ((80, 160), False), ((130, 0), False)],
    ids=["brow", "nose", "mouth's corner", "chin", "beside the jaw", "beside the ear"],
)
def test_someone_who_shows_beside_a_face_is_no_part_of_it(place, on_face):
    assert is_on_face_of(at(*place), (at(-50, 0), at(50, 0))) == on_face
