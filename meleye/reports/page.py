"""The parts of a self-contained HTML page. It has no script and loads nothing."""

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

MAX_ROWS = 500  # in the table of blinks
COLOURS = {"left": "#0072b2", "right": "#d55e00"}  # told apart with any colour vision
SHUT, UNSEEN = "#c9ccd1", "#f7e3a1"
_SHADE_COLUMNS = 2000
_P80 = {"perclos_p80": "P80", "perclos_p80_worst_minute": "P80, worst minute"}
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
.wide {{ overflow-x: auto; margin: 1rem 0 }}
svg {{ width: 100%; min-width: 40rem; height: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ text-align: right; padding: .25rem .8rem; border-bottom: 1px solid #ddd }}
</style>
<h1>Eyes in {name}</h1>
<p>{frames:,} frames, {seconds:,.1f} seconds.{unseen}</p>
{warning}
{body}
</html>
"""


def page(summary: Mapping[str, Any], sections: Sequence[str]) -> str:
    """The whole page about a recording, around the HTML of its `sections`."""
    unseen = round(summary["unseen_seconds"], 1)
    return _PAGE.format(
        name=escape(PurePath(summary["video"]).name),
        frames=summary["frames"],
        seconds=summary["seconds"],
        unseen=f" No eye was seen for {unseen:,.1f} seconds." if unseen else "",
        warning=f'<p class="warning">{escape(summary["warning"])}</p>' if summary["warning"] else "",
        body="\n".join(sections) or "<p>No eyes were found.</p>",
    )


def table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    head = "".join(f"<th>{text}</th>" for text in heads)
    body = "\n".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="wide"><table><tr>{head}</tr>\n{body}</table></div>'


def number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def overview(persons: Sequence[Mapping[str, Any]]) -> str:
    """The table of blink rates and PERCLOS."""
    heads = ["Person", "Seen (s)", "Not seen (s)", "Blinks", "Blinks a minute", "Median blink (ms)", "Long closures"]
    more = {key: head for key, head in _P80.items() if key in persons[0]}
    rows = [
        (
            person["person"],
            f"{person['seconds']:,.1f}",
            f"{person['unseen_seconds']:,.1f}",
            len(person["blinks"]),
            number(person["blink_rate"], ".1f"),
            f"{np.median([blink['length'] for blink in person['blinks']]) * 1000:.0f}" if person["blinks"] else "–",
            len(person["long_closures"]),
            number(person["perclos"], ".1%"),
            *(number(person[key], ".1%") for key in more),
        )
        for person in persons
    ]
    note = "PERCLOS is the share of the time seen in which the lids cover half the pupil or more."
    note += " For P80 they cover 80% of the eye's usual opening." if more else ""
    return f"{table([*heads, 'PERCLOS', *more.values()], rows)}<p>{note}</p>"


def closures(persons: Sequence[Mapping[str, Any]]) -> str:
    """The tables of every long closure, and of the first blinks."""
    parts = []
    for title, key, most in (("Long closures", "long_closures", None), ("Blinks", "blinks", MAX_ROWS)):
        found = sorted((c["start"], c["frame"], c["length"], one["person"]) for one in persons for c in one[key])
        rows = [(f"{start:,.2f}", frame, f"{length:.2f}", person) for start, frame, length, person in found[:most]]
        rest = f"<p>The first {most} of {len(found):,}. The summary file has them all.</p>" * (len(found) > len(rows))
        listing = table(("Start (s)", "Frame", "Length (s)", "Person"), rows) if rows else "<p>None.</p>"
        parts.append(f"<h2>{title}</h2>{rest}{listing}")
    return "\n".join(parts)


def svg(figure: Figure) -> str:
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "meleye", "svg.image_inline": True}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f'<div class="wide">{text.getvalue()[text.getvalue().index("<svg") :]}</div>'


def label(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
    axes.set_ylabel(unit)
    axes.spines[["top", "right"]].set_visible(False)


def shade(axes: Axes, share: np.ndarray, colour: str, start: float, end: float) -> None:
    """Spans as one row of pixels behind the lines, which is the same size for ten of them as for ten thousand."""
    row = np.dstack([*(np.full_like(share, level) for level in to_rgb(colour)), np.sqrt(share)])
    low, high = axes.get_ylim()
    axes.imshow(row, extent=(start, end, low, high), aspect="auto", interpolation="none")
    axes.set(xlim=(start, end), ylim=(low, high))


def covered(spans: Iterable[tuple[float, float]], start: float, end: float) -> np.ndarray:
    """(columns,) the share of each slice of time that `spans` cover. Each is a start and a length, and none overlap."""
    edges = np.linspace(start, end, _SHADE_COLUMNS + 1)
    starts, lengths = np.transpose(sorted(spans) or [(start, 0)])
    so_far = np.cumsum(lengths)
    total = np.interp(edges, np.c_[starts, starts + lengths].ravel(), np.c_[so_far - lengths, so_far].ravel())
    return (np.diff(total) / (edges[1] - start)).clip(0, 1)
