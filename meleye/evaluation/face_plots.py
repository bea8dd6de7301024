"""Figures of face scores."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from meleye.evaluation.eye_scores import PrecisionRecall
from meleye.evaluation.face_rates import FaceCurve
from meleye.evaluation.fddb import FddbRoc


def plot_precision_recall(curves: Mapping[str, PrecisionRecall]) -> Figure:
    """Named curves, such as WIDER's three."""
    lines = {f"{name}: AP {one.average_precision:.1f}": (one.recall, one.precision) for name, one in curves.items()}
    return _plot(lines, "recall, %", 101, "precision, %")


def plot_roc(roc: FddbRoc) -> Figure:
    """FDDB's discrete and continuous curves."""
    lines = {
        f"discrete: {100 * roc.recall_at(1000):.1f} at 1,000": (roc.false_positives, 100 * roc.discrete),
        f"continuous: {100 * roc.recall_at(1000, True):.1f} at 1,000": (roc.false_positives, 100 * roc.continuous),
    }
    return _plot(lines, "false positives per 2,845 pictures", 2000, "recall, %")


def plot_rates(curve: FaceCurve) -> Figure:
    """The paper's three rates at each threshold, for choosing one."""
    lines = {name: (curve.thresholds, rate) for name, rate in curve.rates().items()}
    return _plot(lines, "threshold", 1, "detection rate, %")


def _plot(lines: Mapping[str, tuple], xlabel: str, right: float, ylabel: str) -> Figure:
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for label, (x, y) in lines.items():
        axes.plot(x, y, label=label)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(0, right), ylim=(0, 101))
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    return figure
