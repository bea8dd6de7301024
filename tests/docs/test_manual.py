import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import meleye
from meleye import samples, weights
from meleye.cli import COMMANDS, main

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def _beside_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(samples.PHOTOGRAPH, "photo.jpg")


@pytest.mark.usefixtures("_beside_a_photo")
@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if blocks(text, "python")], ids=lambda p: p.name)
def test_python_examples_run(page):
    for example in blocks(PAGES[page], "python"):
        exec(compile(example, page, "exec"), {})


@pytest.mark.usefixtures("_beside_a_photo")
@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs/detecting.md"], ids=lambda page: page.name)
def test_commands_on_the_photo_succeed(page):
    lines = [line for block in blocks(PAGES[page], "bash") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if re.match(r"meleye \w+ photo.jpg", line)]
    assert commands
    assert [main(command) for command in commands] == [0] * len(commands)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_in_the_docs_exists(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    uses = re.findall(rf"meleye {name}\b[^`#|&\n]*", "\n".join(PAGES.values()))
    assert uses
    assert set(re.findall(r"--[\w-]+", " ".join(uses))) <= known


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], page.name


def test_the_manual_builds_with_every_public_name(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict", "-d", tmp_path], cwd=ROOT, check=True)
    anchors = set(re.findall(r'id="meleye[\w.]*\.(\w+)"', (tmp_path / "api.html").read_text("utf-8")))
    for module in (meleye, meleye.datasets, meleye.models, meleye.training, meleye.evaluation):
        assert {name for name in module.__all__ if callable(getattr(module, name))} <= anchors


def test_the_manifest_describes_the_shipped_files():
    listed = json.loads((weights.FOLDER / "manifest.json").read_text())["files"]
    shipped = [path for path in weights.FOLDER.rglob("*") if path.suffix in (".h5", ".tflite")]
    assert {name: entry["sha256"] for name, entry in listed.items()} == {
        path.relative_to(weights.FOLDER).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in shipped
    }


def test_dotted_names_in_the_docs_work_after_a_plain_import():
    names = sorted(set(re.findall(r"`(meleye(?:\.\w+){2,})", "\n".join(PAGES.values()))))
    names += ["meleye.io.video.open_video", "meleye.io.drawing.draw_eyes", "meleye.inference.blinks.BlinkCounter"]
    names.sort(key=lambda name: not name.startswith("meleye.io"))  # before another import brings them in
    subprocess.run([sys.executable, "-c", "\n".join(["import meleye", *names])], check=True)
