import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

import meleye
from meleye import datasets, samples, weights
from meleye.benchmark import scenes
from meleye.core import boxes, landmarks
from meleye.io.images import read_image

PHOTOGRAPH = read_image(samples.PHOTOGRAPH)
PUPILS = {"right": (203.3, 101), "left": (246.6, 103.4)}  # model-labelled, from an enlargement
FRAME = scenes.webcam_frames(1)[0]


@pytest.fixture(scope="module")
def detector():
    return meleye.EyeDetector()


def pupils(eyes):
    assert len(set(eyes.sides)) == len(eyes)
    return {eye.side: eye.landmarks[landmarks.PUPIL_CENTRE] for eye in eyes}


def assert_pupils(eyes, expected, tolerance):
    found = pupils(eyes)
    assert found.keys() == expected.keys()
    for side, place in expected.items():
        assert found[side] == pytest.approx(np.array(place), abs=tolerance)


def test_the_astronaut_has_two_open_eyes_without_glasses(detector):
    eyes = detector(samples.PHOTOGRAPH)
    assert_pupils(eyes, PUPILS, 1.5)
    assert [(eye.open, eye.glasses) for eye in eyes] == [(True, False)] * 2
    assert (eyes.boxes.shape, eyes.scores.shape, eyes.landmarks.shape) == ((2, 4), (2,), (2, 29, 2))
    for eye in eyes:  # the inner corner is the one beside the nose
        assert abs(eye.landmarks[0, 0] - 225) < abs(eye.landmarks[12, 0] - 225)
    assert len(eyes[:1]) == len(eyes[eyes.sides == "left"]) == 1


@pytest.mark.parametrize(
    ("box", "scale", "sides"),
    [
        ((180, 85, 272, 120), 5, ("left", "right")),
        ((229, 90, 267, 118), 8, ("left",)),
        ((185, 88, 223, 116), 3, ("right",)),
        ((130, 40, 330, 190), 20, ("left", "right")),
    ],
    ids=["strip", "one eye", "a small crop", "a 4000×3000 selfie"],
)
def test_any_framing_gives_its_eyes(detector, box, scale, sides):
    picture = cv2.resize(PHOTOGRAPH[box[1] : box[3], box[0] : box[2]], None, fx=scale, fy=scale, interpolation=2)
    expected = {side: np.subtract(PUPILS[side], box[:2]) * scale for side in sides}
    assert_pupils(detector(picture), expected, 1.5 * scale)


def test_a_mask_hides_no_eyes(detector):
    masked = PHOTOGRAPH.copy()
    masked[116:180, 180:272] = (150, 190, 230)
    assert_pupils(detector(masked), PUPILS, 1.5)


def test_rendered_infrared_eyes_are_found_where_they_were_drawn(detector):
    for image in meleye.datasets.synthetic_eyes(6, infrared=True, closure=0):
        (eye,), (truth,) = detector(image.pixels), image.eyes
        assert boxes.iou(eye.box[None], truth.box[None]) > 0.6
        assert np.linalg.norm(eye.landmarks[6] - truth.landmarks[6]) < 0.03 * boxes.sizes(truth.box)[0]


def test_a_mirror_swaps_sides_and_mirrors_points(detector):
    mirrored = {eye.side: eye for eye in detector(FRAME[:, ::-1])}
    for eye in detector(FRAME):
        other = mirrored.pop("left" if eye.side == "right" else "right")
        gaps = np.linalg.norm(other.landmarks * (-1, 1) + (640, 0) - eye.landmarks, axis=1)
        assert gaps.mean() < 0.04 * landmarks.eye_width(eye.landmarks)
    assert not mirrored


@pytest.mark.parametrize("degrees", [40, 90, 135, 180, 250, 315])
def test_a_turned_face_has_the_same_eyes(detector, degrees):
    matrix = cv2.getRotationMatrix2D((319.5, 239.5), degrees, 1)
    expected = {side: matrix @ [*(pupil - 0.5), 1] + 0.5 for side, pupil in pupils(detector(FRAME)).items()}
    eyes = detector(cv2.warpAffine(FRAME, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE))
    assert_pupils(eyes, expected, 1.5)
    assert all(np.cos(np.radians(eye.roll + degrees)) > 0.97 for eye in eyes)


@pytest.mark.parametrize("roll", [60, 90, 180, 270])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_camera_may_be_mounted_any_way_up(detector, roll, side):
    image = datasets.render_eye(datasets.EyeScene(size=(300, 300), roll=roll, side=side))
    (eye,), (truth,) = detector(image.pixels), image.eyes
    assert eye.side == side
    assert np.linalg.norm(eye.landmarks - truth.landmarks, axis=1).mean() < 0.03 * image.scene.width


def test_a_shut_eye_is_found_and_called_shut(detector):
    for image in datasets.synthetic_eyes(4, closure=1, glasses=False):
        (eye,) = detector(image.pixels)
        assert (eye.open, eye.iris, eye.pupil) == (False, None, None)


def test_a_tiny_eye_is_not_surely_open_or_shut(detector):
    near, far = detector(FRAME), detector(cv2.resize(PHOTOGRAPH, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA))
    assert [eye.open for eye in far] == [True, True]
    assert max(eye.open_probability for eye in far) < 0.85 < min(eye.open_probability for eye in near)


@pytest.mark.parametrize("colour", [(20, 20, 20), (240, 240, 240), (215, 170, 150)])
def test_an_eye_behind_a_patch_is_not_listed(detector, colour):
    centre = pupils(detector(FRAME))["left"]
    patched = cv2.ellipse(FRAME.copy(), (centre.tolist(), (64, 50), 0), colour, -1)
    assert detector(patched).sides.tolist() == ["right"]


def near_and_far(size, far_width):
    """A picture with a large head on the left, and a small one whose corner lies 200 pixels from the right."""
    picture, head = np.full((*size[::-1], 3), 200, np.uint8), PHOTOGRAPH[30:200, 140:310]
    picture[60:400, :340] = cv2.resize(head, (340, 340))
    side = round(170 * far_width / 95)  # the face is 95 of the head's 170 pixels
    picture[100:, -200:][:side, :side] = cv2.resize(head, (side, side), interpolation=cv2.INTER_AREA)
    return picture


@pytest.mark.parametrize(("size", "face"), [((640, 480), 40), ((800, 600), 40), ((1280, 720), 50), ((1920, 1080), 50)])
def test_a_far_face_is_found_beside_a_near_one_unless_one_person_is_asked_for(detector, size, face):
    picture = near_and_far(size, face)
    assert sorted(boxes.centres(detector(picture).boxes)[:, 0] > 340) == [False, False, True, True]
    nearest = meleye.EyeDetector(max_people=1)(picture)
    assert_pupils(nearest, {side: 2 * np.subtract(at, (140, 30)) + (0, 60) for side, at in PUPILS.items()}, 3)
    assert len(meleye.EyeDetector(max_people=2)(picture)) == 4


@pytest.mark.parametrize("refine", [True, False])
def test_a_region_keeps_the_pictures_coordinates(refine):
    picture = np.hstack([PHOTOGRAPH, PHOTOGRAPH])
    eyes = meleye.EyeDetector(refine=refine)(picture, region=(640, 70, 840.5, 220))
    assert_pupils(eyes, {side: np.add(at, (512, 0)) for side, at in PUPILS.items()}, 1.5)
    assert eyes.size == (1024, 512)


@pytest.mark.parametrize("region", [(10, 10, 5, 50), (600, 0, 700, 100), (1, 2, 3), "abc", (0, 0, np.nan, 5)])
def test_a_region_that_holds_nothing_is_refused(detector, region):
    with pytest.raises(meleye.InputError, match="region"):
        detector(PHOTOGRAPH, region=region)


@pytest.mark.parametrize("count", [0, -1, 1.5, "1"])
def test_max_people_is_a_count(count):
    with pytest.raises(meleye.InputError, match="max_people"):
        meleye.EyeDetector(max_people=count)


def test_a_models_own_pass_proposes_where_the_finder_sees_nothing():
    blind = meleye.DetectorSettings(proposal_threshold=1, few_cells_weight=0)
    assert not meleye.EyeDetector(settings=blind)(FRAME)
    assert len(meleye.EyeDetector(weights.EYES, settings=blind)(FRAME)) == 2


def test_zoom_scores_an_eye_as_search_did(detector):
    for eye in detector.search(FRAME):
        assert detector.zoom(FRAME, eye).score == pytest.approx(eye.score, abs=0.02)


def test_each_eye_in_a_group_is_tied_to_its_face(detector):
    eyes = detector(scenes.group(12))
    assert sorted((eye.face, eye.side) for eye in eyes) == [(n, side) for n in range(12) for side in ("left", "right")]
    for eye in eyes:
        face = eyes.faces[eye.face]
        assert (boxes.centres(eye.box)[0] > boxes.centres(face)[0]) == (eye.side == "left")


@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1), (8, 10000), (10000, 8, 3), (2, 3, 1)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_gives_an_empty_result(detector, shape, level):
    eyes = detector(np.full(shape, level, np.uint8))
    assert (len(eyes), eyes.boxes.shape, eyes.landmarks.shape) == (0, (0, 4), (0, 29, 2))


@pytest.mark.parametrize(
    "variant",
    [FRAME[..., 1], FRAME // 16, FRAME.astype(np.uint16) * 4, FRAME / 255, Image.fromarray(FRAME).convert("P")],
)
def test_grey_dark_and_deep_pictures_give_the_same_eyes(detector, variant):
    assert_pupils(detector(variant), pupils(detector(FRAME)), 1.5)


def test_the_single_pass_finds_them_too(detector):
    eyes = meleye.EyeDetector(refine=False)(FRAME)
    assert_pupils(eyes, pupils(detector(FRAME)), 3)
    assert all(eye.iris and not eye.pupil for eye in eyes)


def test_bgr_threads_and_pickles_give_the_very_same_answers(detector):
    frames = [np.ascontiguousarray(FRAME[: 480 - 20 * n, : 640 - 13 * n]) for n in range(8)]
    expected = [detector(frame).to_dict() for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert [eyes.to_dict() for eyes in pool.map(detector, frames * 3)] == expected * 3
    assert pickle.loads(pickle.dumps(detector))(frames[0]).to_dict() == expected[0]
    assert meleye.EyeDetector(channel_order="bgr")(frames[0][..., ::-1]).to_dict() == expected[0]


def test_memory_is_flat_at_changing_sizes(detector):
    def after(sizes):
        for width, height in sizes:
            detector(cv2.resize(FRAME, (int(width), int(height))))
        return tracemalloc.get_traced_memory()[0]

    sizes = np.random.default_rng(0).integers(60, 700, (160, 2))
    tracemalloc.start()
    try:
        assert -after(sizes[:60]) + after(sizes[60:]) < 500_000
    finally:
        tracemalloc.stop()


def test_detecting_prints_nothing_and_imports_no_tensorflow():
    script = (
        "import sys, meleye, meleye.samples as s; assert len(meleye.EyeDetector()(s.PHOTOGRAPH)) == 2;"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("model", [weights.FACES, samples.PHOTOGRAPH])
def test_the_wrong_kind_of_model_is_named(model):
    with pytest.raises(meleye.InputError, match=model.name):
        meleye.EyeDetector(model)
