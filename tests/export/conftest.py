from importlib.util import find_spec

import cv2
import pytest

from meleye import export, models, samples, weights
from meleye.io.images import read_image, write_image


@pytest.fixture(scope="session")
def portrait():
    """The sample's face, in a size that needs padding."""
    picture = read_image(samples.PHOTOGRAPH)
    side = len(picture)
    return cv2.resize(picture[: side * 15 // 32, side // 8 : side * 3 // 4], (376, 282))


@pytest.fixture(scope="session")
def eye_model():
    return models.build(weights.EYES.stem, weights="pretrained")


@pytest.fixture(scope="session")
def calibration(tmp_path_factory, portrait):
    """Pictures in a subfolder, among files that are none."""
    folder = tmp_path_factory.mktemp("calibration")
    pictures = [portrait, portrait[:, ::-1], portrait[60:200, 80:300], read_image(samples.CLOSE_UP)]
    for number, picture in enumerate(pictures):
        write_image(folder / "day one" / f"{number}.png", picture)
    (folder / "broken.jpg").write_bytes(b"")
    (folder / "notes.txt").write_text("not a picture")
    return folder


@pytest.fixture(scope="session")
def exported(tmp_path_factory, eye_model, calibration):
    """From a file's name to the shipped eye model in that format. Each is made once."""
    folder = tmp_path_factory.mktemp("exported")

    def make(name):
        for extra in {".onnx": ["tf2onnx", "onnxruntime"], ".xml": ["openvino"]}.get((folder / name).suffix, []):
            if find_spec(extra) is None:  # importing them here would let them send usage reports
                pytest.skip(f"{extra} is not installed")
        if not (folder / name).exists():
            format = None if "." in name else "saved_model"
            export.save(eye_model, folder / name, format, calibration if "int8" in name else None)
        return folder / name

    return make
