"""Pictures, video, drawings and reports."""

from meleye.core.lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {})
