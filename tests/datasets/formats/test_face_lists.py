import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye.core.errors import InputError
from meleye.datasets.formats import fddb, wider

ZEROS = "0 0 0 0 0 0 0 0 0 0 "
WIDER = f"""0--Parade/a.jpg
4
10 20 30 40 0 0 0 0 0 0 
50 60 7 8 2 0 0 1 0 0 
5 5 0 9 0 0 0 0 0 0 
5 5 9 -2 0 0 0 0 0 0 
0--Parade/b.jpg
0
{ZEROS}
0--Parade/c.jpg
1
{ZEROS}
"""  # noqa: W291
FDDB = "2002/08/img_1\n2\n40.0 20.0 1.570796 100.0 50.0  1\n10.0 15.0 0.0 5.0 5.0  1\n"
SAVED_AS = {
    "as published": lambda text: text,
    "on Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("/", "\\"),
    "with tabs and blank lines": lambda text: "\n" + text.replace(" ", "\t").replace("\n", "\n\n"),
    "with upper-case extensions": lambda text: text.replace(".jpg", ".JPG").rstrip(),
}


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def wider_download(root, text=WIDER, split="train"):
    for name in "abc":
        put(root / f"WIDER_{split}/images/0--Parade/{name}.jpg")
    return put(root / f"wider_face_split/wider_face_{split}_bbx_gt.txt", text)


def fddb_download(root, text=FDDB, pictures=""):
    put(root / pictures / "2002/08/img_1.jpg")
    put(root / "FDDB-folds/FDDB-fold-01.txt", "2002/08/img_1\n")
    return put(root / "FDDB-folds/FDDB-fold-01-ellipseList.txt", text)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_wider_oddities(tmp_path, save):
    labels = wider_download(tmp_path, save(WIDER))
    for path in (labels, tmp_path, tmp_path / "WIDER_train", labels.parent):
        assert wider.recognises(path)
        assert not fddb.recognises(path)
        images = wider.read(path)
        assert [image.path.name for image in images] == ["a.jpg", "b.jpg", "c.jpg"]
        assert [image.faces.tolist() for image in images] == [[[10, 20, 40, 60]], [], []]
        assert [image.ignore.tolist() for image in images] == [[[50, 60, 57, 68]], [], []]


@pytest.mark.parametrize("pictures", ["", "originalPics"])
@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_fddb_ellipses_become_their_bounds(tmp_path, save, pictures):
    labels = fddb_download(tmp_path, save(FDDB), pictures)
    assert not fddb.recognises(labels.with_name("FDDB-fold-01.txt"))
    for path in (labels, labels.parent, tmp_path):
        assert fddb.recognises(path)
        assert not wider.recognises(path)
        (image,) = fddb.read(path)
        assert image.path.exists()
        np.testing.assert_allclose(image.faces - 0.5, [[80, 10, 120, 90], [-5, -10, 15, 20]], atol=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10 20 30 40 0", "10 20 30", "line 3: .* is not `x y w h"),
        ("10 20 30", "10 twenty 30", "line 3: 'twenty' is not a number"),
        ("10 20 30", "10 nan 30", "line 3: 'nan' is no coordinate"),
        ("\n4\n", "\n3\n", "line 6: this row is more than the count"),
        ("\n4\n", "\n999999999\n", "line 7: .*or the count above"),
        ("\n4\n", "\n-4\n", "line 2: '-4' is no count"),
        ("b.jpg", "gone.jpg", "line 7: there is no picture '0--Parade/gone.jpg'"),
        (f"1\n{ZEROS}", "1", "line 12: "),
        (WIDER, "", "names no pictures"),
    ],
)
def test_errors_name_the_file_and_line(tmp_path, old, new, message):
    labels = wider_download(tmp_path, WIDER.replace(old, new))
    with pytest.raises(InputError, match=f"{re.escape(str(labels))}.* ?{message}"):
        wider.read(labels)


def test_two_splits_are_never_mixed(tmp_path):
    wider_download(tmp_path), wider_download(tmp_path, split="val")
    with pytest.raises(InputError, match="two splits"):
        wider.read(tmp_path)
    assert "WIDER_val" in wider.read(tmp_path / "WIDER_val")[0].path.parts


@given(st.integers(0, len(WIDER)), st.integers(0, 9), st.text(" \n\0-.e19/\\é", max_size=6))
def test_any_damage_gives_labels_or_one_clear_error(tmp_path_factory, start, length, patch):
    root = tmp_path_factory.mktemp("damaged")
    for reader, download, text in ((wider, wider_download, WIDER), (fddb, fddb_download, FDDB)):
        labels = download(root, text[:start] + patch + text[start + length :])
        reader.recognises(labels)
        try:
            images = reader.read(labels)
        except InputError as error:
            assert str(labels) in str(error)  # noqa: PT017
        else:
            assert all((image.faces[:, 2:] >= image.faces[:, :2]).all() for image in images)


def test_the_whole_validation_list(shared, tmp_path):
    text = (shared / "formats/wider/wider_face_val_bbx_gt.txt").read_text()
    labels = wider_download(tmp_path, re.sub(r".*\.jpg", "0--Parade/a.jpg", text), "val")
    tracemalloc.start()
    images = wider.read(labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows = np.array([line.split() for line in text.splitlines() if line.count(" ") > 8], int)
    assert len(images) == 3226
    assert sum(len(image.faces) + len(image.ignore) for image in images) == (rows[:, 2:4] > 0).all(1).sum()
    assert peak < 300 * len(rows)
    assert all(image.pixels is None for image in images)


def test_the_corpus(shared):
    assert len(wider.read(shared / "corpus/faces/wider/WIDER_train")) == 1804
    assert [len(fddb.read(shared / "corpus/faces/fddb"))] == [290 + 285]
