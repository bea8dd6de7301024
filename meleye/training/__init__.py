"""Optimisers, recipes and whole training runs."""

from typing import TYPE_CHECKING

from meleye.core.lazy import lazy_exports

if TYPE_CHECKING:
    from meleye.training.anchors import eye_anchors as eye_anchors
    from meleye.training.anchors import kmeans_anchors as kmeans_anchors
    from meleye.training.retention import keep_unlabelled as keep_unlabelled
    from meleye.training.retention import with_rehearsal as with_rehearsal
    from meleye.training.run import train as train
    from meleye.training.schedule import cosine_adam as cosine_adam
    from meleye.training.settings import Settings as Settings
    from meleye.training.split import split_by_person as split_by_person

_HOMES = {
    "Settings": "settings",
    "cosine_adam": "schedule",
    "eye_anchors": "anchors",
    "keep_unlabelled": "retention",
    "kmeans_anchors": "anchors",
    "split_by_person": "split",
    "train": "run",
    "with_rehearsal": "retention",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
