"""Polygons and turned boxes, against the ellipses and lids that they were made from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from meleye.core import landmarks
from meleye.datasets import load, synthetic_eyes

CENTRE, RADII, DEGREES = np.array([100, 50]), np.array([20, 12]), 30
TURN = np.array([[np.sqrt(3), 1], [-1, np.sqrt(3)]]) / 2  # its rows are the two axes
CORNERS = CENTRE + RADII * [[-1, -1], [1, -1], [1, 1], [-1, 1]] @ TURN


def ellipse(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return CENTRE + RADII * np.column_stack([np.cos(angles), np.sin(angles)]) @ TURN


def assert_is_the_ellipse(eye, within=0.01):
    reach = np.hypot(*((eye.landmarks[landmarks.PUPIL_RIM] - CENTRE) @ TURN.T / RADII).T)
    assert_allclose(reach, 1, atol=within)


@pytest.fixture
def yolo(folder):
    def read(name, *rows):
        folder.pictures("a.jpg")
        folder.write("classes.txt", name)
        lines = [" ".join(["0", *(f"{value:.6f}" for value in np.ravel(row / np.array([200, 100])))]) for row in rows]
        return load(folder.write("a.txt", "\n".join(lines)))[0]

    return read


@pytest.mark.parametrize("count", [3, 4, 5, 7, 8, 31, 46, 200])
def test_a_faces_polygon_is_its_bounds(yolo, count):
    for start in range(0, count, max(1, count // 8)):
        points = np.roll(ellipse(count), start, 0)
        assert_allclose(yolo("face", points).faces, [[*points.min(0), *points.max(0)]], atol=1e-3)


@pytest.mark.parametrize("count", [8, 31, 200])
def test_a_pupils_polygon_is_its_rim(yolo, count):
    assert_is_the_ellipse(yolo("pupil", ellipse(count)).eyes[0], 0.04)


@pytest.mark.parametrize("start", range(0, 31, 3))
def test_an_outline_as_long_as_an_eyes_points_is_its_lids(yolo, start):
    upper, lower = np.linspace(-1, 1, 17), np.linspace(1, -1, 16)[1:-1]
    ring = np.column_stack([100 + 40 * np.append(upper, lower), 50 + np.append(16 * upper**2 - 16, 8 - 8 * lower**2)])
    (eye,) = yolo("eye", np.roll(ring, start, 0)).eyes
    assert_allclose(eye.landmarks[[0, 5, 12, 7]], [[60, 50], [100, 34], [140, 50], [100, 58]], atol=0.1)


@pytest.mark.parametrize("closure", [0, 0.6, 1])
def test_a_box_with_an_eyes_points_is_no_polygon(yolo, closure):
    for image in synthetic_eyes(6, size=(200, 100), closure=closure):
        (eye,) = image.eyes
        row = np.vstack([eye.box.reshape(2, 2).mean(0), eye.box[2:] - eye.box[:2], np.nan_to_num(eye.landmarks)])
        assert_allclose(yolo("eye", row).eyes[0].landmarks, eye.landmarks, atol=1e-3)


def test_nor_is_a_face_with_five_points(yolo):
    seen = [[100, 50], [40, 60], [90, 40], [110, 40], [100, 52], [92, 65], [108, 65]]
    unlabelled = [[30, 50], [20, 20], *[[-200, -100]] * 5]
    assert_allclose(yolo("face", seen, unlabelled).faces, [[80, 20, 120, 80], [20, 40, 40, 60]])


def test_boxes_and_polygons_may_share_a_file(yolo):
    image = yolo("face", [[30, 50], [20, 20]], CORNERS, [[10, 10], [30, 10], [20, 25]])
    assert_allclose(image.faces, [[20, 40, 40, 60], [*CORNERS.min(0), *CORNERS.max(0)], [10, 10, 30, 25]], atol=1e-3)


@pytest.mark.parametrize("name", ["pupil", "eye"])
@pytest.mark.parametrize("tool", ["yolo", "yolo, closed", "labelme", "cvat", "coco", "coco from cvat"])
def test_a_turned_box_holds_a_turned_rim_and_bounds_an_eye(folder, yolo, tool, name):
    folder.pictures("a.jpg")
    coco = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": name}]}
    polygon = {"bbox": [*CORNERS.min(0), *np.ptp(CORNERS, 0)], "segmentation": [CORNERS.ravel().tolist()]}
    turned = {"bbox": [80, 38, 40, 24], "attributes": {"rotation": DEGREES}}
    box = f'<box label="{name}" xtl="80" ytl="38" xbr="120" ybr="62" rotation="{DEGREES}"/>'
    shape = {"label": name, "shape_type": "oriented_rectangle", "points": CORNERS.tolist()}
    files = {
        "labelme": ("a.json", {"imagePath": "a.jpg", "shapes": [shape]}),
        "cvat": ("x.xml", f'<annotations><image name="a.jpg">{box}</image></annotations>'),
        "coco": ("x.json", coco | {"annotations": [{"image_id": 1, **polygon}]}),
        "coco from cvat": ("x.json", coco | {"annotations": [{"image_id": 1, **turned}]}),
    }
    corners = CORNERS[[0, 1, 2, 3, 0]] if "closed" in tool else CORNERS
    (eye,) = (load(folder.write(*files[tool]))[0] if tool in files else yolo(name, corners)).eyes
    if name == "pupil":
        assert_is_the_ellipse(eye)
    else:
        assert_allclose(eye.box, [*CORNERS.min(0), *CORNERS.max(0)], atol=1e-3)
        assert np.isnan(eye.landmarks).all()
