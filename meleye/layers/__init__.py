"""Registered Keras layers. Importing this package lets `keras.saving.load_model` open meleye's models."""

from meleye.layers.conv import ConvNorm, freeze_normalisation
from meleye.layers.decoding import AnchorDecoder, GridDecoder
from meleye.layers.mish import Mish
from meleye.layers.sandglass import ConvSandglass, DSSandglass
from meleye.layers.upsample import Upsample

__all__ = [
    "AnchorDecoder",
    "ConvNorm",
    "ConvSandglass",
    "DSSandglass",
    "GridDecoder",
    "Mish",
    "Upsample",
    "freeze_normalisation",
]
