import cv2
import numpy as np
import pytest

from meleye import InputError
from meleye.core import landmarks
from meleye.datasets import EyeScene, render_eye, synthetic_eyes


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_pupil_is_drawn_where_it_is_labelled(side):
    image = render_eye(EyeScene(width=260, side=side, yaw=25, pitch=-8, roll=15, glints=0, noise=0, closure=-0.3))
    points = image.eyes[0].landmarks
    dark = cv2.connectedComponents((image.pixels[..., 0] < 50).astype(np.uint8))[1]
    x, y = points[landmarks.PUPIL_CENTRE].astype(int)
    rows, columns = np.nonzero(dark == dark[y, x])
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx(points[landmarks.PUPIL_CENTRE], abs=0.2)
    _, axes, _ = cv2.fitEllipse(points[landmarks.PUPIL_RIM].astype(np.float32))
    assert len(rows) == pytest.approx(np.pi / 4 * np.prod(axes), rel=0.03)
    assert axes[0] / axes[1] == pytest.approx(np.cos(np.radians(25)) * np.cos(np.radians(8)), abs=0.005)


def test_a_left_eye_has_its_inner_corner_on_the_left_and_a_right_one_mirrors_it():
    left, right = (render_eye(EyeScene(side=side)).eyes[0].landmarks for side in ("left", "right"))
    assert left[landmarks.INNER_CORNER].tolist() == [80, 120]
    assert right == pytest.approx((320, 0) + left * (-1, 1))


def test_a_closing_lid_hides_the_eyeball():
    half, shut = (render_eye(EyeScene(closure=closure)).eyes[0] for closure in (0.6, 1))
    assert half.open is shut.open is False
    assert half.hidden[landmarks.PUPIL_CENTRE]
    assert np.isnan(shut.landmarks[landmarks.EYEBALL]).all()
    assert landmarks.openness(shut.landmarks) == pytest.approx(0)


def test_numpy_numbers_draw_the_same_picture():
    numbers = {
        "width": 150,
        "roll": 5,
        "yaw": 9,
        "pitch": 3,
        "dilation": 0.5,
        "closure": 0.1,
        "tint": 0.5,
        "blur": 1,
        "noise": 1,
    }
    plain = render_eye(EyeScene(glasses=True, **numbers))
    other = render_eye(EyeScene(glasses=True, **{name: np.float64(value) for name, value in numbers.items()}))
    assert np.abs(plain.pixels.astype(int) - other.pixels).max() <= 1


def test_a_set_is_seeded_and_keeps_what_is_fixed():
    first, again, other = (synthetic_eyes(3, seed, size=(80, 60), infrared=True, yaw=7) for seed in (1, 1, 2))
    assert all((a.pixels == b.pixels).all() for a, b in zip(first, again, strict=True))
    assert not (first[0].pixels == other[0].pixels).all()
    assert {(image.scene.yaw, image.pixels.shape) for image in first} == {(7, (60, 80, 3))}
    assert len({image.path for image in first + other}) == 6


@pytest.mark.parametrize(
    "wrong", [{"side": "L"}, {"dilation": 1}, {"width": 0}, {"size": (0, 5)}, {"yaw": 90}], ids=str
)
def test_an_impossible_scene_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        EyeScene(**wrong)
