import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

import meleye
from meleye import Ellipse, EyeDetector, InputError, IrisEnroller, IrisSettings, StripLayout
from meleye.core import landmarks
from meleye.datasets import EyeScene, render_eye
from meleye.geometry.measure import measure
from meleye.inference.detection import Detection, describe
from meleye.iris.verdict import ADVICE

SCENE = EyeScene(size=(400, 300), width=280, closure=-0.1)
ENROLLER = IrisEnroller()


def sample(paint=None, **changes):
    """The network is left out: its place is taken by the rendered landmarks."""
    image = render_eye(replace(SCENE, **changes))
    label = image.eyes[0]
    if paint:
        paint(image.pixels)
    points = np.nan_to_num(landmarks.renumber(label.landmarks, label.side))
    state = {
        "left": float(label.side == "left"),
        "glasses": float(label.glasses),
        "open": landmarks.open_probability(points),
    }
    found = Detection(0j, 1.0, 0.0, 1.0, box=label.box, points=points, **state)
    return ENROLLER.sample(image.pixels, describe(image.pixels, found, None, measure))


def underexpose(pixels):
    pixels[:] = (0.15 * pixels + np.random.default_rng(0).normal(0, 3, (*pixels.shape[:2], 1))).clip(0, 255)


def compress(pixels):
    pixels[:] = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 5])[1], cv2.IMREAD_COLOR)


def likeness(first, second):
    """The correlation of the strips where both show iris, less the shading that all irises share."""
    both = first.mask & second.mask
    a, b = (np.ma.masked_array(one.unwrapped, ~both, float) for one in (first, second))
    return np.corrcoef(*((strip - strip.mean(1, keepdims=True)).compressed() for strip in (a, b)))[0, 1]


@pytest.mark.parametrize(
    "changes",
    [
        {"dilation": 0.25},
        {"dilation": 0.65},
        {"size": (240, 180), "width": 170},
        {"size": (1200, 900), "width": 840},
        {"roll": 25},
        {"roll": -25, "dilation": 0.55, "width": 230},
        {"yaw": 20},
    ],
    ids=str,
)
def test_one_iris_unwraps_alike_and_another_does_not(changes):
    reference = sample(seed=1)
    assert likeness(reference, sample(**changes)) > 0.8
    assert likeness(reference, sample(person=1, **changes)) < 0.3


def test_the_strip_starts_along_the_axis_and_turns_clockwise():
    x, y = np.rint(sample().eye.iris.centre).astype(int).tolist()
    marked = sample(lambda pixels: cv2.circle(pixels, (x + 35, y + 35), 2, (255, 255, 255), -1), glints=0)
    row, column = np.argwhere(marked.unwrapped > 240).mean(0)
    iris, pupil = marked.eye.iris.diameter / 2, marked.eye.pupil.diameter / 2
    assert marked.unwrapped.shape == marked.mask.shape == (64, 512)
    assert (row, column) == pytest.approx((64 * (35 * 2**0.5 - pupil) / (iris - pupil), 512 / 8), abs=2)


@pytest.mark.parametrize("changes", [{"glints": 4, "dilation": 0.3}, {"closure": 0.2}, {"centre": (30, 150)}], ids=str)
def test_the_mask_leaves_only_iris(changes):
    result = sample(**changes)
    bare = result.unwrapped[3:-6][result.mask[3:-6]]
    assert 0.4 < result.mask.mean() < 0.95
    assert np.abs(bare / np.median(bare) - 1).max() < 0.7  # the lid's shadow on bare iris comes to two thirds


def test_a_lid_that_the_landmarks_put_too_high_wastes_no_iris():
    picture, wide = render_eye(SCENE).pixels, sample()
    narrow = wide.eye.landmarks.copy()
    narrow[landmarks.LOWER_LID, 1] -= 15
    result = ENROLLER.sample(picture, replace(wide.eye, landmarks=narrow))
    assert result.quality.usable_share == pytest.approx(wide.quality.usable_share, abs=0.03)


def test_the_usable_share_is_the_area_that_the_lids_leave():
    image = render_eye(replace(SCENE, closure=0.2))
    points = np.rint(image.eyes[0].landmarks).astype(np.int32)
    ring, opening = np.zeros((2, 300, 400), np.uint8)
    for rim, level in ((landmarks.IRIS_RIM, 1), (landmarks.PUPIL_RIM, 0)):
        cv2.ellipse(ring, cv2.fitEllipse(points[rim]), level, -1)
    cv2.fillPoly(opening, [points[landmarks.OUTLINE]], 1)
    assert sample(closure=0.2).quality.usable_share == pytest.approx((ring & opening).sum() / ring.sum(), abs=0.08)


@pytest.mark.parametrize("blur", [1.5, 2.5])
def test_sharpness_is_the_transfer_function_of_the_blur(blur):
    quality = sample(blur=blur).quality
    millimetres = blur * 11.7 / quality.iris_diameter
    assert quality.sharpness == pytest.approx(np.exp(-2 * (np.pi * millimetres) ** 2), abs=0.08)


def test_the_other_figures_are_those_drawn():
    quality = sample(yaw=30, dilation=0.5, glints=0).quality
    assert (quality.off_axis, 100 * quality.dilation) == pytest.approx((30, 50), abs=3)
    margins, radius = quality.margins, quality.iris_diameter / 2
    assert (margins.left + margins.right + 2, margins.top + margins.bottom + 2) == pytest.approx(
        (400 / radius, 300 / radius)
    )


@pytest.mark.parametrize(
    ("changes", "reasons"),
    [
        ({}, []),
        ({"glasses": True}, ["take off glasses"]),
        ({"closure": 0.2}, []),
        ({"closure": 0.45}, ["open wider"]),
        ({"closure": 1}, ["open the eye"]),
        ({"width": 120}, ["move closer"]),
        ({"centre": (50, 150)}, ["centre the eye in the picture, or move back"]),
        ({"yaw": -42}, ["look at the camera"]),
        ({"blur": 4.5}, ["hold still, and check the focus"]),
        ({"dilation": 0.76, "closure": -0.5}, ["brighten the room, to narrow the pupil"]),
        ({"dilation": 0.16, "glints": 0}, ["dim the room, to widen the pupil"]),
        ({"infrared": False, "iris_colour": (18, 14, 14)}, ["use infrared or brighter light, and check the focus"]),
        ({"paint": underexpose}, ["add light, or lower the gain"]),
        ({"paint": lambda pixels: cv2.multiply(pixels, (4, 4, 4), pixels)}, ["lower the exposure, or dim the lamp"]),
        ({"paint": compress}, ["add light, and save the picture with less compression"]),
        ({"paint": lambda pixels: pixels.fill(90)}, ["uncover the eye, and light it evenly"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_fault_gets_its_own_advice(changes, reasons):
    result = sample(**changes)
    assert result.reasons == reasons
    assert result.accepted == (not reasons)
    assert [ADVICE[code] for code in result.reason_codes] == reasons
    assert not reasons or changes.keys() & {"glasses", "centre", "dilation"} or result.quality.overall < 60


def test_the_iris_crop_has_the_standard_margins_even_past_the_edge():
    result = sample(centre=(62, 150), glints=0)
    height, width = result.iris_crop.shape[:2]
    assert (width, height) == pytest.approx(np.array([1.6, 1.2]) * result.eye.iris.diameter, abs=1)
    rows, columns = np.nonzero(result.iris_crop[40:-40, 60:-60, 0] < 28)
    assert (columns.mean() + 60.5, rows.mean() + 40.5) == pytest.approx((width / 2, height / 2), abs=2)
    assert not result.iris_crop[:, :20].any()


def test_saving_refuses_to_replace_and_then_writes_nothing(tmp_path):
    (tmp_path / "a_mask.png").write_text("mine")
    with pytest.raises(InputError, match=r"a_mask\.png"):
        sample().save(tmp_path / "a")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_whole_way_from_a_picture_in_either_channel_order():
    picture = render_eye(replace(SCENE, infrared=False, iris_colour=(134, 100, 58))).pixels
    [rgb] = pickle.loads(pickle.dumps(ENROLLER))(picture)
    [bgr] = IrisEnroller(EyeDetector(channel_order="bgr"))(picture[..., ::-1])
    assert rgb.quality.dilation == pytest.approx(0.4, rel=0.05)
    assert (rgb.unwrapped == bgr.unwrapped).all()
    assert ENROLLER(np.zeros((50, 50), np.uint8)) == []


def test_settings_move_the_limits():
    def reasons(**limits):
        (sample,) = meleye.IrisEnroller(min_diameter=0, settings=meleye.IrisSettings(**limits))(meleye.samples.CLOSE_UP)
        return sample.reasons

    assert "dim the room, to widen the pupil" in reasons(min_dilation=0.9)
    assert "dim the room, to widen the pupil" not in reasons()


def test_the_standards_figures_are_those_drawn():
    picture = np.full((300, 400, 3), 180, np.uint8)
    cv2.circle(picture, (200, 150), 70, (90,) * 3, -1)
    cv2.circle(picture, (207, 150), 28, (20,) * 3, -1)
    [result] = ENROLLER(picture, iris=Ellipse((200.5, 150.5), 140, 140, 0), pupil=Ellipse((207.5, 150.5), 56, 56, 0))
    quality, shares = (
        result.quality,
        np.array([28**2 * np.pi, (70**2 - 28**2) * np.pi, 120_000 - 70**2 * np.pi]) / 120_000,
    )
    assert quality.iris_sclera_contrast == pytest.approx(100 * 90 / (180 + 90 - 2 * 20), abs=1)
    assert quality.iris_pupil_contrast == pytest.approx(100 * 1.75 / 2.75, abs=1)
    assert quality.concentricity == pytest.approx(90, abs=0.1)
    assert quality.circularity > 95 > sample(yaw=35).quality.circularity
    assert quality.grey_levels == pytest.approx(-shares @ np.log2(shares), abs=0.01)


def test_the_overall_quality_falls_with_each_fault():
    for fault, degrees in (("blur", (0.6, 2, 3.5)), ("closure", (-0.1, 0.2, 0.35)), ("noise", (2, 6, 14))):
        best, middling, worst = (sample(**{fault: degree}).quality.overall for degree in degrees)
        assert 100 > best > middling > worst > 0


def test_verification_admits_what_enrolment_does_not():
    image, strict = render_eye(replace(SCENE, width=160)), sample(width=160)
    assert strict.reason_codes == ["too_small"]
    assert IrisEnroller(ENROLLER.detector, settings="verification").sample(image.pixels, strict.eye).accepted
    with pytest.raises(InputError, match="enrolment or verification"):
        IrisSettings.preset("lenient")


def test_lashes_across_the_iris_are_masked():
    lashes, (x, y) = np.zeros((300, 400), np.uint8), np.rint(sample().eye.iris.centre).astype(int).tolist()
    for root in range(-48, 49, 12):
        cv2.line(lashes, (x + root, y - 75), (x + root * 9 // 8, y - 28), 1, 2)
    clean, crossed = sample(), sample(lambda pixels: np.floor_divide(pixels, 2, pixels, where=lashes[..., None] > 0))
    assert crossed.picture_mask[clean.picture_mask & (lashes > 0)].mean() < 0.1
    assert crossed.picture_mask[y:].sum() > 0.95 * clean.picture_mask[y:].sum()


def test_in_infrared_the_landmarks_pupil_serves_where_none_was_fitted():
    fitted = sample()
    eye = replace(fitted.eye, pupil=None, pupil_missing="low_contrast")
    result = ENROLLER.sample(render_eye(SCENE).pixels, eye)
    assert (result.accepted, result.quality.dilation, result.to_dict()["pupil_from_landmarks"]) == (True, None, True)
    assert likeness(result, fitted) > 0.95
    faint = ENROLLER.sample(np.maximum(render_eye(SCENE).pixels, 90), eye)
    assert (faint.unwrapped, faint.reason_codes) == (None, ["faint_pupil"])


def test_an_iris_fitted_at_half_its_size_is_rejected():
    eye = sample(dilation=0.25).eye
    half = replace(eye.iris, diameter=0.6 * eye.iris.diameter, minor_diameter=0.6 * eye.iris.minor_diameter)
    picture = render_eye(replace(SCENE, dilation=0.25)).pixels
    assert "doubtful_rims" in ENROLLER.sample(picture, replace(eye, iris=half)).reason_codes


def test_the_strip_can_run_the_other_way_and_have_any_size():
    picture, usual = render_eye(SCENE).pixels, sample()
    other, small = (
        IrisEnroller(ENROLLER.detector, layout=layout).sample(picture, usual.eye)
        for layout in (StripLayout(clockwise=False), StripLayout(size=(256, 32)))
    )
    assert np.abs(other.unwrapped[:, ::-1].astype(int) - usual.unwrapped).max() <= 2
    assert np.abs(small.unwrapped - usual.unwrapped.reshape(32, 2, 256, 2).mean((1, 3))).mean() < 2
    assert small.quality == usual.quality


def test_a_known_side_replaces_a_doubtful_one():
    picture = render_eye(SCENE).pixels
    [left], [right] = (ENROLLER(picture, side) for side in ("left", "right"))
    assert (right.eye.side, right.side_doubtful) == ("right", False)
    assert (right.eye.landmarks[landmarks.INNER_CORNER] == left.eye.landmarks[landmarks.OUTER_CORNER]).all()
    assert (right.unwrapped == left.unwrapped).all()
    assert ENROLLER.sample(picture, replace(left.eye, side_probability=0.7)).side_doubtful
    assert [one.eye.side for one in ENROLLER(meleye.samples.PHOTOGRAPH, "left")] == ["left"]


@pytest.mark.parametrize("centre", [(-500, 20), (0, 0), (399, 150)])
def test_rims_at_or_past_the_edge_get_a_verdict(centre):
    [result] = ENROLLER(render_eye(SCENE).pixels, iris=Ellipse(centre, 100, 100, 0), pupil=Ellipse(centre, 40, 40, 0))
    assert "cut_off" in result.reason_codes


def test_rims_that_cannot_be_are_refused():
    with pytest.raises(InputError, match="inside"):
        ENROLLER(render_eye(SCENE).pixels, iris=Ellipse((99, 99), 40, 40, 0), pupil=Ellipse((99, 99), 90, 90, 0))
