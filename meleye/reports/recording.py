"""The page that `meleye track --report` writes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from meleye.reports import page
from meleye.reports.timeline import Timeline

_PLOTS = {  # series: title, unit, and what to say where no frame has a value
    "pupil": ("Pupil diameter", "pixels", "The pupil's edge cannot be seen in this video."),
    "openness": ("Openness", "lid gap / eye width", "No eye was measured."),
    "yaw": ("Gaze, sideways", "degrees", "The iris cannot be seen in this video."),
    "pitch": ("Gaze, up and down", "degrees", "The iris cannot be seen in this video."),
}


def render_report(summary: Mapping[str, Any], timeline: Timeline) -> str:
    """The page, from the summary that `meleye track` writes and the measurements over time."""
    kept = set(timeline.ids)
    eyes = [eye for eye in summary["eyes"] if eye["id"] in kept]
    plotted = {eye["person"] for eye in eyes}
    persons = [person for person in summary["persons"] if person["person"] in plotted]
    if not eyes:
        return page.page(summary, [])
    return page.page(summary, [page.overview(persons), _plots(eyes, timeline, summary), page.closures(persons)])


def _plots(eyes: Sequence[Mapping[str, Any]], timeline: Timeline, summary: Mapping[str, Any]) -> str:
    end = max(summary["seconds"], 0.1)
    unit, unit_seconds = ("minutes", 60) if end > 600 else ("seconds", 1)
    shut = _shut_share(eyes, end)
    figure = Figure(figsize=(10, 8.5), layout="constrained")
    for series, axes in zip(_PLOTS, figure.subplots(len(_PLOTS), sharex=True), strict=True):
        _plot(axes, series, eyes, timeline, unit_seconds)
        page.shade(axes, shut, page.SHUT, 0, end / unit_seconds)
    figure.axes[-1].set_xlabel(unit)
    sides = sorted({eye["side"] for eye in eyes})
    keys = [Line2D([], [], color=page.COLOURS[side], label=f"{side} eye") for side in sides]
    shade = Patch(color=page.SHUT, label="blink, or eye shut")
    figure.legend(handles=[*keys, shade], loc="outside upper right", ncols=3, frameon=False)
    note = "Gaze is relative to the head. A gap in a line is a time when the picture did not show the value."
    if timeline.bin_seconds > 1.5 * end / summary["frames"]:
        note += f" Lines are means over {timeline.bin_seconds:.2g} s, and bands show the range."
    if len(summary["eyes"]) > len(eyes):
        note += f" These are the {len(eyes)} of {len(summary['eyes']):,} eyes that were in view longest."
    return f"<h2>Over time</h2>{page.svg(figure)}<p>{note}</p>"


def _plot(axes: Axes, series: str, eyes: Sequence[Mapping[str, Any]], timeline: Timeline, unit_seconds: int) -> None:
    title, unit, missing = _PLOTS[series]
    page.label(axes, title, unit)
    for eye in eyes:
        curve, colour = timeline.curve(eye["id"], series), page.COLOURS[eye["side"]]
        times, known = curve.seconds / unit_seconds, np.pad(~np.isnan(curve.mean), 1)
        if known.any():
            alone = (known[1:-1] & ~known[:-2] & ~known[2:]).tolist()  # a line cannot show these
            axes.plot(times, curve.mean, color=colour, linewidth=1.1, marker=".", markersize=2, markevery=alone)
        if (curve.high > curve.low).any():
            axes.fill_between(times, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
    if not axes.lines:
        axes.text(0.5, 0.5, missing, transform=axes.transAxes, ha="center", va="center", color="#555")
        axes.set_yticks([])


def _shut_share(eyes: Sequence[Mapping[str, Any]], end: float) -> np.ndarray:
    """(columns,) the share of each slice of the video in which an eye is shut, for the eye that is shut most."""
    closures = (eye["blinks"] + eye["other_closures"] for eye in eyes)
    return np.max([page.covered(((one["start"], one["length"]) for one in own), 0, end) for own in closures], 0)
