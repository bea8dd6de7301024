"""Running trained networks on pictures and video, without Keras."""

from meleye.core.lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {})
