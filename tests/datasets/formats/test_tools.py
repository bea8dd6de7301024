"""What labelling tools write, against values worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.datasets import load
from meleye.datasets.formats.common.classes import meaning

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

    def read_one(name, content, **arguments):
        folder.pictures("a.jpg")
        (image,) = load(folder.write(name, content), **arguments)
        return image

    return read_one


@pytest.mark.parametrize(
    ("name", "role", "facts"),
    [
        ("Eye", "eye", {}),
        ("eye_2", "eye", {}),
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
        *((name, None, {}) for name in ("3", "Ojo", "eye_shadow", "pupil_top", "iris colour", "eye_not_open")),
        *((other, "other", {}) for other in ("left_eyebrow", "left_ear", "nose", "glasses", "not_eye", "iris_center")),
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
    (folder.path / "val2017/a.jpg").rename(folder.path / "a.jpg")
    with pytest.raises(InputError, match="there is no picture"):
        load(path)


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
    (image,) = load(folder.write("labels/a.txt", "0 0.5 0.5 1 1"), classes={0: "eye"})
    assert image.eyes[0].box.tolist() == [0, 0, 100, 200]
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


BY_THE_BOOK = "<source><annotation>PASCAL VOC2007</annotation></source>"


@pytest.mark.parametrize(
    ("source", "left", "origin", "expected"),
    [
        ("", 21, 0, [21, 31]),
        ("", 21, 1, [20, 30]),
        ("", 0, None, [0, 31]),
        (BY_THE_BOOK, 21, None, [20, 30]),
        (BY_THE_BOOK, 21, 0, [21, 31]),
    ],
)
def test_voc_counts_from_the_origin_that_is_given_or_stated(read, source, left, origin, expected):
    content = voc(f"{source}<object>{bndbox('eye', (left, 31, 80, 50))}</object>", (0, 0))
    assert read("a.xml", content, origin=origin).eyes[0].box.tolist() == [*expected, 80, 50]


@pytest.mark.parametrize(("source", "left"), [("", 21), ("", 2.5), (BY_THE_BOOK, 0)])
def test_voc_that_leaves_its_origin_in_doubt_is_refused(read, source, left):
    with pytest.raises(InputError, match=r"a\.xml .*--origin 0 or origin=0"):
        read("a.xml", voc(f"{source}<object>{bndbox('eye', (left, 31, 80, 50))}</object>"))


def test_voc_parts_and_difficult_objects(read):
    face = f"<object><part>{bndbox('eye', (21, 31, 40, 40))}</part>{bndbox('face', (11, 11, 90, 90))}</object>"
    image = read(
        "a.xml", voc(f"{face}<object><difficult>1</difficult>{bndbox('face', (1, 1, 5, 5))}</object>"), origin=1
    )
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


def test_an_unknown_class_is_an_error_that_shows_the_argument(read):
    drawn = labelme(("Pupila", "circle", [[50, 40], [53, 44]]), ("eye", "rectangle", [[20, 30], [80, 50]]))
    drawn["shapes"] += labelme(("Ceja", "line", [[20, 10], [80, 10]]))["shapes"]
    with pytest.raises(InputError, match=r"shapes\[0\].*--classes Pupila=NAME Ceja=NAME or classes=\{'Pupila'"):
        read("a.json", drawn)
    (eye,) = read("a.json", drawn, classes={"pupila": "pupil", "Ceja": None}).eyes
    assert eye.landmarks[[6, 25]].tolist() == [[50, 40], [55, 40]]
    with pytest.raises(InputError, match="'pupila' is said to be 'pupille'"):
        read("a.json", drawn, classes={"pupila": "pupille"})


@pytest.mark.parametrize(
    ("name", "content", "classes"),
    [
        ("labels.txt", "eye\nface\n", None),
        ("labels.txt", "1 face\n0 eye\n", None),
        ("obj.names", "眼\nLärm\n", {"眼": "eye", "La\u0308rm": "face"}),
        ("classes.txt", "1\n0\n", {0: "face", 1: "eye"}),
        ("README.txt", "", {0: "eye", "1": "face"}),
    ],
)
def test_numbered_classes_take_their_names_from_a_list_or_the_argument(folder, name, content, classes):
    folder.pictures("images/a.jpg")
    folder.write("labels/a.txt", "1 0.5 0.5 1 1\n")
    with pytest.raises(InputError, match="--classes 1=NAME"):
        folder.load()
    folder.write(name, content)
    (image,) = folder.load(classes=classes)
    assert (image.faces.tolist(), image.eyes) == ([[0, 0, 200, 100]], [])


def test_sides_as_the_viewer_sees_them_are_refused_until_the_classes_are_given(folder):
    folder.pictures("a.jpg", "b.jpg", "c.jpg")
    folder.write("classes.txt", "L\nright_eye_open")
    folder.write("train.txt", "".join(f"{name}.jpg 20,30,80,50,0 110,30,170,50,1\n" for name in "abc"))
    with pytest.raises(InputError, match="--classes L=right_eye right_eye_open=left_eye_open or"):
        folder.load()
    for sides in (["right", "left"], ["left", "right"]):
        image, *_ = folder.load(classes=dict(zip(["L", "right_eye_open"], sides, strict=True)))
        assert [eye.side for eye in image.eyes] == sides


def test_one_pictures_numbering_says_nothing_of_anothers_side(folder):
    folder.pictures("a.jpg", "b.jpg")
    rows = [",".join(map(str, points.ravel())) for points in (POINTS, [200, 100] - POINTS)]
    images = load(folder.write("x.txt", f"a.jpg 0,0,99,99,0,{rows[0]}\nb.jpg 99,0,199,99,0,{rows[1]}"))
    assert [image.eyes[0].side for image in images] == [None, "right"]


@pytest.mark.parametrize("form", ["tensorflow", "retinanet", "semicolons"])
def test_a_csv_of_boxes(read, form):
    rows = [("Iris", "40,30,60,50"), ("pupille", "46,36,54,44")]
    content = "".join(f"a.jpg,{box},{name}\n" for name, box in rows)
    if form == "semicolons":
        content = content.replace(",", ";").replace("\n", ";\r\n")
    if form == "tensorflow":
        content = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        content += "".join(f"a.jpg,200,100,{name},{box}\n" for name, box in rows)
    (eye,) = read("_annotations.csv", content, classes={"pupille": "pupil"}).eyes
    assert_allclose(eye.landmarks[[19, 16, 6, 25, 22]], [[40, 40], [46, 40], [50, 40], [54, 40], [60, 40]])


def deeplabcut(parts, rows, start=",,"):
    header = [["Ada"] * 2 * len(parts), np.repeat(parts, 2), ["x", "y"] * len(parts)]
    lines = [
        f"{name}{start},{','.join(row)}" for name, row in zip(("scorer", "bodyparts", "coords"), header, strict=True)
    ]
    return "\n".join(lines + [f"labeled-data{'/,'[bool(start)]}v1{'/,'[bool(start)]}{row}" for row in rows])


@pytest.mark.parametrize("start", ["", ",,"])
def test_a_deeplabcut_project(folder, start):
    folder.pictures(*(f"labeled-data/v1/{name}.png" for name in "abc"))
    rows = ["a.png,39.5,39.5,59.5,39.5,49.5,29.5,49.5,49.5", "b.png,39.5,39.5,59.5,39.5,49.5,29.5,,", "c.png,9,9,,,,,,"]
    content = deeplabcut(["left", "right", "top", "bottom"], rows, start)
    folder.write("labeled-data/v1/CollectedData_Ada.csv", content)
    merged = folder.write("training-datasets/iteration-0/set/CollectedData_Ada.csv", content)
    with pytest.raises(InputError, match="--classes left=NAME right=NAME top=NAME bottom=NAME"):
        folder.load()
    for path in (folder.path, merged):
        *whole, shut = load(path, classes=dict.fromkeys(["left", "right", "top", "bottom"], "pupil"))
        assert_allclose([image.eyes[0].landmarks[[16, 6, 25]] for image in whole], [[[40, 40], [50, 40], [60, 40]]] * 2)
        assert (whole[0].eyes[0].side, shut.eyes, shut.ignore.tolist()) == (None, [], [[0, 0, 200, 100]])


def test_deeplabcuts_lids_and_corners(folder):
    folder.pictures("v1/a.png")
    parts = ["inner_corner", "outer_corner", "upper_lid_1", "lower_lid_1", "pupil", "nose"]
    row = "a.png,99.5,49.5,19.5,49.5,59.5,33.5,59.5,57.5,62.5,44.5,150,90"
    (eye,) = load(folder.write("v1/CollectedData_Ada.csv", deeplabcut(parts, [row])))[0].eyes
    assert eye.side == "right"
    assert_allclose(eye.landmarks[[0, 12, 5, 7, 1, 6]], [[100, 50], [20, 50], [60, 34], [60, 58], [80, 38], [63, 45]])


@pytest.mark.parametrize(
    ("name", "classes", "pupil"),
    [
        ("colour_mask", {(255, 0, 0): "pupil", 255: "iris"}, [120, 76]),
        ("masks_train", {1: "pupil"}, [114, 118]),  # half its width below its top: a lid cuts the bottom
        ("roboflow_csv", {"pupille": "pupil"}, [427, 285.5]),
        ("roboflow_yolo", {"Pupila": "pupil", "Ojo Izq": "left_eye"}, [340, 279.5]),
    ],
)
def test_real_exports(shared, name, classes, pupil):
    with pytest.raises(InputError, match="classes="):
        load(shared / "formats/exports" / name)
    (eye,) = load(shared / "formats/exports" / name, classes=classes)[0].eyes
    assert_allclose(eye.landmarks[6], pupil, atol=3)


def test_real_voc(shared):
    images = load(shared / "formats/voc")
    assert [image.path.name for image in images] == ["test_00003107.jpg", "test_00003310.jpg"]
    assert images[0].faces.tolist() == [[125, 22, 173, 96]]
