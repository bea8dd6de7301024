"""Scores from results and labels. Nothing here takes a model."""

from typing import TYPE_CHECKING

from meleye.core.lazy import lazy_exports

if TYPE_CHECKING:
    from meleye.evaluation.eye_scores import EyeEvaluation as EyeEvaluation
    from meleye.evaluation.eye_scores import evaluate_eyes as evaluate_eyes
    from meleye.evaluation.face_rates import evaluate_faces as evaluate_faces
    from meleye.evaluation.fddb import evaluate_fddb as evaluate_fddb
    from meleye.evaluation.plots import plot_confusion as plot_confusion
    from meleye.evaluation.plots import plot_errors as plot_errors
    from meleye.evaluation.plots import plot_precision_recall as plot_precision_recall
    from meleye.evaluation.plots import plot_worst as plot_worst
    from meleye.evaluation.wider import evaluate_wider as evaluate_wider

_HOMES = {
    "evaluate_faces": "face_rates",
    "evaluate_fddb": "fddb",
    "evaluate_wider": "wider",
    "EyeEvaluation": "eye_scores",
    "evaluate_eyes": "eye_scores",
    "plot_confusion": "plots",
    "plot_errors": "plots",
    "plot_precision_recall": "plots",
    "plot_worst": "plots",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
