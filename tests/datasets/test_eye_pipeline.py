from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye import InputError, datasets
from meleye.core import grid, landmarks
from meleye.core.grid import Target
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.view import View, standardise
from meleye.pipelines.augment import augment
from meleye.pipelines.painting.covers import paint_cover, paint_hair
from meleye.pipelines.painting.glasses import paint_frames
from meleye.pipelines.painting.lids import move_upper_lid
from meleye.pipelines.painting.repaint import repaint_eyeball
from meleye.pipelines.targets import eye_targets, finder_targets
from meleye.pipelines.tile import Tile, TrainingEye, cut_tile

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
    assert {inputs.shape for inputs, _ in whole} == {(8, 96, 128, 3), (1, 288, 384, 3), (8, 64, 96, 3), (8, 64, 64, 3)}
    for first, second in zip(whole[2:], resumed, strict=True):
        assert np.isfinite(first[0]).all()
        np.testing.assert_array_equal(first[0], second[0])
        np.testing.assert_array_equal(first[1], second[1])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_the_finders_targets_follow_the_pixels_through_turns_and_a_mirror(quarters, mirrored):
    """The right eye is a red spot and the left a green one. A blue one lies toward the chin."""
    picture = np.zeros((128, 192, 3), np.uint8)
    for channel, (x, y) in enumerate([(53, 45), (101, 45), (77, 85)]):
        picture[y - 2 : y + 2, x - 2 : x + 2, channel] = 255
    eyes = [EyeLabel(np.array([x - 11.0, 40, x + 11, 50]), side=side) for x, side in ((53, "right"), (101, "left"))]
    view = View.centred(np.array([96, 64]), 1, (192, 128))
    tile = cut_tile(LabelledImage(Path("face.png"), eyes), picture, view.mirrored() if mirrored else view)
    for _ in range(quarters):
        tile.turn()
    size = tile.pixels.shape[1::-1]
    red, green, blue = (np.argwhere(tile.pixels[..., n] > 127).mean(0)[::-1] + 0.5 for n in range(3))
    down_x, down_y = (blue - (red + green) / 2) / 40
    targets = finder_targets(tile.eyes, tile.ignore, size)
    middles = grid.cells(*size, (16,))[:, :2]

    for rows, spots in ((targets[:, :9], [red, green]), (targets[:, 9:], [(red + green) / 2])):
        marked = rows[:, 0] == 1
        centres = np.unique((middles + 16 * rows[:, 1:3])[marked].round(2), axis=0)
        np.testing.assert_allclose(centres, np.unique(spots, axis=0), atol=0.01)
        np.testing.assert_allclose(16 * np.exp(rows[marked, 3]), 22, atol=0.01)
        # Mirrored or not, a face's roll is a quarter turn from the way to its chin.
        np.testing.assert_allclose(rows[marked, 4:6] - [down_y, -down_x], 0, atol=1e-5)
    np.testing.assert_allclose(16 * np.exp(targets[targets[:, 9] == 1, 15]), 48, atol=0.01)


def test_a_cover_marks_an_eye_by_how_much_of_it_is_painted_over():
    label, answers = EYES[0].eyes[0], set()
    x, y = label.landmarks[landmarks.OUTLINE].astype(int).T
    for seed in range(150):
        eye, before = TrainingEye(**vars(label)), np.random.default_rng(0).uniform(0, 255, (240, 320))
        tile = Tile(before.astype(np.float32), np.ones((240, 320), np.uint8), [eye], np.zeros((0, 4)))
        paint_cover(tile, eye, np.random.default_rng(seed))
        painted = np.mean(np.abs(tile.pixels - before)[y, x] > 1e-3)
        assert {True: painted < 0.5, None: painted > 0.2, False: painted > 0.8}[eye.visible]
        assert eye_targets([eye], tile.ignore, (320, 224))[:, Target.OBJECT].any() == bool(eye.visible)
        answers.add(eye.visible)
    assert answers == {True, None, False}


@pytest.mark.parametrize("seed", range(6))
def test_without_augmentation_a_tile_is_only_standardised(seed):
    image = EYES[seed]
    tile = cut_tile(image, image.pixels, View.centred(np.array([160, 120]), 0.5, (128, 96)))
    expected = standardise(tile.pixels, tile.inside)
    augment(tile, 60, datasets.Augmentation.none(), np.random.default_rng(seed))
    np.testing.assert_allclose(tile.pixels, expected, atol=1e-4)


def test_without_painting_the_labels_stay_as_they_are():
    image, rng = datasets.synthetic_eyes(1, closure=0, glasses=False)[0], np.random.default_rng(0)

    def is_changed(augmentation):
        tile = cut_tile(image, image.pixels, View.centred(np.array([160, 120]), 0.5, (128, 96)))
        eye, points = tile.eyes[0], tile.eyes[0].landmarks.copy()
        augment(tile, 60, augmentation, rng)
        return (eye.glasses, eye.visible) != (False, True) or not np.array_equal(eye.landmarks, points)

    assert any(is_changed(datasets.Augmentation()) for _ in range(60))
    assert not any(is_changed(datasets.Augmentation().without_painting()) for _ in range(60))
    with pytest.raises(InputError, match="hair is 5"):
        datasets.Augmentation(hair=5)
