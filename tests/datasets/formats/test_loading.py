"""What holds for every format: saved forms, faults, doubts and hostile files."""

import io
import json
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meleye.core.errors import InputError
from meleye.datasets import load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
fuzz = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])

SAVED_FORMS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: text.replace("\n", "\n\n \n"),
    "no last newline": str.rstrip,
    "tabs": lambda text: re.sub(r"(?<=\d) (?=\d)|(?<=g) (?=\d)", "\t", text),
    "backslashes": lambda text: text.replace("images/", "images\\\\" if text[0] == "{" else "images\\"),
}


def test_each_format_is_recognised_as_a_file_and_in_its_folder(folder, format, contents):
    path = folder.sample(format)
    images = load(path)
    assert any(image.eyes for image in images)
    assert (
        contents(images)
        == contents(load(str(path), format))
        == contents(folder.load())
        == contents(folder.load(format))
    )


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_same_labels(folder, format, contents, form):
    path = folder.sample(format)
    expected = contents(folder.load())
    path.write_bytes(SAVED_FORMS[form](path.read_text()).encode())
    assert contents(folder.load()) == expected


def test_upper_case_extensions_and_other_files_change_nothing(folder, format, contents):
    path = folder.sample(format)
    expected = contents(folder.load())
    for file in [file for file in folder.path.rglob("*") if file.is_file()]:
        file.rename(file.with_suffix(file.suffix.upper()))
    for name in ("Thumbs.db", f"._{path.name}", "README.txt", "notes.json", "images/._a.jpg"):
        folder.write(path.parent / name, '{"about": "12 eyes"}')
    assert contents(folder.load()) == expected


def test_relative_paths(folder, format, contents, monkeypatch):
    path = folder.sample(format)
    expected = contents(load(path))
    monkeypatch.chdir(path.parent)
    assert contents(load(path.name)) == contents(load(".")) == expected


def test_utf16_gives_the_same_labels_or_is_named(folder, format, contents):
    path = folder.sample(format)
    expected = contents(folder.load())
    path.write_text(path.read_text().replace("utf-8", "utf-16"), "utf-16")
    if path.suffix in (".json", ".xml"):
        assert contents(folder.load()) == expected
    else:
        with pytest.raises(InputError, match="not UTF-8"):
            folder.load()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("yolo", "0.7 0.4 0.3 0.2", "0.7 0.4", "line 2: the row has 3 values"),
        ("yolo", "0 0.25", "0 x", "line 1: 'x' is not a number"),
        ("yolo", "0.7", "140", "line 2: the numbers look like pixels"),
        ("yolo", "1 0.7", "2 0.7", "line 2: class 2 is not among"),
        ("yolo", "0.2\n1", "0.2 0.1 0.1\n1", "line 1: 'right_eye' has 3 points"),
        ("yolo", "0.2\n1", "0.2 0.9\n1", "line 1: its 5 numbers are no box"),
        ("csv", ",80.5,50", "", "line 2: the row has 6 cells"),
        ("csv", "80.5", "wide", "line 2: 'wide' is not a number"),
        ("csv", "my eye", "gone", "line 3: there is no picture"),
        ("csv", "200,100,eye", "400,100,eye", "line 2: the labels are for 400×100"),
        ("deeplabcut", "34.5", "", "line 4: '' is not a number"),
        ("deeplabcut", "jpg,,,", "jpg", "line 5: the row has 4 cells"),
        ("deeplabcut", "my eye", "gone", "line 5: there is no picture"),
        ("keras-yolo3", "20,30,80,50,1", "20,30,80", "line 2: '20,30,80' is too short"),
        ("keras-yolo3", "80,50", "nan,50", "line 2: 'nan' is no coordinate"),
        ("keras-yolo3", "my eye", "gone", "line 2: there is no picture 'images/gone.jpg'"),
        ("circles", ",90,50,14", "", "line 3: the row has 4 cells"),
        ("circles", "12.25", "12,25", "line 2: the row has 8 cells"),
        ("circles", ",6,", ",-6,", "line 3: a circle or ellipse has no size"),
        ("circles", "a.jpg", "gone.jpg", "line 2: there is no picture"),
        ("contours", "49.5 44.5", "49.5", "line 2: the row is '49.5'"),
        ("ibug", "22 11", "22 l1", "line 5: 'l1' is not a number"),
        ("ibug", "22 11\n", "", "has 67 points"),
        ("mrl", "36 42\ni", "36\ni", "line 1: the row is"),
        ("cvat", 'ry="3"', 'ry="three"', "line 7: 'three' is not a number"),
        ("cvat", ' xbr="80.5"', "", "line 4: <box> has no xbr"),
        ("cvat", "a.jpg", "gone.jpg", "line 3: there is no picture"),
        ("cvat", "</skeleton>", "", "line 14: not XML"),
        ("cvat", "<image ", "<track/><image ", "holds tracks"),
        ("voc", "<ymax>50</ymax>", "", "line 4: the object has no bndbox/ymax"),
        ("voc", "<width>200", "<width>400", "for 400×100 pixels"),
        ("coco", "a.jpg", "gone.jpg", r"images\[0\]: there is no picture"),
        ("coco", '"image_id": 19', '"image_id": 3', r"annotations\[1\]: image_id '3' is not among the images"),
        ("coco", "60.5", '"wide"', r"annotations\[0\].bbox\[2\]"),
        ("coco", "60.5,", "60.5", "line 20: not JSON"),
        ("labelme", '"points"', '"spots"', r"`points`.*shapes\[0\]"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(folder, name, old, new, message):
    path = folder.sample(name)
    path.write_text(path.read_text().replace(old, new))
    for start in (path, folder.path):
        with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{message}"):
            load(start)


def test_labels_without_their_pictures_are_an_error(folder, format):
    path = folder.sample(format)
    for picture in (folder.path / "images").iterdir():
        picture.unlink()
    with pytest.raises(InputError, match=f"{re.escape(path.name)}.*there is no picture"):
        folder.load()


def test_a_file_too_damaged_to_recognise_is_not_passed_over(folder):
    folder.sample("voc")
    folder.write("Annotations/my eye.xml", "")
    with pytest.raises(InputError, match=r"my eye\.xml, line 1: not XML"):
        folder.load()


@pytest.mark.parametrize(("name", "class_list"), [("yolo", "data.yaml"), ("keras-yolo3", "classes.txt")])
def test_an_empty_list_of_classes_is_an_error(folder, name, class_list):
    folder.sample(name)
    folder.write(class_list, "")
    with pytest.raises(InputError, match=f"{class_list} names no classes"):
        folder.load()


def test_a_doubt_names_the_candidates_and_format_settles_it(folder):
    folder.sample("coco")
    folder.sample("voc")
    with pytest.raises(InputError, match=r"as voc .* and coco |as coco .* and voc "):
        folder.load()
    assert (len(folder.load("coco")), len(folder.load("voc"))) == (2, 1)
    folder.write("second.json", (folder.path / "annotations.json").read_text())
    with pytest.raises(InputError, match=r"twice.*annotations\.json.*second\.json"):
        folder.load("coco")


def test_a_folder_of_sets_in_several_formats(folder):
    for name in ("coco", "ibug", "yolo"):
        type(folder)(folder.path / name).sample(name)
    assert [image.path.parts[-3] for image in folder.load()] == ["coco"] * 2 + ["ibug"] + ["yolo"] * 3


@pytest.mark.parametrize(
    ("names", "present"),
    [
        (["1/a.jpg"], ["images/2/a.jpg", "a.jpg", "images/a.jpg"]),
        (["a.jpg"], ["images/old/a.jpg"]),
        (["1/b.jpg", "2/b.jpg"], ["1/b.jpg", "b.jpg"]),
        (["/home/ada/1/a.jpg", "/home/ada/2/b.jpg"], ["1/a.jpg", "b.jpg"]),
        (["a.jpg", "b.jpg"], ["a.jpg", "images/b.jpg"]),
    ],
)
@pytest.mark.parametrize("kind", ["keras-yolo3", "csv", "coco", "cvat"])
def test_a_namesake_is_no_stand_in_for_a_missing_picture(folder, names, present, kind):
    folder.pictures(*present)
    file, content = {
        "keras-yolo3": ("x.txt", "".join(f"{name} 1,2,3,4,0\n" for name in names)),
        "csv": ("x.csv", "".join(f"{name},1,2,3,4,eye\n" for name in names)),
        "coco": ("x.json", {"images": [{"id": name, "file_name": name} for name in names], "annotations": []}),
        "cvat": ("x.xml", "<annotations>" + "".join(f'<image name="{name}"/>' for name in names) + "</annotations>"),
    }[kind]
    with pytest.raises(InputError, match="there is no picture"):
        load(folder.write(file, content), classes={0: "eye"})


@pytest.mark.parametrize(("name", "content"), [("labels/a.txt", "0 .5 .5 .1 .1"), ("masks/a.npy", np.ones((9, 9)))])
def test_nor_is_one_in_a_subfolder(folder, name, content):
    folder.pictures("images/old/a.jpg")
    with pytest.raises(InputError, match="there is no picture"):
        load(folder.write(name, content), classes={0: "eye"})


@pytest.mark.parametrize("start", ["/home/ada/eyes/", "D:\\eyes\\", "images/", "data/set/images/", "../images/", ""])
def test_leading_folders_of_another_machine_are_dropped(folder, start):
    folder.pictures("images/1/a.jpg", "images/2/a.jpg")
    images = load(folder.write("x.csv", f"{start}1/a.jpg,1,2,3,4,eye\n{start}2/a.jpg,,,,,\n"))
    assert [(image.path.parent.name, len(image.eyes)) for image in images] == [("1", 1), ("2", 0)]


def test_nothing_to_load(folder):
    with pytest.raises(InputError, match="does not exist"):
        folder.load()
    folder.pictures("a.jpg")
    with pytest.raises(InputError, match=r"no known labels.*coco, yolo"):
        folder.load()
    with pytest.raises(InputError, match="Give one of: coco"):
        folder.load("json")


def test_real_folders(shared):
    assert len(load(shared / "corpus/eyes/val")) == 2074
    assert len(load(shared / "corpus/faces/wider/WIDER_val")) == 162
    assert sum(len(image.faces) for image in load(shared / "corpus/faces/fddb")) == 1034


def npy(header):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + bytes(64)


def pickled_array():
    np.save(file := io.BytesIO(), np.array([{}], object), allow_pickle=True)
    return file.getvalue()


_ENTITIES = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
_ALIASES = "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12))
HOSTILE = {
    "cvat entities": ("x.xml", f'<!DOCTYPE annotations [{_ENTITIES}]><annotations>&e9;</annotations>', "DOCTYPE"),
    "voc entities": ("a.xml", f'<!DOCTYPE annotation [{_ENTITIES}]><annotation>&e9;</annotation>', "DOCTYPE"),
    "external entity": ("a.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "a.xml">]><annotation>&e;</annotation>', "DOCTYPE"),
    "yaml aliases": ("data.yaml", f"names: [eye]\na0: &a0 {{x: y}}\n{_ALIASES}", "aliases"),
    "yaml nesting": ("data.yaml", "names: " + "[" * 100_000, "nesting"),
    "yaml size": ("data.yaml", "names: " + "a" * 10**6, "limit of 1 MB"),
    "json nesting": ("x.json", '{"images": [{"id": ' + "[" * 100_000, "recursion"),
    "json digits": ("x.json", '{"images": [{"id": ' + "9" * 100_000 + "}]}", "limit"),
    "pts count": ("a.pts", "n_points: 999999999999\n{\n1 2\n}", "has 1 points"),
    "wider count": ("x.txt", "images/a.jpg\n999999999\n1 2 3 4 0 0 0 0 0 0\n", "line 4"),
    "yolo class": ("labels/a.txt", "999999999999 0.5 0.5 0.1 0.1", "line 1"),
    "shapes": ("labels/a.txt", "0 0.5 0.5 0.1 0.1\n" * 2001, "more than 2,000"),
    "npy shape": ("labels/a.npy", npy("{'descr':'|u1','fortran_order':False,'shape':(999999,999999)}"), "no array"),
    "npy pickle": ("labels/a.npy", pickled_array(), "no array"),
    "mask size": ("masks/a.pgm", b"P5 99999 99999 255 ", "200 megapixels"),
}  # fmt: skip


@pytest.mark.parametrize("case", HOSTILE)
def test_bombs_and_huge_counts_are_refused_in_little_memory(folder, case):
    name, content, message = HOSTILE[case]
    folder.pictures("images/a.jpg")
    path = folder.write(name, content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{path.name}.*{message}"):
            load(path, classes={0: "eye"})
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_file_over_the_limit_is_not_read(folder):
    with folder.sample("coco").open("r+b") as file:
        file.truncate(10**9 + 1)  # sparse
    with pytest.raises(InputError, match="limit of 1,000 MB"):
        folder.load()


def gives_labels_or_one_clear_error(folder, path, format, classes=None):
    try:
        images = load(path, format, classes)
    except InputError as error:
        message = str(error)
    else:
        for image in images:
            assert image.path.is_file()
            assert np.isfinite(np.vstack([image.faces, image.ignore, *(eye.box for eye in image.eyes)])).all()
            for eye in image.eyes:
                assert eye.landmarks.shape == (29, 2)
                assert not np.isinf(eye.landmarks).any()
                assert eye.side in ("left", "right", None)
                assert {eye.glasses, eye.open, eye.rough_box} <= {True, False, None}
        return
    assert message.startswith(str(folder.path))
    assert "\n" not in message
    assert len(message) < 1000


_ODD = [
    "",
    "0",
    "1",
    "-1",
    "2",
    "50",
    "1e6",
    "-1e6",
    "1e-300",
    "1e999",
    "nan",
    "9" * 30,
    "\n",
    "\0",
    '"',
    ",",
    ";",
    " ",
]
_ODD += ["eye", "pupil", "iris", "face", "upper_lid", "inner_corner", "polygon", "points", "skeleton", "/", "..", "眼"]
words = st.sampled_from(_ODD) | st.text(max_size=5) | st.integers(-5, 210).map(str)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.integers(0, 200) | words,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(words, inner, max_size=2),
    max_leaves=10,
)


def edited(text, data):
    """A few of the text's words and marks replaced, which reaches deeper than random bytes do."""
    tokens = re.findall(r"[\w.]+|[^\w.]", text)
    places = st.integers(0, len(tokens) - 1) | st.sampled_from([n for n, one in enumerate(tokens) if one[0].isalnum()])
    for place, word in data.draw(st.lists(st.tuples(places, words), min_size=1, max_size=4)):
        tokens[place] = word
    return "".join(tokens)


@fuzz
@given(data=st.data())
def test_edited_text_gives_labels_or_one_clear_error(folder, format, data):
    path = folder.sample(format)
    target = data.draw(st.sampled_from([path, *folder.path.glob("data.yaml")]))
    text = target.read_text()
    content = data.draw(st.none() | st.none() | st.binary() | st.integers(0, len(text)).map(lambda n: text[:n]))
    folder.write(target, edited(text, data) if content is None else content)
    gives_labels_or_one_clear_error(folder, path, data.draw(st.sampled_from([format, None])))


@fuzz
@given(data=st.data(), name=st.sampled_from(["coco", "labelme"]))
def test_json_of_any_structure_gives_labels_or_one_clear_error(folder, name, data):
    path = folder.sample(name)
    node = root = json.loads(path.read_text())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not isinstance(node[key], list | dict) or data.draw(st.integers(0, 4)) == 4:
            break
        node = node[key]
    node[key] = data.draw(values)
    gives_labels_or_one_clear_error(folder, folder.write(path, root), name)


points = st.lists(st.tuples(*[st.integers(0, 12) | st.floats(-1e6, 1e6)] * 2), min_size=1, max_size=12)
shapes = st.fixed_dictionaries(
    {
        "label": st.sampled_from(
            ["eye", "left_eye", "pupil", "iris", "upper_lid", "lower_lid", "inner_corner", "face"]
        ),
        "shape_type": st.sampled_from(["polygon", "linestrip", "rectangle", "oriented_rectangle", "circle", "point"]),
        "points": points,
        "group_id": st.sampled_from([1, None]),
    }
)


@fuzz
@given(drawn=st.lists(shapes, min_size=1, max_size=5))
def test_any_drawing_gives_labels_or_one_clear_error(folder, drawn):
    folder.pictures("a.jpg")
    gives_labels_or_one_clear_error(folder, folder.write("a.json", {"imagePath": "a.jpg", "shapes": drawn}), None)


@fuzz
@given(data=st.data(), top=st.sampled_from([1, 3, 255]), zoom=st.integers(1, 8), cut=st.none() | st.integers(0, 140))
def test_any_mask_gives_labels_or_one_clear_error(folder, data, top, zoom, cut):
    folder.pictures("images/a.jpg")
    cells = data.draw(st.lists(st.sampled_from(range(4) if top == 3 else [0, top]), min_size=25, max_size=25))
    path = folder.write("labels/a.npy", np.kron(np.reshape(cells, (5, 5)), np.ones((zoom, zoom), int)))
    classes = data.draw(st.dictionaries(st.sampled_from([1, 2, 3, 255]), st.sampled_from(["eye", "iris", "pupil"])))
    gives_labels_or_one_clear_error(folder, folder.write(path, path.read_bytes()[:cut]), None, classes)


@fuzz
@given(data=st.data())
def test_edited_teyed_tables_give_labels_or_one_clear_error(folder, data):
    folder.pictures("v.png")  # a video of one frame
    table = "FRAME;ANGLE;CENTER X;CENTER Y;WIDTH;HEIGHT;\n1;90;49.5;29.5;8;12;\n"
    gives_labels_or_one_clear_error(folder, folder.write("v.pngpupil_eli.txt", edited(table, data)), "teyed")
