"""The iris sets' formats, against shapes of known geometry and the labels that the corpus made of the same files."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.datasets import load
from meleye.io.labelled import pixels_of
from meleye.io.video import VideoFile

Y, X = np.mgrid[:100, :200] + 0.5
OPENING = (50 - 22 * (1 - ((X - 100) / 70) ** 2) < Y) & (50 + 16 * (1 - ((X - 100) / 70) ** 2) > Y)
IRIS, PUPIL = (np.hypot(X - 108, Y - 41) < radius for radius in (30, 16))  # the upper lid cuts both
CLASSES = (OPENING * (1 + IRIS + PUPIL)).astype(np.uint8)


def assert_circle(eye, rim, centre, radius, within):
    assert_allclose(eye.landmarks[rim].mean(0), centre, atol=within)
    assert_allclose(np.hypot(*(eye.landmarks[rim] - centre).T), radius, atol=within)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("labels/a.npy", CLASSES.astype(np.int64)),
        ("masks/a.png", CLASSES),
        ("masks/a.png", np.dstack([CLASSES] * 3)),
        ("masks/a_mask.png", CLASSES.astype(np.uint16)),
        ("masks/a.png", np.where((X + Y == 101) & (X % 40 < 1), 4, CLASSES).astype(np.uint8)),
        ("masks/a.png", cv2.resize(CLASSES, (400, 300), interpolation=cv2.INTER_NEAREST_EXACT)),
    ],
)
def test_class_masks_give_whole_rims_and_lids(folder, name, stored):
    folder.pictures("images/a.jpg")
    folder.write(name, stored)
    (eye,) = folder.load()[0].eyes
    assert_circle(eye, landmarks.PUPIL_RIM, (108, 41), 16, 0.5)
    assert_circle(eye, landmarks.IRIS_RIM, (108, 41), 30, 0.8)
    assert_allclose(eye.landmarks[[0, 5, 12, 7]], [[30, 50], [100, 28], [170, 50], [100, 66]], atol=1.5)
    assert eye.hidden[[18, 21]].all()
    assert (eye.rough_box, eye.side, eye.open) == (False, None, True)


def test_a_palette_shows_classes_in_colour(folder):
    folder.pictures("images/a.jpg", "masks/a.png")
    mask = Image.fromarray(CLASSES)
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    mask.save(folder.path / "masks/a.png")
    assert_circle(folder.load()[0].eyes[0], landmarks.PUPIL_RIM, (108, 41), 16, 0.5)


def test_a_palette_need_not_start_with_the_background(folder):
    folder.pictures("images/a.jpg", "masks/a.png")
    mask = Image.fromarray(np.uint8(~PUPIL))
    mask.putpalette([255, 0, 0, 0, 0, 0])
    mask.save(folder.path / "masks/a.png")
    with pytest.raises(InputError, match="--classes 0=NAME or"):
        folder.load()
    for key in (0, (255, 0, 0)):
        assert_circle(folder.load(classes={key: "pupil"})[0].eyes[0], landmarks.PUPIL_RIM, (108, 41), 16, 0.5)


def test_what_a_class_mask_lacks_stays_unlabelled(folder):
    masks = {"cut": CLASSES[:, 50:], "empty": 0 * CLASSES, "no_pupil": np.minimum(CLASSES, 2)}
    masks["two"] = np.hstack([CLASSES, 0 * CLASSES, CLASSES])
    for name, mask in masks.items():
        folder.pictures(f"images/{name}.png", size=mask.shape[::-1])
        folder.write(f"masks/{name}.png", mask)
    cut, empty, no_pupil, two = folder.load()
    assert np.isnan(cut.eyes[0].landmarks[:, 0]).nonzero()[0].tolist() == sorted(landmarks.OUTLINE)
    assert cut.eyes[0].rough_box
    assert (empty.eyes, empty.ignore.tolist()) == ([], [[0, 0, 200, 100]])
    assert np.isnan(no_pupil.eyes[0].landmarks[:, 0]).nonzero()[0].tolist() == [6, *landmarks.PUPIL_RIM]
    assert sorted(eye.landmarks[6, 0] for eye in two.eyes) == pytest.approx([108, 508], abs=0.3)


@pytest.mark.parametrize("one", [1, 255])
def test_binary_masks_are_pupils_or_irises_as_is_said(folder, one):
    small = np.hypot(X - 108, Y - 41) < 9
    masks = {
        "irises/closed_ring": OPENING & IRIS & ~small,
        "irises/no_hole": OPENING & IRIS,
        "irises/open_ring": OPENING & IRIS & ~PUPIL,
        "pupils/glint": OPENING & PUPIL & (np.hypot(X - 110, Y - 44) > 2),
    }
    for name, mask in masks.items():
        folder.pictures(f"{name}.png")
        folder.write(f"{name}m.png", mask.astype(np.uint8) * one)
    with pytest.raises(InputError, match=f"--classes {one}=NAME"):
        folder.load()
    images = load(folder.path / "irises", classes={one: "iris"}) + load(folder.path / "pupils", classes={one: "pupil"})
    closed_ring, no_hole, open_ring, pupil = (image.eyes[0] for image in images)
    for eye in (closed_ring, no_hole, open_ring):
        assert_circle(eye, landmarks.IRIS_RIM, (108, 41), 30, 1.5)
    for eye, radius in ((closed_ring, 9), (open_ring, 16), (pupil, 16)):
        assert_circle(eye, landmarks.PUPIL_RIM, (108, 41), radius, 0.8)
    assert np.isnan([no_hole.landmarks[landmarks.PUPIL_RIM], pupil.landmarks[landmarks.IRIS_RIM]]).all()


def test_a_mask_whose_outline_is_the_frame_gives_no_eye(folder):
    folder.pictures("a.png")
    (image,) = load(folder.write("am.png", np.where(PUPIL, 0, 255).astype(np.uint8)), classes={255: "iris"})
    assert (image.eyes, len(image.ignore)) == ([], 1)


def test_masks_that_cannot_be_used(folder):
    folder.pictures("images/a.png")
    with pytest.raises(InputError, match=r"b\.png: there is no picture 'b\.\*'"):
        load(folder.write("masks/b.png", CLASSES))
    with pytest.raises(InputError, match=r"a\.png: it lies on its side"):
        load(folder.write("masks/a.png", CLASSES.T), classes={1: "sclera", 2: "iris", 3: "pupil"})


def painted(*values):
    """`CLASSES` with these values or colours for the background, sclera, iris and pupil."""
    return np.array(values, np.uint8)[CLASSES]


COLOURS = [(0, 0, 0), (250, 50, 83), (51, 221, 255), (61, 245, 61)]


@pytest.mark.parametrize(
    ("name", "stored", "classes"),
    [
        ("a.png", painted(0, 0, 1, 2), {1: "iris", 2: "pupil"}),
        ("a.png", painted(0, 0, 2, 1), {2: "iris", 1: "pupil"}),
        ("a.png", painted(0, 3, 2, 1), {3: "sclera", 2: "iris", 1: "pupil"}),
        ("a.png", painted(0, 3, 1, 2), {3: "eye", 1: "iris", 2: "pupil"}),
        ("a.png", painted(0, 85, 170, 255), {85: "sclera", 170: "iris", 255: "pupil"}),
        ("a.jpg", painted(0, 0, 128, 255), {128: "iris", 255: "pupil"}),
        ("a.jpg", painted(*[(0, 0, 0)] * 2, (0, 255, 0), (0, 0, 255)), {"0,255,0": "iris", "0,0,255": "pupil"}),
        ("a.png", painted(255, 255, 128, 0), {255: "background", 128: "iris", 0: "pupil"}),
        ("a.png", painted(*COLOURS), {"#FA3253": "sclera", (51, 221, 255): "iris", "61,245,61": "pupil"}),
        (
            "a.png",
            painted([9, 9, 9, 0], [9, 9, 9, 0], [0, 9, 0, 99], [9, 0, 0, 99]),
            {"0,9,0": "iris", "9,0,0": "pupil"},
        ),
        ("a.png", np.array([0, 0, 300, 65535], np.uint16)[CLASSES], {300: "iris", 65535: "pupil"}),
        ("a.npy", np.array([0, 0, 1000, 2000])[CLASSES], {1000: "iris", 2000: "pupil"}),
    ],
)
def test_other_values_are_refused_until_they_are_named(folder, name, stored, classes):
    folder.pictures("images_train/a.png")
    folder.write(f"masks_train/{name}", stored)
    with pytest.raises(InputError, match=r"nothing says which part.*--classes \d.*classes=\{"):
        folder.load()
    (eye,) = folder.load(classes=classes)[0].eyes
    assert_circle(eye, landmarks.PUPIL_RIM, (108, 41), 16, 0.8)
    assert_circle(eye, landmarks.IRIS_RIM, (108, 41), 30, 1.5)
    assert eye.rough_box == {"sclera", "eye"}.isdisjoint(classes.values())


@pytest.mark.parametrize(
    "layers",
    [
        (IRIS & (np.abs(Y - 41) < 18), PUPIL, np.hypot(X - 112, Y - 44) < 4),  # a narrow eye's iris, pupil and glint
        (np.hypot((X - 100) / 2, Y - 50) < 45, OPENING, OPENING & IRIS),  # skin, sclera and iris
    ],
)
def test_other_parts_that_nest_are_not_taken_for_sclera_iris_and_pupil(folder, layers):
    folder.pictures("images/a.png")
    with pytest.raises(InputError, match="--classes 1=NAME 2=NAME 3=NAME"):
        load(folder.write("masks/a.png", np.sum(layers, 0, np.uint8)))


def test_a_part_whose_pictures_are_missing_is_an_error(folder):
    folder.pictures("images_train/a.png")
    for part in ("train", "val"):
        folder.write(f"masks_{part}/a.png", CLASSES)
    with pytest.raises(InputError, match=r"masks_val.*no picture goes with it"):
        folder.load()


def test_iris_pupil_and_glint_are_not_taken_for_sclera_iris_and_pupil(folder):
    folder.pictures("images/a.png")
    folder.write("masks/a.png", np.uint8(0) + IRIS + PUPIL + (np.hypot(X - 110, Y - 43) < 4))
    with pytest.raises(InputError, match="--classes 1=NAME 2=NAME 3=NAME"):
        folder.load()
    with pytest.raises(InputError, match="--classes 3=NAME or"):  # however small it is
        folder.load(classes={1: "iris", 2: "pupil"})
    (eye,) = folder.load(classes={1: "iris", 2: "pupil", 3: "glint"})[0].eyes
    assert_circle(eye, landmarks.PUPIL_RIM, (108, 41), 16, 0.5)


@pytest.mark.parametrize(
    "files",
    [
        {
            "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\niris:51,221,255::\n"
            "pupil:61,245,61::\nsclera:250,50,83::\n",
            "SegmentationClass/a.png": painted(*COLOURS),
            "SegmentationObject/a.png": painted(0, 9, 8, 7),
        },
        {"JPEGImages/_classes.csv": "Pixel Value, Class\n0, background\n1, pupil\n"}
        | {"JPEGImages/a_mask.png": painted(0, 0, 0, 1)},
        {"class_names.txt": "_background_\niris\npupil\n", "SegmentationClass/a.png": painted(0, 0, 1, 2)},
        {"pupil_masks/a.png": painted(0, 0, 0, 255)},
    ],
)
def test_a_list_or_a_folder_names_a_masks_values(folder, files):
    folder.pictures("JPEGImages/a.jpg")
    for name, content in files.items():
        folder.write(name, content)
    (image,) = folder.load()
    assert_circle(image.eyes[0], landmarks.PUPIL_RIM, (108, 41), 16, 0.8)


def test_a_mask_may_pass_pillows_own_lower_limit(folder, monkeypatch):
    folder.pictures("images/a.png")
    folder.write("masks/a.png", cv2.circle(np.zeros((100, 200), np.uint8), (80, 50), 20, 255, -1))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    (image,) = folder.load(classes={255: "pupil"})
    assert image.eyes[0].landmarks[landmarks.PUPIL_CENTRE] == pytest.approx([80.5, 50.5], abs=0.1)


def test_a_picture_whose_name_ends_in_m_is_no_mask(folder):
    folder.pictures("ti.png", "tim.png")
    with pytest.raises(InputError, match="no known labels"):
        folder.load()


def test_names_give_subject_and_side(folder):
    expected = {
        "001/L/S1001L01.jpg": ("casia_1001", "left"),
        "001/R/S2001R07.JPG": ("casia_2001", "right"),
        "001/R/S5001R07.jpg": ("casia_5001", None),
        "002/03_L.bmp": ("iitd_002", "left"),
        "003/S4003D00.jpg": ("casia_4003", None),
        "7/right/aevar1.bmp": ("mmu_7", "right"),
    }
    folder.pictures(*expected)
    folder.write("7/right/Thumbs.db", b"\0")
    images = folder.load()
    assert [(image.subject, image.side) for image in images] == list(expected.values())
    assert all(not image.eyes and image.ignore.tolist() == [[0, 0, 200, 100]] for image in images)


def test_circles_take_the_side_from_the_name(folder):
    folder.pictures("images/001/R/S1001R01.jpg")
    rows = "Title\n\nIris_R;Iris_X;Iris_Y;Pupil_X;Pupil_Y;Pupil_R;filepath\n20;99,5;49,5;;;;S1001R01.jpg\n"
    (image,) = load(folder.write("x.csv", rows))
    (eye,) = image.eyes
    assert (eye.side, eye.rough_box, image.subject) == ("right", True, "casia_1001")
    assert_allclose(eye.landmarks[[19, 22]], [[120, 50], [80, 50]])  # a right eye's inner side is on the right
    assert np.isnan(eye.landmarks[[6, *landmarks.PUPIL_RIM, *landmarks.OUTLINE]]).all()


def test_contours(folder):
    folder.pictures("a.bmp")
    turn, along = np.radians([150, 170, 190, 210, -30, -10, 10, 30]), np.linspace(-0.8, 0.8, 5)
    contours = {
        "inner": np.column_stack([100 + 10 * np.cos(3 * turn), 45 + 10 * np.sin(3 * turn)]),
        "outer": np.column_stack([100 + 30 * np.cos(turn), 45 + 30 * np.sin(turn)]),
        "upper": np.column_stack([100 + 70 * along, 50 - 22 * (1 - along**2)]),
        "lower": np.column_stack([100 + 70 * along, 50 + 16 * (1 - along**2)]),
    }
    for name, points in contours.items():
        path = folder.write(f"a.{name}.txt", "".join(f"{x}\t{y}\n" for x, y in points - 0.5))
    for (image,) in (folder.load(), load(path)):
        assert_circle(image.eyes[0], landmarks.PUPIL_RIM, (100, 45), 10, 1e-6)
        assert_circle(image.eyes[0], landmarks.IRIS_RIM, (100, 45), 30, 1e-6)
        assert_allclose(image.eyes[0].landmarks[[0, 5, 12]], [[30, 50], [100, 28], [170, 50]])


def test_ibug(folder):
    (image,) = load(folder.sample("ibug"))
    right, left = image.eyes
    assert (right.side, left.side) == ("right", "left")
    assert right.landmarks[[0, 12]].tolist() == [[70.5, 40.5], [40.5, 40.5]]
    assert_allclose(left.landmarks[[0, 5, 7]], [[100.5, 40.5], [115.5, 36], [115.5, 43.875]])
    unlabelled = ((image.ignore[:, 2:] - image.ignore[:, :2]).prod(1)).sum()
    assert unlabelled == 200 * 100 - 134 * 67


def test_bioid_lists_the_persons_left_eye_first(folder):
    (image,) = load(folder.sample("bioid"))
    centres = {eye.side: eye.landmarks[6].tolist() for eye in image.eyes}
    assert centres == {"left": [132.5, 41.5], "right": [61.5, 40.5]}


def test_mrl(folder):
    folder.sample("mrl")
    folder.pictures("s0008/s0008_00001_1_0_0_0_0_02.png")
    listed, named = folder.load()
    assert [(one.subject, one.eyes[0].glasses, one.eyes[0].open) for one in (listed, named)] == [
        ("mrl_0007", True, True),
        ("mrl_0008", False, False),
    ]
    assert listed.eyes[0].landmarks[6].tolist() == [36.5, 42.5]
    assert np.isnan(named.eyes[0].landmarks).all()


def test_teyed_labels_the_frames_of_its_video(folder):
    folder.write(
        "ANNOTATIONS/v.avieye_movements.txt", "types: Blink = 2\n\nFRAME;Eye Movement Type;\n1;3;\n2;2;\n3;1;\n"
    )
    header = "FRAME;ANGLE;CENTER X;CENTER Y;WIDTH;HEIGHT;\n"
    rows = "1;90;49.5;29.5;8;12;\n2;-1;-1;-1;-1;-1;\n3;-1;-1;-1;-1;-1;\n4;0;50;30;9;9;\n"
    table = folder.write("ANNOTATIONS/v.avipupil_eli.txt", header + rows)
    (folder.path / "VIDEOS").mkdir()
    video = cv2.VideoWriter(str(folder.path / "VIDEOS/v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (96, 64))
    for frame in range(4):
        video.write(np.full((64, 96, 3), 50 * frame, np.uint8))
    video.release()
    images = folder.load()
    assert [(image.frame, image.eyes[0].open) for image in images] == [(0, True), (1, False), (3, True)]
    assert_allclose(images[0].eyes[0].landmarks[[16, 6, 25]], [[44, 30], [50, 30], [56, 30]])
    assert [pixels_of(image).mean() for image in images[::-1]] == pytest.approx([150, 50, 0], abs=3)
    assert pixels_of(images[0]).shape == (64, 96, 3)
    table.write_text(header + rows + "5;0;50;30;9;9;\n")
    with pytest.raises(InputError, match="line 6: the video has no frame 5"):
        folder.load()


def corpus_eye(shared, subset, name):
    return next(image.eyes[0] for image in load(shared / "corpus/eyes" / subset) if image.path.name == name)


def test_real_teyed_agrees_with_the_corpus(shared):
    images = load(shared / "formats/teyed")
    expected = corpus_eye(shared, "val/nir_headset", "0000021.jpg")
    assert_allclose(images[20].eyes[0].landmarks, expected.landmarks, atol=0.06)
    in_order = (frame.picture for frame in VideoFile(images[0].path))
    blink = next(picture for number, picture in enumerate(in_order) if number == 26)
    assert np.abs(pixels_of(images[26]).astype(int) - blink).max() <= 3


def test_real_masks_agree_with_the_corpus(shared):
    eye, expected = load(shared / "formats/masks")[0].eyes[0], corpus_eye(shared, "train/rendered", "100.jpg")
    assert_allclose(eye.landmarks[6] / 2, expected.landmarks[6], atol=1)  # the corpus has it at half size
    ring, _, pupil, _ = (image.eyes[0] for image in load(shared / "formats/itmo"))
    assert_allclose(ring.landmarks[landmarks.PUPIL_RIM], pupil.landmarks[landmarks.PUPIL_RIM], atol=0.3)


def test_real_mrl_and_ibug(shared):
    first, *others = load(shared / "formats/mrl")
    assert (len(others), first.subject, first.eyes[0].open, first.eyes[0].glasses) == (4, "mrl_0014", True, False)
    assert first.eyes[0].landmarks[6].tolist() == [36.5, 42.5]
    for image in load(shared / "formats/ibug"):
        right, left = image.eyes
        corners = np.vstack([right.landmarks[[12, 0]], left.landmarks[[0, 12]]])
        assert_allclose(corners, np.loadtxt(image.path.with_suffix(".pts"))[[36, 39, 42, 45]] - 0.5)
