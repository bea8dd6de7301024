"""Small files that ask for much memory or time, and files that would run code."""

import ast
import io
import json
import os
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import meleye
from meleye import samples
from meleye.cli import main

SIDE = 60_000  # a decoded picture would take 10 GB
# The caps start once the libraries are loaded, whose own address space differs from machine to machine.
CAPPED = """
import resource, sys, time
import meleye.cli.convert, meleye.cli.detect
from meleye.cli import main

memory = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 500 * 2**20
seconds = int(time.process_time()) + 20
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
for path in sys.argv[2:]:
    assert main([sys.argv[1], path]) == 1, path
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")


def refusals(command, folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    arguments = [sys.executable, "-c", CAPPED, command, *files]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def claiming_a_huge_size(kind):
    """A tiny picture whose header says otherwise."""
    Image.new("RGB", (51, 51)).save(file := io.BytesIO(), kind)
    layout = {"PNG": ">II", "JPEG": ">HH", "BMP": "<II", "GIF": "<HH", "TIFF": "<I"}[kind]
    old, new = (struct.pack(layout, *[side] * (len(layout) - 1)) for side in (51, SIDE))
    data = file.getvalue().replace(old, new)
    return data[:29] + struct.pack(">I", zlib.crc32(data[12:29])) + data[33:] if kind == "PNG" else data


@on_linux
def test_huge_pictures_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    files = {f"a.{kind}": claiming_a_huge_size(kind) for kind in ("PNG", "JPEG", "BMP", "GIF", "TIFF")}
    files["a.pgm"] = f"P5 {SIDE} {SIDE} 255 "
    errors = [json.loads(line)["error"] for line in refusals("detect", tmp_path, files).stdout.splitlines()]
    # From release 13, Pillow refuses such a JPEG or TIFF before it tells the size.
    sizeless = ("a.JPEG", "a.TIFF") if int(Image.__version__.split(".")[0]) >= 13 else ()
    sizes = {name: "" if name in sizeless else f"{SIDE}×{SIDE}, " for name in files}
    expected = [f"{name} is {size}over the limit of 200 megapixels" for name, size in sizes.items()]
    assert [error.split(". ")[0] for error in errors] == expected


@on_linux
def test_bombs_and_huge_counts_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg")
    entities = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    aliases = "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12))
    files = {
        "cvat.xml": f"<!DOCTYPE annotations [{entities}]><annotations>&e11;</annotations>",
        "voc.xml": f"<!DOCTYPE annotation [{entities}]><annotation>&e11;</annotation>",
        "nested.xml": "<annotations>" + "<a>" * 100_000,
        "aliases.yaml": f"names: [eye]\na0: &a0 {{x: y}}\n{aliases}",
        "nested.json": '{"images": [{"id": ' + "[" * 100_000,
        "wider.txt": "a.jpg\n999999999\n1 2 3 4 0 0 0 0 0 0\n",
        "fddb.txt": "a\n999999999\n4 3 0 50 50 1\n",
        "a.pts": "n_points: 999999999999\n{\n1 2\n}",
        "a_mask.pgm": f"P5 {SIDE} {SIDE} 255 ",
    }
    lines = refusals("convert", tmp_path, files).stderr.splitlines()
    assert all(line.startswith(f"meleye: {name}") for name, line in zip(files, lines, strict=True))


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_a_pickle_is_never_opened_as_a_picture_a_model_or_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (200, 100)).save("a.jpg")
    Path("trap.pkl").write_bytes(pickle.dumps(Trap()))
    np.save("a_mask.npy", np.array([Trap()]), allow_pickle=True)
    for name in ("trap.pkl", "a_mask.npy"):
        for command in (["convert"], ["detect"], ["detect", str(samples.CLOSE_UP), "--model"]):
            assert main([*command, name]) == 1
    assert not Path("unpickled").exists()


def test_no_module_unpickles_or_leaves_safe_mode():
    for path in Path(meleye.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = {getattr(node, "module", None), *(alias.name for alias in node.names)}
                if path.parts[-2:] == ("pipelines", "workers.py"):  # only between a process and its own children
                    names.discard("pickle")
                assert not names & {"pickle", "dill", "cloudpickle", "joblib", "marshal", "shelve"}, path
            elif isinstance(node, ast.Call):
                call = ast.unparse(node.func)
                keywords = {keyword.arg: keyword.value for keyword in node.keywords}
                assert "allow_pickle" not in keywords, path
                assert "unsafe" not in call, path
                if call.startswith("keras.") and call.endswith(".load_model"):
                    assert ast.unparse(keywords["safe_mode"]) == "True", path
