import keras
import pytest

import meleye
from meleye.core import grid
from meleye.layers import AnchorDecoder, ConvNorm, FinderGrid, GridDecoder


def build_tiny(name="tiny", anchors=grid.ANCHORS, channels=3, extended=False):
    """An eye model of one layer and MEL-YOLO's heads. The real one takes half a minute to trace."""
    image = keras.Input((None, None, channels))
    fine = ConvNorm(8, 16, 16, "tanh")(image)
    heads = []
    for x, stride, anchor in zip((fine, keras.layers.AveragePooling2D(2)(fine)), grid.STRIDES, anchors, strict=True):
        background = keras.initializers.Constant([0, 0, 0, 0, -4, 0, 0, 0, 0])
        box = keras.layers.Conv2D(9, 1, kernel_initializer="zeros", bias_initializer=background)(x)
        branches = [keras.layers.Conv2D(columns, 1)(x) for columns in ([58, 3] if extended else [58])]
        heads.append(GridDecoder(stride)(AnchorDecoder(anchor)([box, *branches])))
    return keras.Model(image, keras.layers.Concatenate(axis=1)(heads), name=name)


@pytest.fixture
def tiny():
    keras.utils.set_random_seed(0)
    return build_tiny


@pytest.fixture
def tiny_finder():
    def build():
        image = keras.Input((None, None, 3))
        start = keras.initializers.Constant([-5, 0, 0, 0, 1, 0, 0] * 2)
        head = keras.layers.Conv2D(14, 1, bias_initializer=start)(ConvNorm(4, 16, 16, "tanh")(image))
        return keras.Model(image, FinderGrid(16)(head), name="tiny_finder")

    return build


@pytest.fixture(scope="session")
def tiny_file(tmp_path_factory):
    keras.utils.set_random_seed(0)
    path = tmp_path_factory.mktemp("model") / "tiny.keras"
    build_tiny().save(path)
    return path


@pytest.fixture(scope="session")
def eyes():
    """Sixteen pictures of four people."""
    return meleye.datasets.synthetic_eyes(16, size=(160, 120), closure=0)


@pytest.fixture(scope="session")
def labels(eyes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "labels"
    meleye.datasets.save(eyes, folder)
    return folder
