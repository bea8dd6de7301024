"""Figures of the scores of eyes and faces, and sheets of pictures with labels beside detections."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from meleye.core import boxes
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.evaluation.eye_matching import ATTRIBUTES, Comparison
from meleye.evaluation.eye_scores import ANSWERS, IOUS, SUCCESS_BELOW, EyeEvaluation, PrecisionRecall
from meleye.evaluation.face_rates import FaceCurve
from meleye.evaluation.fddb import FddbRoc
from meleye.io.files import writing
from meleye.io.labelled import pixels_of

_LABEL_COLOUR, _FOUND_COLOUR = "#00e5ff", "#ff9100"
_SIZE = (320, 240)
_COLUMNS = 4
_WORDS = {"side": ANSWERS["side"], "glasses": ("none", "glasses"), "open": ("shut", "open")}


class Marks(NamedTuple):
    boxes: np.ndarray  # (n, 4)
    points: np.ndarray = np.zeros((0, 2))  # (m, 2)


class Panel(NamedTuple):
    image: LabelledImage
    labelled: Marks
    found: Marks
    caption: str


def plot_sheet(panels: Sequence[Panel]) -> Figure:
    """Each picture cut to its boxes, with labels in blue and detections in orange."""
    rows = max(1, math.ceil(len(panels) / _COLUMNS))
    height = 2.3 * rows + 0.25  # inches
    figure = Figure((2.6 * _COLUMNS, height))
    figure.subplots_adjust(0.005, 0.05 / height, 0.995, 1 - 0.6 / height, wspace=0.03, hspace=0.2)
    figure.suptitle("blue: label    orange: found", fontsize=9, y=1 - 0.05 / height)
    for place, panel in enumerate(panels, 1):
        _draw(figure.add_subplot(rows, _COLUMNS, place), panel)
    return figure


def _draw(axes: Axes, panel: Panel) -> None:
    picture = pixels_of(panel.image)
    view = _view_of(np.vstack([panel.labelled.boxes, panel.found.boxes]), picture)
    pixels, inside = view.cut(picture)
    axes.imshow(pixels * inside[..., None], extent=(0, _SIZE[0], _SIZE[1], 0))
    for marks, colour in ((panel.labelled, _LABEL_COLOUR), (panel.found, _FOUND_COLOUR)):
        for low, high in view.from_picture(marks.boxes.reshape(-1, 2, 2)):
            axes.add_patch(Rectangle(low, *(high - low), fill=False, edgecolor=colour, linewidth=0.8))
        x, y = view.from_picture(marks.points).T
        axes.scatter(x, y, s=5, color=colour, linewidths=0)
    axes.set(xlim=(0, _SIZE[0]), ylim=(_SIZE[1], 0))
    axes.set_axis_off()
    axes.set_title(f"{panel.image.path.name[-36:]}\n{panel.caption}", fontsize=8, parse_math=False)


def _view_of(shown: np.ndarray, picture: np.ndarray) -> View:
    """All of the (n, 4) boxes with room around them, as far as the picture reaches; without any, all of it."""
    whole = np.array([0, 0, *picture.shape[1::-1]])
    bounds = np.concatenate([shown[:, :2].min(0), shown[:, 2:].max(0)]) if len(shown) else whole
    bounds = np.clip(boxes.around(boxes.centres(bounds), 1.3 * boxes.sizes(bounds)), 0, np.tile(whole[2:], 2))
    return View.centred(boxes.centres(bounds), float((_SIZE / np.maximum(boxes.sizes(bounds), 8)).min()), _SIZE)


def plot_precision_recall(evaluation: EyeEvaluation) -> Figure:
    """A curve for each of the paper's IoUs."""
    return plot_curves({f"IoU {least}": evaluation.precision_recall(least) for least in IOUS})


def plot_classes(evaluation: EyeEvaluation) -> Figure:
    """A curve of precision and recall for each of the paper's four classes."""
    return plot_curves(evaluation.precision_recall_by_class())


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
    if lines:
        axes.legend(loc="best")
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    with writing(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a file name may be in any script
        figure.savefig(partial)
