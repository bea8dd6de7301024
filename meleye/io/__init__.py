"""Reading, drawing on and writing pictures and video."""

from meleye.core.lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {})
