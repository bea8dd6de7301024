"""Every network by name, with its task and its loss, and what a network costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras

from meleye import weights as shipped
from meleye.core.errors import InputError
from meleye.losses import FaceQualityLoss, FaceYoloLoss, FinderLoss, MelYoloLoss
from meleye.losses.terms import SumOfTerms
from meleye.models import backbones
from meleye.models.eyes import build_eye_finder, build_mel_yolo, build_on_backbone
from meleye.models.faces import build_face_mobilenet, build_face_sandglass, build_face_yolo, build_yolov3
from meleye.models.graph import cut_at_grid


@dataclass(frozen=True)
class Entry:
    """One network of the zoo."""

    name: str  # also the built model's `name`
    task: str  # "eyes" or "faces"
    about: str
    build: Callable[..., keras.Model]  # takes at least `input_shape` and `weights`
    loss: Callable[[], SumOfTerms]

    @property
    def pretrained(self) -> bool:
        """Whether `weights="pretrained"` has a file to load."""
        return self.name in shipped.names()


def _eyes(name: str, about: str, backbone: Callable, activation: str, **options: Any) -> Entry:
    return Entry(name, "eyes", about, partial(build_on_backbone, name, backbone, activation, **options), MelYoloLoss)


def _face_yolo(name: str, about: str, **options: Any) -> Entry:
    return Entry(name, "faces", about, partial(build_face_yolo, **options), FaceYoloLoss)


def _yolov3(name: str, about: str, backbone: Callable) -> Entry:
    return Entry(name, "faces", about, partial(build_yolov3, name, backbone), FaceYoloLoss)


_QUARTER_DARKNET = partial(backbones.darknet, width=8, blocks=(1, 2, 4, 4, 2))  # as many blocks as MEL-YOLO
_MEL_YOLO_FAST = partial(build_mel_yolo, activation="hard_swish")
_EL_YOLO = partial(build_on_backbone, "el_yolo", backbones.mobilenet_v3, "hard_swish", landmark_coding=None)
_ENTRIES = (
    Entry("mel_yolo", "eyes", "the paper's network", build_mel_yolo, MelYoloLoss),
    Entry("mel_yolo_fast", "eyes", "hard-swish for Mish", _MEL_YOLO_FAST, MelYoloLoss),
    _eyes(
        "mel_yolo_extended",
        "hard-swish, and outputs for open and roll",
        backbones.sandglass,
        "hard_swish",
        extended=True,
    ),
    Entry("eye_finder", "eyes", "proposes eyes and pairs of eyes, at any roll", build_eye_finder, FinderLoss),
    _eyes("mel_yolo_darknet", "DarkNet at quarter width", _QUARTER_DARKNET, "leaky"),
    _eyes("mel_yolo_mobilenext", "MobileNeXt's original sandglass", backbones.mobilenext, "relu6"),
    Entry("el_yolo", "eyes", "MobileNetV3 blocks, box and side only", _EL_YOLO, partial(MelYoloLoss, box_error="giou")),
    _face_yolo("face_yolo", "the paper's network"),
    _face_yolo("face_yolo_no_rdcl", "five 3×3 convolutions for the fast stem", rdcl=False),
    _face_yolo("face_yolo_no_mscl", "one scale, no Inception", mscl=False),
    _face_yolo("face_yolo_no_center_loss", "no center loss", center_loss=False),
    _face_yolo("face_yolo_no_densification", "one anchor of each size a cell", densify=False),
    _face_yolo("faceboxes", "the published widths, no center loss", widths="faceboxes", center_loss=False),
    Entry("face_sandglass", "faces", "sandglass blocks at finer strides", build_face_sandglass, FaceQualityLoss),
    _yolov3("yolov3", "YOLOv3 on DarkNet-53, one class", backbones.darknet),
    _yolov3("yolov3_darknet19", "YOLOv3 on DarkNet-19, one class", backbones.darknet19),
    _yolov3("yolov3_darknet152", "YOLOv3 on DarkNet's ResNet-152, one class", backbones.resnet152),
    Entry("face_mobilenet", "faces", "an SSD on MobileNet", build_face_mobilenet, FaceYoloLoss),
)
_ZOO = {found.name: found for found in _ENTRIES}


def list_models(task: str | None = None) -> list[str]:
    """The names that `build` knows: all of them, or those for `"eyes"` or `"faces"`."""
    if task not in (None, "eyes", "faces"):
        raise InputError(f"task is {task!r}. Give 'eyes' or 'faces'.")
    return [name for name, found in _ZOO.items() if task in (None, found.task)]


def entry(name: str) -> Entry:
    """The task, builder and loss that go with `name`."""
    if name not in _ZOO:
        raise InputError(f"There is no model called {name!r}. Give one of: {', '.join(_ZOO)}.")
    return _ZOO[name]


def build(name: str, **options: Any) -> keras.Model:
    """The network called `name`. `options` go to its builder, such as `input_shape` and `weights`."""
    return entry(name).build(**options)


def build_shipped(name: str) -> keras.Model:
    """The network and weights that a name such as `mel_yolo`, `open/mel_yolo` or `open` stands for."""
    network, weights = shipped.parse(name)
    return build(network, weights=weights)


def count_parameters(model: keras.Model) -> int:
    """The trained ones, as papers count them: without normalisation's running statistics."""
    return sum(math.prod(weight.shape) for weight in model.weights if weight.name not in ("mean", "variance"))


def count_flops(model: keras.Model, size: tuple[int, int]) -> int:
    """Two for each multiply-add of a convolution, on one input of `size` (width, height). The rest is a few percent."""
    import tensorflow as tf  # here, so that the models build on Keras's other backends without it

    heads = cut_at_grid(model)
    signature = tf.TensorSpec((1, size[1], size[0], model.inputs[0].shape[-1]))
    graph = tf.function(lambda image: heads(image), autograph=False).get_concrete_function(signature).graph
    total = 0
    for operation in graph.get_operations():
        if operation.type in ("Conv2D", "DepthwiseConv2dNative"):
            _, rows, columns, _ = operation.outputs[0].shape
            total += 2 * rows * columns * math.prod(operation.inputs[1].shape)
    return total
