import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import meleye
from meleye import FaceDetector, Faces, InputError, samples, weights
from meleye.core.boxes import iou
from meleye.inference.face_detector import FaceSettings, vote
from meleye.io.images import read_image

PHOTO = Path(samples.__file__).with_name("astronaut.jpg")
FACE = np.array([178.0, 66, 270, 177])  # model-labelled


@pytest.fixture(scope="module")
def detector():
    return FaceDetector()


@pytest.fixture(scope="module")
def photo():
    return read_image(PHOTO)


def scaled(picture, scale):
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


@pytest.mark.parametrize("width", [20, 28, 45, 70, 110, 160, 190, 230, 300, 420])
def test_one_face_at_every_size(detector, photo, width):
    scale = width / (FACE[2] - FACE[0])
    shift = np.array([320, 240]) - scale * (FACE[:2] + FACE[2:]) / 2
    frame = cv2.warpAffine(scaled(photo, scale), np.c_[np.eye(2), shift], (640, 480), borderValue=(110, 110, 110))
    faces = detector(frame)
    assert len(faces) == 1
    assert iou(faces.boxes, (FACE * scale + np.tile(shift, 2)).clip(0, (640, 480) * 2)[None]) > 0.65


@pytest.mark.parametrize("scale", [0.4, 1, 3, 5.5, 25])
def test_a_face_that_fills_the_picture(detector, photo, scale):
    faces = detector(scaled(photo[62:181, 174:274], scale))
    assert len(faces) == 1
    assert iou(faces.boxes, np.array([[0, 0, *faces.size]])) > 0.65
    assert 0 <= faces.boxes.min() <= faces.boxes.max() <= max(faces.size)


@pytest.mark.parametrize("degrees", [50, 90, 135, 180, 250, 300])
@pytest.mark.parametrize("scale", [0.8, 1.5])
def test_a_face_at_any_roll(detector, photo, degrees, scale):
    centre, (width, height) = (FACE[:2] + FACE[2:]) / 2, scale * (FACE[2:] - FACE[:2]) / 2
    turn = cv2.getRotationMatrix2D(centre.tolist(), degrees, scale)
    turn[:, 2] += (320, 240) - centre
    outline = cv2.ellipse2Poly((320, 240), (round(width), round(height)), -degrees, 0, 360, 5)
    faces = detector(cv2.warpAffine(photo, turn, (640, 480), borderValue=(110, 110, 110)))
    assert len(faces) == 1
    assert iou(faces.boxes, np.r_[outline.min(0), outline.max(0)][None].astype(float)) > 0.65


def test_a_turned_face_is_found_beside_an_upright_one(detector, photo):
    head = photo[:240, 110:350]
    assert len(detector(np.hstack([head, np.rot90(head, 2)]))) == 2


def test_a_small_face_brings_on_the_full_scan(photo):
    frame = np.full((480, 640, 3), 110, np.uint8)
    frame[:60, :60], frame[200:440, 300:540] = scaled(photo[:240, 110:350], 0.25), photo[:240, 110:350]
    full = FaceDetector(settings=FaceSettings(quick_scale=1))(frame)
    assert len(full) == 2
    assert FaceDetector()(frame).to_dict() == full.to_dict()


def test_max_side_reaches_the_faces_of_a_large_crowd(photo):
    crowd = np.tile(scaled(photo[:240, 110:350], 0.25), (4, 40, 1))
    faces = FaceDetector(max_side=2400)(crowd)
    assert len({tuple(cell) for cell in (faces.boxes[:, :2] // 60).tolist()}) == len(faces) == 160
    assert (np.diff(faces.scores) <= 0).all()


def test_every_form_of_a_picture_gives_the_same_face(detector, photo):
    expected = detector(photo)
    for same in (PHOTO, str(PHOTO), Image.open(PHOTO), photo / 255):
        assert detector(same).to_dict() == expected.to_dict()
    assert FaceDetector(channel_order="bgr")(photo[..., ::-1]).to_dict() == expected.to_dict()
    for alike in (photo // 12, photo.mean(-1)):
        assert iou(detector(alike).boxes, expected.boxes) > 0.85
    assert (
        iou(512 * np.array([1, 0, 1, 0]) + detector(photo[:, ::-1]).boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1), FACE[None])
        > 0.75
    )


@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1, 3), (8, 10000, 3), (10000, 8)])
def test_nothing_gives_an_empty_result(detector, shape):
    faces = detector(np.full(shape, 90, np.uint8))
    assert faces.boxes.shape == (0, 4)
    assert faces.to_dict() == {"width": shape[1], "height": shape[0], "faces": []}


def test_threads_and_pickles_agree(detector, photo):
    pictures = [photo[:, : 300 + 40 * number] for number in range(4)] * 3
    with ThreadPoolExecutor(4) as pool:
        found = [faces.to_dict() for faces in pool.map(detector, pictures)]
    copy = pickle.loads(pickle.dumps(detector))
    assert found == [copy(picture).to_dict() for picture in pictures]


def test_no_tensorflow():
    code = f"import sys, meleye; print(len(meleye.FaceDetector()({str(PHOTO)!r})), 'tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "1 False\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": weights.EYES}, r"\.tflite does not find faces"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"max_side": 0}, "32 to"),
        ({"channel_order": "grb"}, "'bgr'"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises(InputError, match=message):
        FaceDetector(**options)


def test_neighbours_vote_on_the_box_but_not_on_the_score():
    found = np.array([[100.0, 0, 120, 20], [0, 0, 20, 20], [2, 0, 22, 20], [50, 0, 70, 20]])
    voted, scores = vote(found, np.array([0.6, 0.8, 0.4, 0.4]), 0.5, FaceSettings())
    np.testing.assert_allclose(voted, [[0.4, 0, 20.4, 20], [100, 0, 120, 20]])
    assert scores.tolist() == [0.8, 0.6]


def test_results_slice_like_arrays():
    faces = Faces([[0, 0, 1, 1], [2, 2, 4, 4]], [0.9, 0.6], (8, 6))
    assert [face.score for face in faces] == [0.9, 0.6]
    assert faces[-1].box.tolist() == [2, 2, 4, 4]
    for part in (faces[1:], faces[faces.scores < 0.7], faces[[1]]):
        assert part.to_dict() == {"width": 8, "height": 6, "faces": [{"box": [2, 2, 4, 4], "score": 0.6}]}
    assert not faces[[]]


def test_settings_steer_the_detector():
    (usual,) = meleye.FaceDetector()(samples.PHOTOGRAPH)
    unsuppressed = meleye.FaceDetector(settings=FaceSettings(nms_iou=0.99))(samples.PHOTOGRAPH)
    assert len(unsuppressed) > 1
    assert unsuppressed.scores[0] == usual.score
    with pytest.raises(meleye.InputError, match="pyramid_step"):
        FaceSettings(pyramid_step=1)
