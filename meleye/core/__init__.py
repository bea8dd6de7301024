"""Conventions and records that every other package shares."""

from meleye.core.lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {})
