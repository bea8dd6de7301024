"""Registered Keras layers. Importing this package lets `keras.saving.load_model` open meleye's models."""

from meleye.layers.centers import AnchorClassifier, Centers
from meleye.layers.conv import ConvNorm, freeze_normalisation
from meleye.layers.crelu import CReLU
from meleye.layers.decoding import AnchorDecoder, FinderGrid, GridDecoder, SideDecoder
from meleye.layers.face_decoding import FaceAnchors, FaceGrid
from meleye.layers.inception import Inception
from meleye.layers.mish import Mish
from meleye.layers.sandglass import ConvSandglass, DSSandglass
from meleye.layers.upsample import Upsample

__all__ = [
    "AnchorClassifier",
    "AnchorDecoder",
    "CReLU",
    "Centers",
    "ConvNorm",
    "ConvSandglass",
    "DSSandglass",
    "FaceAnchors",
    "FaceGrid",
    "FinderGrid",
    "GridDecoder",
    "Inception",
    "Mish",
    "SideDecoder",
    "Upsample",
    "freeze_normalisation",
]
