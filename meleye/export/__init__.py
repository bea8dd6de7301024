"""Models as files for other runtimes and devices. docs/deployment.md says what is in them."""

from meleye.export.files import Agreement, save
from meleye.models.graph import cut_at_grid
from meleye.runtime.conversion import to_litert

__all__ = ["Agreement", "cut_at_grid", "save", "to_litert"]
