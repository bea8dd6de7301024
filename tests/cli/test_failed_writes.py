"""A full disk, or a kill in the middle of a write, leaves nothing under an output's name."""

import os
import shutil
import signal
import subprocess
import sys
from fractions import Fraction

import pytest

from meleye import datasets, samples, weights
from meleye.cli import batch, main
from meleye.io.images import read_image
from meleye.io.video import writing_video

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and /dev/full")
REMEDY = "Free some space"

# A write past the limit fails while the signal is ignored, and otherwise kills the process with no cleaning up.
FULL_THEN_KILLED = """
import os, resource, signal, sys
from meleye.cli import main

if "--report" in sys.argv:
    import matplotlib.font_manager  # it may have a cache to write
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
print("status", main(sys.argv[1:]), "left", [name for _, _, names in os.walk(".") for name in names], flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(samples.CLOSE_UP, folder / "eye.png")
    datasets.save(datasets.synthetic_eyes(1), folder / "labels")
    with writing_video(folder / "eye.mp4", Fraction(25)) as writer:
        writer.write(read_image(samples.CLOSE_UP), 0)
    return folder


@pytest.mark.parametrize(
    ("command", "source", "option", "output"),
    [
        ("detect", "eye.png", "--draw", "out"),
        ("iris", "eye.png", "--out", "out"),
        ("track", "eye.mp4", "--draw", "out.mp4"),
        ("track", "eye.mp4", "--report", "out.html"),
        ("convert", "labels", "--out", "out"),
        ("label", "eye.png", "--out", "out"),
    ],
)
def test_a_full_disk_is_explained_and_a_kill_leaves_only_a_hidden_draft(
    inputs, tmp_path, command, source, option, output
):
    arguments = [sys.executable, "-B", "-c", FULL_THEN_KILLED, command, inputs / source, option, output]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert "status 1 left []" in done.stdout
    (message,) = (line for line in done.stderr.splitlines() if "cannot be written" in line)
    assert output in message
    assert REMEDY in message
    assert "Traceback" not in done.stderr

    assert done.returncode == -signal.SIGXFSZ
    (draft,) = (path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file())
    assert any(part.startswith(".") for part in draft.parts)


def test_a_jpeg_is_not_cut_short_in_silence(tmp_path):
    script = (
        "import pathlib, resource; from meleye import samples; from meleye.io.images import *;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
        "write_image(pathlib.Path('a.jpg'), read_image(samples.PHOTOGRAPH)[:200, :200])"
    )
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "a.jpg cannot be written" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["track", "eye.mp4", "--draw", "out.mp4"], ["evaluate", "labels"]])
def test_results_sent_to_a_full_disk_give_one_line(inputs, arguments):
    command, buffered = [sys.executable, "-m", "meleye", *arguments], os.environ | {"PYTHONUNBUFFERED": ""}
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, cwd=inputs, env=buffered, stdout=full, stderr=subprocess.PIPE, text=True)
    (line,) = done.stderr.splitlines()
    assert line.startswith("meleye: Standard output cannot be written")
    assert REMEDY in line
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("output", "format", "error"),
    [
        ("out.onnx", "onnx", OSError(28, "No space left on device")),
        ("out.xml", "openvino", RuntimeError("basic_ios::clear: iostream error")),
        ("out", "saved_model", Exception(".draft/out/saved_model.pb.tmp; No space left on device")),
    ],
)
def test_an_export_to_a_full_disk_is_explained(tmp_path, monkeypatch, capsys, output, format, error):
    def write_half(*arguments):
        arguments[-1].write_bytes(b"half")
        assert not (tmp_path / output).exists()  # which is what a kill would leave
        raise error

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("meleye.export.files.to_litert", lambda *arguments: weights.EYES.read_bytes())
    monkeypatch.setattr("meleye.export.files.network_inputs", lambda *arguments: [])
    monkeypatch.setattr(f"meleye.export.files.write_{format}", write_half)
    assert main(["export", "--out", output, "--format", format]) == 1
    assert f"meleye: {output} cannot be written (No space left on device). {REMEDY}" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


class DiesOnArrival:
    def __reduce__(self):
        return os._exit, (9,)


def test_a_killed_worker_gives_a_message():
    with pytest.raises(OSError, match="fewer --workers"):
        list(batch._records(DiesOnArrival(), [("a.png", None)] * 2, 2))
