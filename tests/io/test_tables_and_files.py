import csv
import io

import pytest

from meleye import InputError
from meleye.io.files import check_free, writing
from meleye.io.tables import CsvRows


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
