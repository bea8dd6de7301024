"""Figures of curves whose height is in percent, for eyes and faces alike."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from meleye.evaluation.eye_scores import PrecisionRecall


def plot_precision_recall(curves: Mapping[str, PrecisionRecall]) -> Figure:
    """Named curves, such as WIDER's three."""
    lines = {f"{name}: AP {one.average_precision:.1f}": (one.recall, one.precision) for name, one in curves.items()}
    return plot_lines(lines, "recall, %", 101, "precision, %")


def plot_lines(lines: Mapping[str, tuple], xlabel: str, right: float, ylabel: str) -> Figure:
    """Each label's (x, y), from 0 to `right`."""
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for label, (x, y) in lines.items():
        axes.plot(x, y, label=label)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(0, right), ylim=(0, 101))
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    return figure
