"""Registered Keras layers. Importing this package lets `keras.saving.load_model` open meleye's models."""

from meleye.layers.blocks import ConvSandglass, CReLU, DSSandglass, Inception, Upsample
from meleye.layers.conv import ConvNorm, Mish, freeze_normalisation
from meleye.layers.eye_heads import AnchorDecoder, FinderGrid, GridDecoder, SideDecoder
from meleye.layers.face_heads import AnchorClassifier, Centers, FaceAnchors, FaceGrid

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
