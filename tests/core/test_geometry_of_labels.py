import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from meleye.core import boxes, landmarks
from meleye.core.view import View, letterbox


def test_groups_are_the_papers():
    """The paper counts from 1."""
    assert [n + 1 for n in landmarks.UPPER_LID] == [14, 2, 4, 6, 9, 11, 28]
    assert [n + 1 for n in landmarks.LOWER_LID] == [15, 3, 5, 8, 10, 12, 29]
    assert sorted(landmarks.OUTLINE + landmarks.EYEBALL) == list(range(29))


def test_mirroring_swaps_inner_and_outer_and_nothing_else():
    for point, name in enumerate(landmarks.NAMES):
        if "_lid_" in name:
            expected = f"{name[:-1]}{8 - int(name[-1])}"
        else:
            expected = name.replace("inner", "*").replace("outer", "inner").replace("*", "outer")
        assert landmarks.NAMES[landmarks.MIRROR[point]] == expected


@given(st.integers(0, 999))
def test_iou_agrees_with_pycocotools(seed):
    first, second = np.random.default_rng(seed).uniform(1, 20, (2, 5, 4))
    corners = [np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:]]) for rows in (first, second)]
    np.testing.assert_allclose(boxes.iou(*corners), mask.iou(first, second, [0] * 5), atol=1e-9)


@given(st.floats(0.12, 3), st.floats(-3.1, 3.1), st.booleans())
def test_pixels_land_where_coordinates_say(scale, roll, mirrored):
    """A blob's centre of mass shows any half-pixel shift."""
    spot = np.array([300.3, 250.8])
    y, x = np.mgrid[:500, :600] + 0.5
    blob = 255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) * scale**2 / 50)
    view = View.centred(spot + np.array([6, -4]) / scale, scale, (64, 64), roll)
    view = view.mirrored() if mirrored else view
    pixels = view.cut(blob.astype(np.float32))[0]
    y, x = np.mgrid[:64, :64] + 0.5
    centre = np.array([(pixels * x).sum(), (pixels * y).sum()]) / pixels.sum()
    assert centre == pytest.approx(view.from_picture(spot), abs=0.06)
    assert view.to_picture(centre) == pytest.approx(spot, abs=0.06 / scale)


@given(st.integers(60, 1500), st.integers(60, 1500))
def test_a_letterbox_keeps_places_too(width, height):
    spot = np.array([0.45 * width, 0.55 * height])
    y, x = np.mgrid[:height, :width] + 0.5
    blob = 255 * np.exp(-(((x - spot[0]) / width) ** 2 + ((y - spot[1]) / height) ** 2) * 100)
    pixels, view = letterbox(np.dstack([blob] * 3).astype(np.float32), (320, 240))
    assert view.size == pixels.shape[1::-1]
    assert view.size[0] % 32 == view.size[1] % 32 == 0
    weights = pixels[..., 0].clip(0)
    y, x = np.mgrid[: view.size[1], : view.size[0]] + 0.5
    centre = np.array([(weights * x).sum(), (weights * y).sum()]) / weights.sum()
    assert centre == pytest.approx(view.from_picture(spot), abs=0.06)
