import subprocess
import sys

import pytest

import meleye


@pytest.mark.parametrize("name", ["", "core", "datasets", "evaluation", "geometry", "inference", "io", "training"])
def test_every_listed_name_exists(name):
    package = getattr(meleye, name) if name else meleye
    assert all(hasattr(package, listed) for listed in dir(package))


def test_listing_the_names_imports_none_of_them():
    code = "import meleye, sys; print(*dir(meleye), *sys.modules)"
    names = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())
    assert {"EyeDetector", "BlinkCounter", "draw_eyes", "open_video", "Ellipse", "Gaze", "samples"} < names
    assert not {"numpy", "tensorflow"} & names
    assert "io" not in meleye.__all__
