from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye import datasets
from meleye.core import grid, landmarks
from meleye.core.grid import Target
from meleye.core.labels import EyeLabel
from meleye.core.view import View
from meleye.pipelines.painting.glasses import paint_frames
from meleye.pipelines.painting.hair import paint_hair
from meleye.pipelines.painting.lids import move_upper_lid
from meleye.pipelines.painting.repaint import repaint_eyeball
from meleye.pipelines.targets import eye_targets
from meleye.pipelines.tile import Tile, cut_tile

EYES = datasets.synthetic_eyes(6, closure=0)


@given(st.integers(0, 5), st.floats(-0.5, 0.5), st.booleans(), st.sampled_from([0, 12, 6, 13, 18]))
def test_pixels_points_and_sides_move_together(number, roll, mirrored, point):
    """A spot painted on a named landmark is still under that name, for whichever side the eye now is."""
    image = EYES[number]
    eye, picture = image.eyes[0], np.zeros_like(image.pixels)
    cv2.circle(picture, np.rint((eye.landmarks[point] - 0.5) * 16).astype(int), 64, (255,) * 3, -1, cv2.LINE_AA, 4)
    view = View.centred(eye.landmarks[point], 0.7, (256, 256), roll)
    tile = cut_tile(image, picture, view.mirrored() if mirrored else view)
    moved = tile.eyes[0]
    assert (moved.side != eye.side) == mirrored
    spot = np.argwhere(tile.pixels[..., 0] > 127).mean(0)[::-1] + 0.5
    assert landmarks.renumber(moved.landmarks, moved.side)[point] == pytest.approx(spot, abs=0.6)
    assert moved.landmarks[0, 0] < moved.landmarks[12, 0]


@given(st.integers(0, 999))
def test_a_repainted_pupil_is_where_its_points_are(seed):
    image = EYES[seed % 6]
    eye = replace(image.eyes[0], landmarks=landmarks.renumber(image.eyes[0].landmarks, image.eyes[0].side).copy())
    grey = np.full(image.pixels.shape[:2], 150, np.float32)
    repaint_eyeball(grey, eye, np.random.default_rng(seed))
    centre, rim = eye.landmarks[landmarks.PUPIL_CENTRE], eye.landmarks[landmarks.PUPIL_RIM]

    def brightness(reach):
        x, y = (centre + reach * (rim - centre)).astype(int).T
        return grey[y, x]

    assert brightness(0.75).min() < 0.8 * np.median(brightness(1.3))


def test_a_blink_covers_the_eyeball_and_keeps_only_the_pupils_centre():
    image = datasets.synthetic_eyes(1, closure=0, side="left", roll=0, glasses=False, infrared=True)[0]
    eye, grey = image.eyes[0], image.pixels[..., 0].astype(np.float32)
    x, y = eye.landmarks[landmarks.PUPIL_CENTRE].astype(int)
    before = grey[y - 4 : y + 4, x - 4 : x + 4].min()
    move_upper_lid(grey, eye, 1.0, 0.3)
    assert grey[y - 4 : y + 4, x - 4 : x + 4].mean() > before + 30
    assert landmarks.openness(eye.landmarks) < 0.01
    assert np.isnan(eye.landmarks[landmarks.PUPIL_RIM + landmarks.IRIS_RIM]).all()
    assert eye.landmarks[landmarks.PUPIL_CENTRE].astype(int).tolist() == [x, y]


@pytest.mark.parametrize(("box", "glasses"), [([40, 40, 88, 56], True), ([-100, 0, 228, 96], None)])
def test_painted_frames_count_as_glasses_only_where_they_show(box, glasses):
    eye, pixels = EyeLabel(np.array(box, float), glasses=False), np.full((96, 128), 100, np.float32)
    paint_frames(Tile(pixels, np.ones((96, 128), np.uint8), [eye], np.zeros((0, 4))), np.random.default_rng(0))
    assert eye.glasses is glasses
    assert (pixels != 100).any() == bool(glasses)


@given(st.integers(0, 1000), st.sampled_from([(200, 200), (200, 200, 3)]))
def test_painted_hair_comes_near_the_eye_and_stays_a_valid_colour(seed, shape):
    pixels = np.full(shape, 200, np.float32)
    paint_hair(pixels, EyeLabel(np.array([75.0, 90, 125, 110])), np.random.default_rng(seed))
    assert (pixels[60:140, 50:150] != 200).any()
    assert 0 <= pixels.min() <= pixels.max() <= 255


def test_targets_mark_the_centre_cell_and_mask_what_is_unlabelled():
    targets = eye_targets([EyeLabel(np.array([20.0, 30, 60, 50]))], np.array([[100.0, 70, 128, 96]]), (128, 96))
    (cell,) = np.flatnonzero(targets[:, Target.OBJECT])
    assert grid.cells(128, 96)[cell].tolist() == [40, 40, 16]
    assert targets[cell, :4].tolist() == [40, 40, 40, 20]
    assert targets[cell, [Target.LEFT, Target.GLASSES, Target.OPEN]].tolist() == [-1, -1, -1]
    assert not targets[:, Target.POINT_KNOWN].any()
    assert targets[[0, 47], Target.OBJECT_WEIGHT].tolist() == [1, 0]


def test_a_resumed_pipeline_gives_the_batches_of_an_unbroken_one():
    whole = list(datasets.eye_pipeline(EYES, batch_size=8, steps=4).as_numpy_iterator())
    resumed = list(datasets.eye_pipeline(EYES, batch_size=8, steps=2, first_step=2).as_numpy_iterator())
    assert {inputs.shape for inputs, _ in whole} == {(8, 96, 128, 3), (1, 288, 384, 3)}
    for first, second in zip(whole[2:], resumed, strict=True):
        assert np.isfinite(first[0]).all()
        np.testing.assert_array_equal(first[0], second[0])
        np.testing.assert_array_equal(first[1], second[1])
