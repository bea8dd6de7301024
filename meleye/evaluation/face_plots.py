"""Figures of face scores."""

from matplotlib.figure import Figure

from meleye.evaluation.curve_plots import plot_lines
from meleye.evaluation.face_rates import FaceCurve
from meleye.evaluation.fddb import FddbRoc


def plot_roc(roc: FddbRoc) -> Figure:
    """FDDB's discrete and continuous curves."""
    lines = {
        f"discrete: {100 * roc.recall_at(1000):.1f} at 1,000": (roc.false_positives, 100 * roc.discrete),
        f"continuous: {100 * roc.recall_at(1000, True):.1f} at 1,000": (roc.false_positives, 100 * roc.continuous),
    }
    return plot_lines(lines, "false positives per 2,845 pictures", 2000, "recall, %")


def plot_rates(curve: FaceCurve) -> Figure:
    """The paper's three rates at each threshold, for choosing one."""
    lines = {name: (curve.thresholds, rate) for name, rate in curve.rates().items()}
    return plot_lines(lines, "threshold", 1, "detection rate, %")
