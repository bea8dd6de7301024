"""Each writer against its reader and against an independent one, and the commands that write labels."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools.coco import COCO

from meleye.cli import main
from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets import load, save, saving, synthetic_eyes
from meleye.io.images import read_image, write_image

WRITTEN = ["coco", "yolo", "cvat"]
PIXELS = np.arange(40 * 60 * 3, dtype=np.uint8).reshape(40, 60, 3)
EYE = synthetic_eyes(1, size=(160, 120), closure=0, side="left", width=100)[0].eyes[0].landmarks

places = st.floats(-20, 90)
boxes = arrays(float, (2, 2), elements=places).map(lambda corners: np.sort(corners, 0).ravel())
regions = st.lists(boxes, max_size=2).map(lambda found: np.reshape(found, (-1, 4)))
answers, sides = st.sampled_from([None, True, False]), st.sampled_from([None, "left", "right"])


@st.composite
def eyes(draw):
    side, visibility = draw(sides), draw(arrays(int, 29, elements=st.integers(0, 2)))
    # An upright eye's points, each a little out of place. One of unknown side is numbered as a left eye.
    points = landmarks.renumber(EYE, side) + np.random.default_rng(draw(st.integers(0, 99))).uniform(-1, 1, (29, 2))
    points = points * draw(st.floats(0.1, 1)) + draw(places)
    points[visibility == 0] = np.nan
    box = landmarks.eye_box(points) if visibility.all() and draw(st.booleans()) else draw(boxes)
    if not (box[2:] - box[:2] > 0.01).all():
        box = box + np.array([0, 0, 1, 1])
    return EyeLabel(box, points, side, draw(answers), draw(answers), draw(st.booleans()), visibility == 1)


names = st.sampled_from(
    ["a.jpg", "A.png", "images/a.jpg", "labels/x/a.b.c", "=1+<b>&.png", "Sánchez 眼.JPG", ".a\\\n.png"]
)
images = st.builds(
    LabelledImage,
    names.map(Path),
    st.lists(eyes(), max_size=3),
    regions,
    regions,
    subject=st.sampled_from([None, "7", "007", "<script>&\"'", "眼"]),
    framing=st.sampled_from([None, "strip"]),
    pixels=st.just(PIXELS),
    side=sides,
    model_labelled=st.booleans(),
    split=st.sampled_from([None, "train", "val", "test"]),
)


@pytest.mark.parametrize("to", WRITTEN)
@given(st.lists(images, min_size=1, max_size=3))
def test_what_is_written_is_read_back(to, contents, written):
    with tempfile.TemporaryDirectory() as out:
        save(written, out, to)
        found = {image.path.relative_to(Path(out, "images")): image for image in load(out)}
        assert len(found) == len(written)
        assert contents([found[name] for name in saving.file_names(written, to)]) == pytest.approx(
            contents(written), abs=3e-4
        )
        assert all(np.array_equal(read_image(image.path), PIXELS) for image in found.values())


def test_real_labels_survive_all_three(shared, tmp_path, contents):
    sets = [load(shared / "corpus/eyes/val" / name)[:8] for name in ("bioid", "helen", "london", "nir_itmo", "no_eyes")]
    original = images = sorted((image for one in sets for image in one), key=lambda image: image.path)
    for to in WRITTEN:
        save(images, tmp_path / to, to)
        images = load(tmp_path / to)
        assert contents(images) == pytest.approx(contents(original), abs=1e-6)


@pytest.fixture(scope="module")
def rendered():
    return synthetic_eyes(3, size=(320, 240), closure=0, glasses=False, side="right", width=150)


def test_other_programs_read_the_same_numbers(rendered, tmp_path):
    for to in WRITTEN:
        save(rendered, tmp_path / to, to)
    eye, name = rendered[0].eyes[0], rendered[0].path.stem

    coco = COCO(tmp_path / "coco/annotations.json")
    (annotation,) = coco.loadAnns(coco.getAnnIds(imgIds=1))
    assert coco.loadCats(annotation["category_id"])[0]["keypoints"] == landmarks.NAMES
    assert np.reshape(annotation["keypoints"], (29, 3))[:, :2] == pytest.approx(eye.landmarks, abs=1e-3)
    assert annotation["bbox"][2] == pytest.approx(eye.box[2] - eye.box[0], abs=1e-3)

    row = np.loadtxt(tmp_path / f"yolo/labels/{name}.txt")
    assert row[1] * 320 == pytest.approx((eye.box[0] + eye.box[2]) / 2)
    assert row[5:].reshape(29, 3)[:, :2] * [320, 240] == pytest.approx(eye.landmarks)

    root = ElementTree.parse(tmp_path / "cvat/annotations.xml")
    corner = root.find("image/skeleton/points[@label='inner_corner']").get("points")
    assert json.loads(f"[{corner}]") == pytest.approx(eye.landmarks[0], abs=1e-3)
    definitions = {label["name"]: label for label in json.loads((tmp_path / "cvat/labels.json").read_text())}
    for shape in root.findall("image/*"):  # CVAT refuses whatever its task does not define
        allowed = {one["name"]: one for one in definitions[shape.get("label")]["attributes"]}
        for attribute in shape.findall("attribute"):
            definition = allowed[attribute.get("name")]
            assert definition["input_type"] == "text" or attribute.text in definition["values"]
    nodes = ElementTree.fromstring(f"<svg>{definitions['eye']['svg']}</svg>").findall("circle")
    assert [node.get("data-label-name") for node in nodes] == [one["name"] for one in definitions["eye"]["sublabels"]]


@pytest.mark.parametrize("points", [range(29), landmarks.PUPIL_RIM])
@pytest.mark.parametrize(("side", "corrected"), [("left", "right"), ("right", "left")])
def test_a_side_corrected_in_cvat_renumbers_the_points(tmp_path, points, side, corrected):
    (image,) = synthetic_eyes(1, size=(160, 120), closure=0, side=side)
    (eye,) = image.eyes
    eye.landmarks[np.setdiff1d(range(29), points)] = np.nan
    save([image], tmp_path, "cvat")
    path = tmp_path / "annotations.xml"
    path.write_text(path.read_text().replace(f'"side">{side}', f'"side">{corrected}'))
    (found,) = load(tmp_path)[0].eyes
    assert found.side == corrected
    np.testing.assert_allclose(found.landmarks, eye.landmarks[landmarks.MIRROR], atol=1e-3)


def test_an_upside_down_eye_keeps_its_side_and_points(tmp_path):
    (image,) = synthetic_eyes(1, size=(160, 120), closure=0, side="left")
    image.eyes[0].landmarks = [160, 120] - image.eyes[0].landmarks
    save([image], tmp_path)
    (found,) = load(tmp_path)[0].eyes
    assert (found.side, found.landmarks) == ("left", pytest.approx(image.eyes[0].landmarks, abs=1e-3))


def test_cvat_gets_flat_names_that_differ(tmp_path):
    names = ["1/a.png", "2/a.png", "1_a.png", "2/x/A.png"]
    save([LabelledImage(Path(name), pixels=PIXELS, subject=name) for name in names], tmp_path, "cvat")
    listed = [entry.get("name") for entry in ElementTree.parse(tmp_path / "annotations.xml").findall("image")]
    assert sorted(listed) == sorted(path.name for path in (tmp_path / "images").iterdir())
    assert len(set(listed)) == 4
    assert [image.subject for image in load(tmp_path)] == names


def test_ultralytics_would_drop_no_picture(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.ppm")
    eye = EyeLabel(np.array([-10.0, 5, 200, 30]), EYE - [40, 40], "left")
    save([LabelledImage(tmp_path / "a.ppm", [eye])], tmp_path / "out", "yolo")
    assert np.array_equal(Image.open(tmp_path / "out/images/a.png", formats=["PNG"]), PIXELS)
    row = np.loadtxt(labels := tmp_path / "out/labels/a.txt")
    values = np.append(row[1:5], row[5:].reshape(29, 3)[:, :2])
    assert 0 <= values.min() <= values.max() <= 1
    assert (row[7::3] > 0).tolist() == ((eye.landmarks >= 0) & (eye.landmarks <= [60, 40])).all(1).tolist()
    assert load(tmp_path / "out")[0].eyes[0].landmarks == pytest.approx(eye.landmarks)
    labels.write_text("0 0.5 0.5 1 1")  # a correction comes before what was kept apart
    assert load(tmp_path / "out")[0].eyes[0].box.tolist() == [0, 0, 60, 40]


def test_convert_takes_classes_in_several_spellings(folder, capsys):
    folder.pictures("a.jpg")
    path = folder.write("x.csv", "a.jpg,20,30,80,50,Ojo Izq\na.jpg,0,0,99,99,Cara\n")
    for words in (["Ojo Izq=left_eye", "Cara=face"], ["Ojo Izq=left_eye,255,0,0=pupil,Cara=face"]):
        assert main(["convert", str(path), "--classes", *words]) == 0
        assert "1 eyes, 1 faces" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["convert", str(path), "--classes", "Cara"])


def test_nothing_is_overwritten_unasked(rendered, tmp_path):
    save(rendered, tmp_path / "out")
    (notes := tmp_path / "out/notes.md").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        save(rendered[:1], tmp_path / "out")
    with pytest.raises(InputError, match="holds the input"):
        save(load(tmp_path / "out"), tmp_path / "out", "yolo", overwrite=True)
    assert len(load(tmp_path / "out")) == 3
    save(rendered[:1], tmp_path / "out", overwrite=True)
    assert (len(load(tmp_path / "out")), notes.read_text()) == (1, "mine")


def test_a_full_disk_leaves_nothing(rendered, tmp_path, monkeypatch):
    def full(images, folder):
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(saving.WRITERS, "coco", full)
    with pytest.raises(OSError, match=r"out cannot be written \(No space.*Free some space"):
        save(rendered, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_broken_picture_is_refused_by_its_own_name(folder, tmp_path):
    path = folder.sample("coco")
    broken = folder.write("images/a.jpg", b"")
    with pytest.raises(InputError) as refusal:
        save(load(path), tmp_path / "out")
    assert str(refusal.value).startswith(f"{broken} is empty")
    assert list(tmp_path.iterdir()) == [folder.path]


def test_convert_writes_and_draws(folder, tmp_path, capsys, contents):
    path = folder.sample("cvat")
    arguments = ["convert", str(path), "--to", "yolo", "--out", f"{tmp_path}/out", "--draw", f"{tmp_path}/drawn"]
    assert main(arguments) == 0
    assert contents(load(tmp_path / "out")) == pytest.approx(contents(load(path)))
    assert np.ptp(read_image(tmp_path / "drawn/a.png"), axis=2).any()  # colour on a grey picture
    assert main(arguments) == 1
    assert main(["convert", str(path), "--out", str(folder.path), "--overwrite"]) == 1
    printed = capsys.readouterr()
    assert not printed.out
    assert all(words in printed.err for words in ("1 pictures, 2 eyes", "exists already", "holds the input"))


def test_label_marks_its_work_and_goes_on_past_a_broken_picture(rendered, tmp_path, capsys):
    for name, image in zip(("a.png", "S1001L01.png", "S1001R01.png"), rendered, strict=True):
        write_image(tmp_path / "in" / name, image.pixels)
    (tmp_path / "in/broken.jpg").touch()
    assert main(["label", f"{tmp_path}/in", "--out", f"{tmp_path}/out"]) == 1
    assert re.search(r"(?s)broken\.jpg.*1 of 2.*check them: S1001L01\.png\n", capsys.readouterr().err)
    left, right, plain = load(tmp_path / "out")
    assert all(image.model_labelled for image in (left, right, plain))
    assert np.abs(plain.eyes[0].box - rendered[0].eyes[0].box).max() < 25
    assert (left.side, right.side, left.subject) == (None, "right", "casia_1001")
    for image in (left, right):  # both show a right eye, whatever their names say
        assert image.eyes[0].side == "right"
        assert image.eyes[0].landmarks[0, 0] > image.eyes[0].landmarks[12, 0]
    assert ElementTree.parse(tmp_path / "out/annotations.xml").find("image/box") is None  # it follows the lids


def test_labels_need_no_tensorflow():
    code = (
        "import sys, meleye.cli.convert, meleye.cli.label; sys.exit(bool({'keras', 'tensorflow'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
