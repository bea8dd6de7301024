"""Figures of the scores of eyes and faces."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from meleye.evaluation.eye_matching import ATTRIBUTES, Comparison
from meleye.evaluation.eye_scores import ANSWERS, IOUS, SUCCESS_BELOW, EyeEvaluation, PrecisionRecall
from meleye.evaluation.face_rates import FaceCurve
from meleye.evaluation.fddb import FddbRoc
from meleye.evaluation.sheet import Marks, Panel, plot_sheet

_WORDS = {"side": ANSWERS["side"], "glasses": ("none", "glasses"), "open": ("shut", "open")}


def plot_precision_recall(evaluation: EyeEvaluation) -> Figure:
    """A curve for each of the paper's IoUs."""
    return plot_curves({f"IoU {least}": evaluation.precision_recall(least) for least in IOUS})


def plot_errors(evaluation: EyeEvaluation) -> Figure:
    """The cumulative distribution of each landmark group's error. Missed eyes keep a curve below 100."""
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    limits = np.linspace(0, 20, 201)
    for group, errors in evaluation.errors().items():
        if len(errors):
            share = 100 * np.searchsorted(np.sort(errors), limits) / len(errors)
            axes.plot(limits, share, label=group, color="black" if group == "all" else None)
    axes.axvline(100 * SUCCESS_BELOW, color="grey", linestyle=":", label="success")
    axes.set(xlabel="error, % of √(box area)", ylabel="eyes with a smaller error, %", xlim=(0, 20), ylim=(0, 101))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def plot_confusion(evaluation: EyeEvaluation) -> Figure:
    """Confusion matrices of side, glasses and open."""
    figure = Figure((10, 2.6), layout="constrained")
    for axes, attribute in zip(figure.subplots(1, len(ATTRIBUTES)), ATTRIBUTES, strict=True):
        counts = evaluation.confusion(attribute)
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
        axes.set_xticks(range(3), [*_WORDS[attribute], "missed"])
        axes.set_yticks(range(2), _WORDS[attribute])
        axes.set(title=attribute if counts.any() else f"{attribute}: no labels", xlabel="found", ylabel="label")
    return figure


def plot_worst(evaluation: EyeEvaluation, count: int = 12) -> Figure:
    """A sheet of the worst pictures."""
    return plot_sheet([panel_of(comparison) for comparison in evaluation.worst(count)])


def panel_of(comparison: Comparison) -> Panel:
    """One picture's labels and detections, and what went wrong."""
    labels, eyes = comparison.image.eyes, comparison.eyes
    labelled = Marks(
        np.reshape([eye.box for eye in labels], (-1, 4)), np.reshape([eye.landmarks for eye in labels], (-1, 2))
    )
    return Panel(comparison.image, labelled, Marks(eyes.boxes, eyes.landmarks.reshape(-1, 2)), _verdict(comparison))


def _verdict(comparison: Comparison) -> str:
    found = [match for match in comparison.matches if match.eye is not None]
    counts = {"missed": len(comparison.matches) - len(found), "extra": len(comparison.extras)}
    faults = [f"{count} {fault}" for fault, count in counts.items() if count]
    faults += [f"wrong {name}" for name in ATTRIBUTES if any(match.is_right(name) is False for match in found)]
    errors = [error for match in found if not np.isnan(error := match.error())]
    return ", ".join([*faults, f"error {max(errors):.1%}"] if errors else faults)


def plot_roc(roc: FddbRoc) -> Figure:
    """FDDB's discrete and continuous curves."""
    lines = {
        f"discrete: {100 * roc.recall_at(1000):.1f} at 1,000": (roc.false_positives, 100 * roc.discrete),
        f"continuous: {100 * roc.recall_at(1000, True):.1f} at 1,000": (roc.false_positives, 100 * roc.continuous),
    }
    return _plot_lines(lines, "false positives per 2,845 pictures", 2000, "recall, %")


def plot_rates(curve: FaceCurve) -> Figure:
    """The paper's three rates at each threshold, for choosing one."""
    lines = {name: (curve.thresholds, rate) for name, rate in curve.rates().items()}
    return _plot_lines(lines, "threshold", 1, "detection rate, %")


def plot_curves(curves: Mapping[str, PrecisionRecall]) -> Figure:
    """Named curves, such as WIDER's three."""
    lines = {f"{name}: AP {one.average_precision:.1f}": (one.recall, one.precision) for name, one in curves.items()}
    return _plot_lines(lines, "recall, %", 101, "precision, %")


def _plot_lines(lines: Mapping[str, tuple], xlabel: str, right: float, ylabel: str) -> Figure:
    """Each label's (x, y), from 0 to `right`."""
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for label, (x, y) in lines.items():
        axes.plot(x, y, label=label)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(0, right), ylim=(0, 101))
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    return figure
