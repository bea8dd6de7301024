"""The renderer is the oracle. Its landmarks, spoilt as a network would spoil them, stand in for the network."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye import EyeDetector
from meleye.core import landmarks
from meleye.core.measurements import COLUMNS
from meleye.datasets import EyeScene, load, render_eye
from meleye.geometry.measure import measure
from meleye.geometry.settings import RimSettings
from meleye.reports.tables import flatten

SCENE = EyeScene(width=220)
BLUE = {"infrared": False, "iris_colour": (104, 132, 158)}


def drawn(**changes):
    image = render_eye(replace(SCENE, **changes))
    return image.pixels, landmarks.renumber(image.eyes[0].landmarks, image.scene.side)


def spoilt(points, pupil=1.2, iris=0.93, shift=(0.015, -0.01)):
    rough, centre = points.copy(), points[landmarks.PUPIL_CENTRE]
    rough[landmarks.PUPIL_RIM] = centre + pupil * (points[landmarks.PUPIL_RIM] - centre)
    rough[landmarks.IRIS_RIM] = centre + iris * (points[landmarks.IRIS_RIM] - centre)
    rough[landmarks.EYEBALL] += landmarks.eye_width(points) * np.array(shift)
    return rough


def measured(side="left", **changes):
    picture, points = drawn(side=side, **changes)
    return measure(picture, spoilt(points), side, True)[1]


def span(points, rim):
    return np.linalg.norm(points[rim[:3]] - points[rim[:2:-1]], axis=1).mean()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"dilation": 0.2},
        {"dilation": 0.7},
        {"yaw": 30, "pitch": -10},
        {"roll": 40, "side": "right"},
        {"glints": 8, "seed": 3},
        {"noise": 8, "blur": 1.5},
        {"closure": 0.15},
        {"centre": (40, 120)},
        BLUE,
    ],
    ids=str,
)
def test_both_rims_move_to_the_truth(changes):
    picture, truth = drawn(**changes)
    points, result = measure(picture, spoilt(truth), changes.get("side", "left"), True)
    assert result.pupil.centre == pytest.approx(truth[landmarks.PUPIL_CENTRE], abs=0.5)
    assert result.pupil_ratio == pytest.approx(changes.get("dilation", 0.4), rel=0.05)
    assert result.pupil_missing is None
    assert 0.5 < result.pupil_confidence <= 1
    assert np.abs(points - truth)[landmarks.PUPIL_RIM].max() < 1.2
    assert span(points, landmarks.IRIS_RIM) == pytest.approx(span(truth, landmarks.IRIS_RIM), rel=0.025)
    assert (points[landmarks.OUTLINE] == truth[landmarks.OUTLINE]).all()


@pytest.mark.parametrize("scale", [0.25, 0.5, 1, 2, 4])
@pytest.mark.parametrize(("light", "tolerance"), [({}, 0.04), (BLUE, 0.1)], ids=["infrared", "colour"])
def test_the_ratio_holds_from_a_quarter_to_four_times_the_size(scale, light, tolerance):
    result = measured(size=(round(320 * scale), round(240 * scale)), width=240 * scale, glints=1, **light)
    assert result.pupil_ratio == pytest.approx(0.4, rel=tolerance)
    assert result.pupil_mm == pytest.approx(0.4 * 11.7, rel=tolerance)


@pytest.mark.parametrize("person", range(20))
def test_a_wide_pupil_does_not_draw_the_irises_rim_to_it(person):
    picture, truth = drawn(dilation=0.72, person=person, width=300, size=(384, 288))
    result = measure(picture, spoilt(truth, pupil=0.85, iris=1.05), "left", True)[1]
    assert result.pupil_ratio == pytest.approx(0.72, rel=0.05)


def test_an_eye_drawn_too_small_around_its_pupil_is_mended():
    picture, truth = drawn()
    centre = truth[landmarks.PUPIL_CENTRE]
    _, result = measure(picture, centre + 0.45 * (truth - centre), "left", True)
    assert result.pupil_ratio == pytest.approx(0.4, rel=0.04)


def test_a_very_dark_exposure_gives_the_same_ratio():
    picture, truth = drawn()
    assert measure(picture // 10, spoilt(truth), "left", True)[1].pupil_ratio == pytest.approx(0.4, rel=0.04)


def test_a_bright_pupil_is_measured():
    picture, truth = drawn(glints=0)
    cv2.circle(picture, np.rint(truth[landmarks.PUPIL_CENTRE] - 0.5).astype(int), 22, (200, 200, 200), -1)
    assert measure(picture, spoilt(truth), "left", True)[1].pupil.diameter == pytest.approx(44, abs=1)


@pytest.mark.parametrize("width", [30, 60, 100, 220])
@pytest.mark.parametrize("iris_error", [0.9, 1.15])
def test_a_dark_iris_has_a_size_and_no_pupil(width, iris_error):
    picture, truth = drawn(width=width, infrared=False, iris_colour=(18, 14, 14))
    result = measure(picture, spoilt(truth, iris=iris_error), "left", True)[1]
    assert result.iris.diameter == pytest.approx(span(truth, landmarks.IRIS_RIM), rel=0.04 if width > 30 else 0.2)
    assert result.pupil is result.pupil_ratio is result.pupil_mm is None
    assert (result.pupil_missing, result.pupil_confidence) == ("low_contrast" if width > 30 else "too_small", 0)


@pytest.mark.parametrize("pupil_error", [0.6, 1.5])
def test_the_points_of_a_pupil_that_does_not_show_lean_to_a_usual_one(pupil_error):
    picture, truth = drawn(infrared=False, iris_colour=(18, 14, 14))
    points, _ = measure(picture, spoilt(truth, pupil=pupil_error), "left", True)
    growth = span(points, landmarks.PUPIL_RIM) / span(truth, landmarks.PUPIL_RIM)
    assert abs(growth - 1) < 0.6 * abs(pupil_error - 1)
    assert points[landmarks.PUPIL_RIM].mean(0) == pytest.approx(points[landmarks.PUPIL_CENTRE], abs=0.5)


def test_a_pupil_of_a_few_pixels_is_not_measured():
    result = measured(width=24)
    assert result.iris
    assert result.pupil is None


@pytest.mark.parametrize("width", [30, 120])
@pytest.mark.parametrize("cover", ["lid", "dark glasses", 0, 128, 255])
def test_a_covered_eye_has_no_rims_and_no_gaze(width, cover):
    picture, points = drawn(width=width)
    if cover == "lid":
        picture, _ = drawn(width=width, closure=1)
    elif cover == "dark glasses":
        picture, _ = drawn(width=width, glasses=True, tint=0.85)
    else:
        cv2.ellipse(picture, ((160, 115), (1.3 * width, width), 0), (cover,) * 3, -1)
    moved, result = measure(picture, points, "left", is_open=cover != "lid")
    assert result.iris is result.pupil is result.gaze is None
    assert result.pupil_missing == ("shut" if cover == "lid" else "covered")
    assert (moved == points).all()


def test_rims_of_no_size_are_no_measurement():
    picture, points = drawn()
    points[landmarks.EYEBALL] = points[landmarks.PUPIL_CENTRE]
    result = measure(picture, points, "left", True)[1]
    assert result.iris is result.pupil is result.gaze is None


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("yaw", "pitch", "roll"), [(0, 0, 0), (20, 0, 25), (-20, 10, 0), (0, -15, -25)])
def test_gaze_and_roll_are_those_drawn(side, yaw, pitch, roll):
    result = measured(side, yaw=yaw, pitch=pitch, roll=roll)
    assert (result.gaze.yaw, result.gaze.pitch) == pytest.approx((yaw, pitch), abs=4)
    assert result.roll == pytest.approx(roll)


def test_a_mirror_image_measures_the_same():
    picture, truth = drawn(yaw=15, roll=10)
    rough = spoilt(truth)
    points, left = measure(picture, rough, "left", True)
    mirrored, right = measure(picture[:, ::-1], ((320, 0) + rough * (-1, 1))[landmarks.MIRROR], "right", True)
    assert ((320, 0) + mirrored * (-1, 1))[landmarks.MIRROR] == pytest.approx(points, abs=0.3)
    assert (right.gaze.yaw, right.gaze.pitch) == pytest.approx((-left.gaze.yaw, left.gaze.pitch), abs=0.2)


@pytest.mark.parametrize("side", ["left", "right"])
def test_lid_curves_run_through_the_landmarks_from_the_inner_corner(side):
    image = render_eye(replace(SCENE, side=side, roll=15))
    truth = image.eyes[0].landmarks
    result = measure(image.pixels, landmarks.renumber(truth, side), side, True)[1]
    for curve, lid in ((result.upper_lid, landmarks.UPPER_LID), (result.lower_lid, landmarks.LOWER_LID)):
        expected = truth[[landmarks.INNER_CORNER, *lid, landmarks.OUTER_CORNER]]
        assert curve.points(9) == pytest.approx(expected, abs=0.025 * SCENE.width)


def test_openness_falls_with_the_lid():
    assert measured(closure=0.75).openness == pytest.approx(measured().openness / 4)


def test_the_columns_are_those_of_a_fully_measured_eye():
    assert list(flatten(measured().to_dict())) == COLUMNS


@given(st.integers(0, 10**6), st.sampled_from([(1, 1), (8, 300), (120, 160)]), st.sampled_from([0, 1, 30, 100, 5000]))
def test_any_points_on_any_picture_give_plain_numbers(seed, shape, spread):
    rng = np.random.default_rng(seed)
    picture = cv2.resize(rng.integers(0, 256, (6, 6, 3), np.uint8), shape)
    points, result = measure(picture, rng.normal(0, 100, 2) + rng.normal(0, spread, (29, 2)), "left", True)
    assert np.isfinite(points).all()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_a_real_pupil_has_its_published_size_at_a_quarter_and_at_four_times(shared):
    detector, errors = EyeDetector(), []
    for image in load(shared / "corpus/eyes/val/nir_headset")[20::25]:
        for scale, how in ((0.25, cv2.INTER_AREA), (1, cv2.INTER_AREA), (4, cv2.INTER_CUBIC)):
            eye = detector(cv2.resize(cv2.imread(image.path), None, None, scale, scale, how))[0]
            published = scale * span(image.eyes[0].landmarks, landmarks.PUPIL_RIM)
            errors.append(abs(span(eye.landmarks, landmarks.PUPIL_RIM) / published - 1))
    assert np.percentile(errors, 80) < 0.02


@pytest.mark.parametrize(("person", "shows"), [(25, False), (61, False), (135, False), (11, True), (141, True)])
def test_real_dark_irises_have_no_pupil_and_light_ones_have(shared, person, shows):
    eyes = EyeDetector()(shared / f"corpus/eyes/val/london/images/neutral_front_{person:03}_03.jpg")
    assert all(eye.iris for eye in eyes)
    assert any(eye.pupil for eye in eyes) == shows


@pytest.mark.parametrize(("dilation", "has_iris"), [(0.5, True), (0.65, False)])
def test_an_iris_hardly_larger_than_its_pupil_is_no_measurement(dilation, has_iris):
    picture, truth = drawn(dilation=dilation)
    _, result = measure(picture, truth, "left", True, RimSettings(max_pupil_ratio=0.6))
    assert (result.iris is not None, result.pupil_mm is not None) == (has_iris, has_iris)
    assert result.pupil.diameter == pytest.approx(span(truth, landmarks.PUPIL_RIM), rel=0.05)


@pytest.mark.parametrize(
    "changes", [{}, {"closure": 0.15, "dilation": 0.5}, {"yaw": 30}, {"width": 100, **BLUE}], ids=str
)
def test_quarter_turns_change_nothing(changes):
    picture, truth = drawn(**changes)
    rough = spoilt(truth)
    expected, upright = measure(picture, rough, "left", True)
    assert upright.pupil
    for _ in range(3):
        rough, expected = (np.column_stack([y, picture.shape[1] - x]) for x, y in (rough.T, expected.T))
        picture = np.rot90(picture)
        points, turned = measure(picture, rough, "left", True)
        assert points == pytest.approx(expected, abs=0.3)
        assert turned.pupil.diameter == pytest.approx(upright.pupil.diameter, rel=0.005)
        assert (turned.gaze.yaw, turned.gaze.pitch) == pytest.approx((upright.gaze.yaw, upright.gaze.pitch), abs=0.2)


@pytest.mark.parametrize("changes", [{}, {"width": 100, "infrared": False, "iris_colour": (18, 14, 14)}], ids=str)
def test_without_refining_the_points_are_the_networks_own(changes):
    picture, truth = drawn(**changes)
    rough = spoilt(truth)
    points, result = measure(picture, rough.copy(), "left", True, refine=False)
    assert (points == rough).all()
    assert result.iris.centre == pytest.approx(rough[landmarks.IRIS_RIM].mean(0))
    assert result.iris.diameter == pytest.approx(span(rough, landmarks.IRIS_RIM), rel=0.02)
    assert result.gaze
    assert result.pupil is None


def test_the_corrections_of_the_network_can_be_turned_off():
    plain = RimSettings(seek_larger_iris=False, usual_pupil_weight=0)
    picture, truth = drawn()
    centre = truth[landmarks.PUPIL_CENTRE]
    shrunk = measure(picture, centre + 0.45 * (truth - centre), "left", True, plain)[1]
    assert shrunk.iris.diameter < 0.6 * span(truth, landmarks.IRIS_RIM)
    picture, truth = drawn(infrared=False, iris_colour=(18, 14, 14))
    points, _ = measure(picture, spoilt(truth, pupil=1.5), "left", True, plain)
    assert span(points, landmarks.PUPIL_RIM) == pytest.approx(1.5 * span(truth, landmarks.PUPIL_RIM))


@pytest.mark.parametrize("known", [0.5, 1])
@pytest.mark.parametrize("closure", [0.27, 0.33])
def test_a_pupil_under_a_lids_edge_keeps_its_size(closure, known):
    """`known` is the share of the lid's fall that the landmarks follow."""
    picture, truth = drawn(closure=closure, dilation=0.5, glints=0)
    assert np.linalg.norm(truth[landmarks.UPPER_LID] - truth[landmarks.PUPIL_CENTRE], axis=1).min() < 22
    result = measure(picture, spoilt(drawn(closure=known * closure, dilation=0.5)[1]), "left", True)[1]
    assert result.pupil.diameter == pytest.approx(span(truth, landmarks.PUPIL_RIM), rel=0.05)
    assert result.pupil.centre == pytest.approx(truth[landmarks.PUPIL_CENTRE], abs=1)
    assert result.pupil_confidence < 0.85 < measured(glints=0).pupil_confidence


def test_a_pupil_that_is_mostly_under_the_lid_is_occluded():
    assert measured(closure=0.55).pupil_missing == "occluded"


def test_a_pupil_seen_from_far_aside_is_measured():
    picture, truth = drawn(glints=0)
    result = measure(cv2.resize(picture, (160, 240)), spoilt(truth) * (0.5, 1), "left", True)[1]
    size = span(truth, landmarks.PUPIL_RIM)
    assert (result.pupil.diameter, result.pupil.minor_diameter) == pytest.approx((size, size / 2), rel=0.05)


@pytest.mark.parametrize("width", [90, 220])
@pytest.mark.parametrize("direction", [(1, 0), (0, 1)])
def test_a_smeared_pupil_is_withheld(width, direction):
    picture, truth = drawn(width=width, noise=1, **BLUE)
    smeared = cv2.blur(picture, [1 + round(0.16 * width) * part for part in direction])
    assert measure(picture, truth, "left", True)[1].pupil
    assert measure(smeared, truth, "left", True)[1].pupil_missing in ("blurred", "low_contrast")


def test_a_burnt_out_iris_has_no_size_but_its_pupil_has():
    picture, truth = drawn()
    result = measure(cv2.multiply(picture, (5, 5, 5, 0)), spoilt(truth), "left", True)[1]
    assert result.iris is result.pupil_ratio is result.pupil_mm is None
    assert result.pupil.diameter == pytest.approx(span(truth, landmarks.PUPIL_RIM), rel=0.08)
