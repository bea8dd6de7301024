import csv
import io
import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from meleye import InputError
from meleye.io.files import check_free, files_under, relative_paths, writing
from meleye.io.images import find_images
from meleye.reports.tables import CsvRows


@pytest.mark.parametrize("name", ["=1+1.jpg", "+a.jpg", "-a.jpg", "@a.jpg", "\t=a", " =a"])
def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(name):
    stream = io.StringIO()
    CsvRows(stream, "eyes", ["image", "x1"]).write({"image": name, "eyes": [{"box": [-2.5, 0, 1, 1]}]})
    assert list(csv.reader(io.StringIO(stream.getvalue())))[1] == [f"'{name}", "-2.5"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def fill_the_disk():
        with writing(tmp_path / "a.txt") as partial:
            partial.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match=r"a\.txt cannot be written \(No space.*Free some space") as failure:
        fill_the_disk()
    assert failure.value.errno == 28
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_an_input_is_never_overwritten_even_through_a_link(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "b").symlink_to(tmp_path / "a")
    with pytest.raises(InputError, match="also an input"):
        check_free(tmp_path / "b", overwrite=True, inputs=(tmp_path / "a",))


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(folder.name))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_appears_whole_or_not_at_all_and_keeps_its_other_files(tmp_path):
    def write(out, fail):
        with writing(out) as draft:
            (draft / "images").mkdir(parents=True)
            (draft / "images" / "a").write_text("new")
            if fail:
                raise KeyboardInterrupt

    touch(tmp_path / "old", "images/a", "images/b")
    for out in (tmp_path / "old", tmp_path / "fresh"):
        with pytest.raises(KeyboardInterrupt):
            write(out, fail=True)
    assert contents(tmp_path) == {"old/images/a": "old", "old/images/b": "old"}
    for out in (tmp_path / "old", tmp_path / "fresh"):
        write(out, fail=False)
    assert contents(tmp_path) == {"old/images/a": "new", "old/images/b": "old", "fresh/images/a": "new"}
    assert not list(tmp_path.rglob(".*"))


def test_linked_folders_are_searched_once(tmp_path):
    touch(tmp_path, "in/z", "in/sub/b", "in/.hidden/c", "in/__MACOSX/d", "elsewhere/e")
    for link, target in (("linked", "elsewhere"), ("twice", "elsewhere"), ("sub/loop", "in")):
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    assert files_under(tmp_path / "in") == [str(tmp_path / "in" / name) for name in ("z", "linked/e", "sub/b")]


def test_what_cannot_be_searched_is_named(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions do not bind root
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    touch(tmp_path, "a.jpg", "locked/b.jpg")
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(InputError, match="locked"):
        files_under(tmp_path)
    (tmp_path / "unplugged").symlink_to(tmp_path / "nowhere")
    assert {Path(path).name for path in find_images([tmp_path])} == {"a.jpg", "locked", "unplugged"}


@pytest.mark.parametrize(
    ("kind", "paths", "expected"),
    [
        (PurePosixPath, ["/x/a.jpg"], ["a.jpg"]),
        (PurePosixPath, ["/x/y/a.jpg", "/x/yz/a.jpg", "/x/a.jpg"], ["y/a.jpg", "yz/a.jpg", "a.jpg"]),
        (PureWindowsPath, [r"C:\x\a.jpg", r"C:\y\a.jpg"], ["x/a.jpg", "y/a.jpg"]),
        (PureWindowsPath, [r"C:\x\a.jpg", r"D:\x\a.jpg", r"\\lab\eyes\a"], ["C/x/a.jpg", "D/x/a.jpg", "labeyes/a"]),
    ],
)
def test_paths_keep_what_tells_them_apart_even_on_two_drives(kind, paths, expected):
    assert relative_paths([kind(path) for path in paths]) == [Path(path) for path in expected]


@pytest.mark.parametrize("code", [*range(1, 32), ord(";"), 0x7F, 0x85, 0x2028])
def test_any_control_character_stays_in_one_text_cell(code):
    stream, names = io.StringIO(), [f"a{chr(code)}=1+1.jpg", f"{chr(code)}=1+1.jpg"]
    table = CsvRows(stream, "eyes", ["image", "x1"])
    for name in names:
        table.write({"image": name, "eyes": [{"box": [1.5, 0, 1, 1]}]})
    _, inside, leading = csv.reader(stream.getvalue().splitlines(keepends=True))
    assert inside == [names[0], "1.5"]
    assert leading == ["'" * (code < 32) + names[1], "1.5"]
