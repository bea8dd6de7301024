"""One self-contained HTML page about a tracked video. It has no script and loads nothing."""

import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import PurePath
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from meleye.reports.timeline import Timeline

MAX_ROWS = 500  # in the table of blinks
_COLOURS = {"left": "#0072b2", "right": "#d55e00"}  # told apart with any colour vision
_SHADE = "#c9ccd1"
_SHADE_COLUMNS = 2000
_PLOTS = {  # series: title, unit, and what to say where no frame has a value
    "pupil": ("Pupil diameter", "pixels", "The pupil's edge cannot be seen in this video."),
    "openness": ("Openness", "lid gap / eye width", "No eye was measured."),
    "yaw": ("Gaze, sideways", "degrees", "The iris cannot be seen in this video."),
    "pitch": ("Gaze, up and down", "degrees", "The iris cannot be seen in this video."),
}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>Eyes in {name}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c1e21; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }}
h1 {{ font-size: 1.6rem; margin-bottom: 0; overflow-wrap: anywhere }}
h2 {{ font-size: 1.2rem; margin: 2rem 0 .5rem }}
p {{ color: #555; margin: .5rem 0 }}
.warning {{ color: #6b3c00; background: #fff3dc; padding: .5rem .8rem; overflow-wrap: anywhere }}
.wide {{ overflow-x: auto }}
svg {{ width: 100%; min-width: 40rem; height: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ text-align: right; padding: .25rem .8rem; border-bottom: 1px solid #ddd }}
</style>
<h1>Eyes in {name}</h1>
<p>{frames:,} frames, {seconds:,.1f} seconds.</p>
{warning}
{body}
</html>
"""


def render_report(summary: Mapping[str, Any], timeline: Timeline) -> str:
    """The page, from the summary that `meleye track` writes and the measurements over time."""
    kept = set(timeline.ids)
    eyes = [eye for eye in summary["eyes"] if eye["id"] in kept]
    sections = [_overview(eyes, len(summary["eyes"])), _plots(eyes, timeline, summary), _blinks(eyes)] if eyes else []
    return _PAGE.format(
        name=escape(PurePath(summary["video"]).name),
        frames=summary["frames"],
        seconds=summary["seconds"],
        warning=f'<p class="warning">{escape(summary["warning"])}</p>' if summary["warning"] else "",
        body="\n".join(sections) or "<p>No eyes were found.</p>",
    )


def _overview(eyes: Sequence[Mapping[str, Any]], total: int) -> str:
    rows = [
        (
            eye["id"],
            eye["side"],
            f"{eye['seconds']:,.1f}",
            len(eye["blinks"]),
            "–" if eye["blink_rate"] is None else f"{eye['blink_rate']:.1f}",
            f"{np.median([blink['length'] for blink in eye['blinks']]) * 1000:.0f}" if eye["blinks"] else "–",
            "–" if eye["perclos"] is None else f"{eye['perclos']:.1%}",
        )
        for eye in eyes
    ]
    heads = ("Eye", "Side", "In view (s)", "Blinks", "Blinks a minute", "Median blink (ms)", "PERCLOS")
    note = (
        "Sides are the person's own. PERCLOS is the share of the time in which the lid covers half the pupil or more."
    )
    if total > len(eyes):
        note += f" These are the {len(eyes)} of {total:,} eyes that were in view longest."
    return f"{_table(heads, rows)}<p>{note}</p>"


def _blinks(eyes: Sequence[Mapping[str, Any]]) -> str:
    blinks = sorted((b["start"], b["frame"], b["length"], eye["id"]) for eye in eyes for b in eye["blinks"])
    rows = [(f"{start:,.2f}", frame, f"{length * 1000:.0f}", eye) for start, frame, length, eye in blinks[:MAX_ROWS]]
    table = _table(("Start (s)", "Frame", "Length (ms)", "Eye"), rows) if rows else "<p>None.</p>"
    rest = f"<p>The first {MAX_ROWS} of {len(blinks):,}. <code>--summary</code> writes them all.</p>"
    return f"<h2>Blinks</h2>{rest if len(blinks) > MAX_ROWS else ''}{table}"


def _table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    head = "".join(f"<th>{text}</th>" for text in heads)
    body = "\n".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="wide"><table><tr>{head}</tr>\n{body}</table></div>'


def _plots(eyes: Sequence[Mapping[str, Any]], timeline: Timeline, summary: Mapping[str, Any]) -> str:
    end = max(summary["seconds"], 0.1)
    unit, unit_seconds = ("minutes", 60) if end > 600 else ("seconds", 1)
    shut = _shut_share(eyes, end)
    figure = Figure(figsize=(10, 8.5), layout="constrained")
    for series, axes in zip(_PLOTS, figure.subplots(len(_PLOTS), sharex=True), strict=True):
        _plot(axes, series, eyes, timeline, unit_seconds)
        _shade(axes, shut, end / unit_seconds)
    figure.axes[-1].set_xlabel(unit)
    sides = sorted({eye["side"] for eye in eyes})
    keys = [Line2D([], [], color=_COLOURS[side], label=f"{side} eye") for side in sides]
    shade = Patch(color=_SHADE, label="blink, or eye shut")
    figure.legend(handles=[*keys, shade], loc="outside upper right", ncols=3, frameon=False)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "meleye", "svg.image_inline": True}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    note = "Gaze is relative to the head. A gap in a line is a time when the picture did not show the value."
    if timeline.bin_seconds > 1.5 * end / summary["frames"]:
        note += f" Lines are means over {timeline.bin_seconds:.2g} s, and bands show the range."
    return f'<h2>Over time</h2><div class="wide">{svg[svg.index("<svg") :]}</div><p>{note}</p>'


def _plot(axes: Axes, series: str, eyes: Sequence[Mapping[str, Any]], timeline: Timeline, unit_seconds: int) -> None:
    title, unit, missing = _PLOTS[series]
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
    axes.set_ylabel(unit)
    axes.spines[["top", "right"]].set_visible(False)
    for eye in eyes:
        curve, colour = timeline.curve(eye["id"], series), _COLOURS[eye["side"]]
        times, known = curve.seconds / unit_seconds, np.pad(~np.isnan(curve.mean), 1)
        if known.any():
            alone = (known[1:-1] & ~known[:-2] & ~known[2:]).tolist()  # a line cannot show these
            axes.plot(times, curve.mean, color=colour, linewidth=1.1, marker=".", markersize=2, markevery=alone)
        if (curve.high > curve.low).any():
            axes.fill_between(times, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
    if not axes.lines:
        axes.text(0.5, 0.5, missing, transform=axes.transAxes, ha="center", va="center", color="#555")
        axes.set_yticks([])


def _shade(axes: Axes, shut: np.ndarray, end: float) -> None:
    """Blinks as one row of pixels behind the lines, which is the same size for ten of them as for ten thousand."""
    row = np.dstack([*(np.full_like(shut, level) for level in to_rgb(_SHADE)), np.sqrt(shut)])
    low, high = axes.get_ylim()
    axes.imshow(row, extent=(0, end, low, high), aspect="auto", interpolation="none")
    axes.set(xlim=(0, end), ylim=(low, high))


def _shut_share(eyes: Sequence[Mapping[str, Any]], end: float) -> np.ndarray:
    """(columns,) the share of each slice of the video in which an eye is shut, for the eye that is shut most."""
    edges = np.linspace(0, end, _SHADE_COLUMNS + 1)
    share = np.zeros(_SHADE_COLUMNS)
    for eye in eyes:
        if closures := sorted((c["start"], c["length"]) for c in eye["blinks"] + eye["other_closures"]):
            starts, lengths = np.transpose(closures)
            so_far = np.cumsum(lengths)
            shut = np.interp(edges, np.c_[starts, starts + lengths].ravel(), np.c_[so_far - lengths, so_far].ravel())
            share = np.maximum(share, np.diff(shut) / edges[1])
    return share.clip(0, 1)
