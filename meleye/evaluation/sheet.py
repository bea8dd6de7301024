"""Labels and detections side by side, on a sheet of pictures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from meleye.core import boxes
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.io.labelled import pixels_of

_LABEL_COLOUR, _FOUND_COLOUR = "#00e5ff", "#ff9100"
_SIZE = (320, 240)
_COLUMNS = 4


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
