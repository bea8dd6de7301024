"""Finds eyes in any picture: box, side, glasses and 29 landmarks."""

import pkgutil

import lazy_loader

__version__ = "0.2.0"

# `__init__.pyi` lists the names. Each is imported on first use, so that detecting eyes never waits for TensorFlow.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# Without the packages, or `from meleye import *` would hide the standard `io`.
__all__ = sorted(set(_names) - {module.name for module in pkgutil.iter_modules(__path__)})
