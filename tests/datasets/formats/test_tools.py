"""What labelling tools write, against values worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.datasets import load
from meleye.datasets.formats.classes import meaning

POINTS = np.array([(30.0 + point, 40.0 + point % 5) for point in range(29)])


def coco(annotations, categories, **image):
    images = [{"id": 5, "file_name": "a.jpg", **image}]
    return {"images": images, "annotations": [{"image_id": 5, **one} for one in annotations], "categories": categories}


def cvat(shapes):
    return f'<annotations><image id="0" name="a.jpg" width="200" height="100">{shapes}</image></annotations>'


def labelme(*shapes):
    keys = ("label", "shape_type", "points", "group_id")
    return {"imagePath": "a.jpg", "shapes": [dict(zip(keys, shape, strict=False)) for shape in shapes]}


def voc(objects, size=(200, 100)):
    size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>old\\stale.jpg</filename>{size}{objects}</annotation>"


def bndbox(name, box):
    corners = "".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return f"<name>{name}</name><bndbox>{corners}</bndbox>"


@pytest.fixture
def read(folder):
    """The one picture that a file beside it labels."""

    def read_one(name, content):
        folder.pictures("a.jpg")
        (image,) = load(folder.write(name, content))
        return image

    return read_one


@pytest.mark.parametrize(
    ("name", "role", "facts"),
    [
        ("Eye", "eye", {}),
        ("3", "eye", {}),
        ("lefteye", "eye", {"side": "left"}),
        ("R", "eye", {"side": "right"}),
        ("RightEyeNoGlasses", "eye", {"side": "right", "glasses": False}),
        ("left eye with glasses", "eye", {"side": "left", "glasses": True}),
        ("closed_eye", "eye", {"open": False}),
        ("eye_mask", "eye", {}),
        ("left-pupil", "pupil", {"side": "left"}),
        ("Upper Eyelid", "upper", {}),
        ("pupil_center", "point", {}),
        ("NoMask", "face", {}),
        ("face_with_glasses", "face", {}),
        *((other, None, {}) for other in ("left_eyebrow", "left_ear", "nose", "glasses", "not_eye", "iris_center")),
    ],
)
def test_class_names(name, role, facts):
    assert meaning(name)[:2] == (role, facts)


def test_coco_matches_keypoints_by_name(read):
    order = np.random.default_rng(0).permutation(29)
    rows = np.column_stack([POINTS, [0, 1, *[2] * 27]])
    categories = [
        {"id": 0, "name": "eyes-project"},
        {"id": 9, "name": "Auge", "keypoints": [landmarks.NAMES[n].replace("centre", "Center") for n in order]},
    ]
    annotations = [
        {"category_id": 9, "bbox": [20, 30, 60, 20], "keypoints": rows[order].ravel().tolist()},
        {"category_id": 9, "bbox": [90, 30, 60, 20], "keypoints": [0] * 87, "num_keypoints": 0},
        {"category_id": 9, "bbox": [0, 0, 9, 9], "iscrowd": 1},
    ]
    image = read("x.json", coco(annotations, categories, subject=12))
    first, second = image.eyes
    assert_allclose(first.landmarks, [[np.nan] * 2, *POINTS[1:]])
    assert np.flatnonzero(first.hidden).tolist() == [1]
    assert second.box.tolist() == [90, 30, 150, 50]
    assert np.isnan(second.landmarks).all()
    assert (image.ignore.tolist(), image.subject) == ([[0, 0, 9, 9]], "12")


def test_coco_takes_side_and_glasses_from_categories_or_attributes(read):
    categories = [{"id": 1, "name": "right_eye_glasses"}, {"id": 2, "name": "eye"}, {"id": 3, "name": "face"}]
    annotations = [{"category_id": n, "bbox": [50 * n, 30, 40, 20]} for n in (1, 2, 3)]
    annotations[1]["attributes"] = {"side": "Left", "glasses": "false", "occluded": False}
    image = read("x.json", coco(annotations, categories))
    assert [(eye.side, eye.glasses, eye.open) for eye in image.eyes] == [("right", True, None), ("left", False, None)]
    assert image.faces.tolist() == [[150, 30, 190, 50]]


def test_numbering_that_follows_the_side_gives_the_side(read):
    keypoints = [np.column_stack([points, [2] * 29]).ravel().tolist() for points in (POINTS, [200, 100] - POINTS)]
    eyes = read("x.json", coco([{"keypoints": row} for row in keypoints], [])).eyes
    assert [eye.side for eye in eyes] == ["left", "right"]
    assert_allclose(eyes[1].landmarks, [200, 100] - POINTS)


def test_coco_download_layout(folder):
    folder.pictures("train2017/a.jpg", "val2017/a.jpg")
    path = folder.write("annotations/instances_val2017.json", coco([], []))
    assert load(path)[0].path == folder.path / "val2017/a.jpg"


@pytest.mark.parametrize("start", ["", "data.yaml", "train", "train/labels"])
@pytest.mark.parametrize("names", ["[face, left_eye]", "{1: left_eye, 0: face}"])
def test_yolo_pose(folder, start, names):
    folder.pictures("train/images/a.jpg", "train/images/empty.jpg", "train/images/none.jpg")
    folder.write("data.yaml", f"path: /elsewhere\ntrain: ../train/images\nkpt_shape: [29, 3]\nnames: {names}\n")
    points = " ".join(f"{x / 200} {y / 100} {2 * (n != 6):f}" for n, (x, y) in enumerate(POINTS))
    folder.write("train/labels/a.txt", f"1 0.25 0.4 0.3 0.2 {points}\n0 0.5 0.5 1 1\n")
    folder.write("train/labels/empty.txt", "")
    first, *others = load(folder.path / start)
    assert [(image.path.name, image.eyes) for image in others] == [("empty.jpg", []), ("none.jpg", [])]
    (eye,) = first.eyes
    assert (eye.side, first.faces.tolist()) == ("left", [[0, 0, 200, 100]])
    assert_allclose(eye.box, [20, 30, 80, 50])
    assert_allclose(eye.landmarks, np.where(np.arange(29)[:, None] == 6, np.nan, POINTS))


def test_yolo_beside_the_pictures_without_names(folder):
    folder.pictures("a.jpg", "b.jpg")
    folder.write("b.txt", "0 .5 .5 .1 .1")
    (image,) = load(folder.write("a.txt", "0 0.25 0.4 0.3 0.2 " + " ".join(map(str, (POINTS / [200, 100]).ravel()))))
    assert_allclose(image.eyes[0].landmarks, POINTS)
    assert [len(image.eyes) for image in folder.load()] == [1, 1]


def test_labels_refer_to_the_picture_as_it_is_shown(folder):
    folder.pictures("images/a.jpg")
    exif = Image.Exif()
    exif[274] = 6
    Image.new("L", (200, 100)).save(folder.path / "images/a.jpg", exif=exif)
    assert load(folder.write("labels/a.txt", "0 0.5 0.5 1 1"))[0].eyes[0].box.tolist() == [0, 0, 100, 200]
    with pytest.raises(InputError, match=r"for 200×100 pixels, but .* shows as 100×200"):
        load(folder.write("x.json", coco([], [], width=200, height=100)))


def test_cvat_skeleton_in_any_order_and_without_a_box(read):
    points = [
        f'<points label="{n + 1}" points="{x},{y}" outside="{int(n == 6)}" occluded="{int(n == 18)}"/>'
        for n, (x, y) in enumerate(POINTS)
    ]
    skeleton = f'<skeleton label="eye">{"".join(points[::-1])}<attribute name="glasses">true</attribute></skeleton>'
    (eye,) = read("x.xml", cvat(skeleton + '<box label="eye" outside="1" xtl="0" ytl="0" xbr="9" ybr="9"/>')).eyes
    assert_allclose(eye.landmarks, np.where(np.arange(29)[:, None] == 6, np.nan, POINTS))
    assert (np.flatnonzero(eye.hidden).tolist(), eye.glasses, eye.rough_box) == ([18], True, False)
    margin = 0.08 * np.hypot(12, 2)
    assert_allclose(eye.box, [30 - margin, 40 - margin, 58 + margin, 44 + margin])


@pytest.mark.parametrize(("side", "inner", "outer"), [("left", 20, 100), ("right", 100, 20)])
def test_cvat_polylines_and_ellipses_become_the_points(read, side, inner, outer):
    shapes = f"""<polyline label="upper_lid" points="20,50;60,34;100,50"><attribute name="side">{side}</attribute>
        </polyline><polyline label="lower_lid" points="100,50;60,58;20,50"/>
        <ellipse label="iris" cx="60" cy="46" rx="15" ry="15"/>
        <ellipse label="pupil" cx="60" cy="46" rx="4" ry="6" rotation="90"/>"""
    (eye,) = read("x.xml", cvat(shapes)).eyes
    point = dict(zip(landmarks.NAMES, eye.landmarks.round(6).tolist(), strict=True))
    outwards = np.sign(outer - inner)
    assert (point["inner_corner"], point["outer_corner"]) == ([inner, 50], [outer, 50])
    assert (point["upper_lid_2"], point["lower_lid_4"]) == ([inner + 20 * outwards, 38], [60, 58])  # parabolas
    assert (point["pupil_centre"], point["pupil_outer_mid"]) == ([60, 46], [60 + 6 * outwards, 46])
    assert point["iris_inner_top"] == pytest.approx([60 - 7.5 * outwards, 46 - 15 * np.sin(np.pi / 3)])
    assert {landmarks.NAMES[n] for n in np.flatnonzero(eye.hidden)} == {
        f"iris_{end}_{height}" for end in ("inner", "outer") for height in ("top", "bottom")
    }
    assert_allclose(eye.box, [13.6, 27.6, 106.4, 64.4])


def test_labelme_ties_shapes_by_group_or_else_by_place(read):
    image = read(
        "a.json",
        labelme(
            ("pupil", "circle", [[150, 40], [153, 44]], None),
            ("eye", "rectangle", [[80, 30], [20, 50]], 1),
            ("eye", "rectangle", [[180, 50], [120, 30]], None),
            ("pupil", "point", [[130, 41]], 1),
            ("inner_corner", "point", [[122, 40]], None),
        ),
    )
    first, second = image.eyes
    assert (first.box.tolist(), first.landmarks[6].tolist()) == ([20, 30, 80, 50], [130, 41])
    assert second.landmarks[[0, 6, 25]].tolist() == [[122, 40], [150, 40], [155, 40]]


def test_labelme_outline_gives_the_lids(read):
    ring = [[60, 58], [20, 50], [60, 34], [100, 50]]
    (eye,) = read("a.json", labelme(("eye", "polygon", ring))).eyes
    assert_allclose(eye.landmarks[[0, 5, 12, 7]], [ring[1], ring[2], ring[3], ring[0]])


@pytest.mark.parametrize(
    ("box", "expected"),
    [((21, 31, 80, 50), [20, 30, 80, 50]), ((0, 31, 80, 50), [0, 31, 80, 50]), ((2.5, 3, 8, 5), [2.5, 3, 8, 5])],
)
def test_voc_counts_from_1_unless_the_numbers_show_otherwise(read, box, expected):
    assert read("a.xml", voc(f"<object>{bndbox('eye', box)}</object>", (0, 0))).eyes[0].box.tolist() == expected


def test_voc_parts_and_difficult_objects(read):
    face = f"<object><part>{bndbox('eye', (21, 31, 40, 40))}</part>{bndbox('face', (11, 11, 90, 90))}</object>"
    image = read("a.xml", voc(f"{face}<object><difficult>1</difficult>{bndbox('face', (1, 1, 5, 5))}</object>"))
    assert (image.faces.tolist(), image.ignore.tolist()) == ([[10, 10, 90, 90]], [[0, 0, 5, 5]])
    assert image.eyes[0].box.tolist() == [20, 30, 40, 40]


def test_keras_yolo3_lines(folder):
    folder.pictures("my set/eye 1,2.jpg", "b.jpg")
    folder.write("model_data/eye_classes.txt", "right_eye\nleft_eye_glasses\n")
    points = ",".join(map(str, POINTS.ravel()))
    lines = f"C:\\old\\my set\\eye 1,2.jpg 20,30,80.5,50,1,{points} 110,30,170,50,0\n\nb.jpg\n"
    first, second = load(folder.write("train.txt", lines))
    assert [(eye.side, eye.glasses) for eye in first.eyes] == [("left", True), ("right", None)]
    assert (first.eyes[0].box.tolist(), second.eyes) == ([20, 30, 80.5, 50], [])
    assert_allclose(first.eyes[0].landmarks, POINTS)


def test_other_classes_are_named_in_a_warning_or_an_error(read, caplog):
    nose, eye = ("nose", "rectangle", [[0, 0], [9, 9]]), ("eye", "rectangle", [[20, 30], [80, 50]])
    assert len(read("a.json", labelme(nose, eye)).eyes) == 1
    assert "'nose'" in caplog.text
    with pytest.raises(InputError, match="no class is an eye or a face: 'nose'"):
        read("a.json", labelme(nose))


@pytest.mark.parametrize(("names", "warned"), [("left_eye\nright_eye", True), ("right_eye\nleft_eye", False)])
def test_sides_as_the_viewer_sees_them_are_pointed_out(folder, caplog, names, warned):
    folder.pictures("a.jpg", "b.jpg", "c.jpg")
    folder.write("classes.txt", names)
    load(folder.write("train.txt", "".join(f"{name}.jpg 20,30,80,50,0 110,30,170,50,1\n" for name in "abc")))
    assert ("swap the names" in caplog.text) == warned


def test_real_voc(shared):
    images = load(shared / "formats/voc")
    assert [image.path.name for image in images] == ["test_00003107.jpg", "test_00003310.jpg"]
    assert images[0].faces.tolist() == [[125, 22, 173, 96]]
