"""Registered Keras layers. Importing this package lets `keras.saving.load_model` open meleye's models."""

from meleye.layers.blocks import ConvSandglass, CReLU, DSSandglass, Inception, Upsample
from meleye.layers.conv import ConvNorm, Mish, freeze_normalisation
from meleye.layers.eye_heads import AnchorDecoder, AttributeHead, FinderGrid, GridDecoder, SideDecoder
from meleye.layers.face_heads import AnchorClassifier, Centers, FaceAnchors, FaceGrid
from meleye.layers.standardise import Standardise

__all__ = [
    "AnchorClassifier",
    "AnchorDecoder",
    "AttributeHead",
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
    "Standardise",
    "Upsample",
    "freeze_normalisation",
]
