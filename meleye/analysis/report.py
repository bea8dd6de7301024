"""The page that `meleye analyse` writes."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from meleye.analysis.reflexes import MEASURES
from meleye.reports import page

MAX_PERSONS = 4  # that are plotted
_BINS = 1200
_MOST_MARKS = 1000  # fixations in a plot
_MOST_CURVES = 30  # reflexes in a plot
_AROUND_LIGHT = (-0.5, 5.0)  # seconds

Record = Mapping[str, Any]


def render_report(samples: pd.DataFrame, events: pd.DataFrame, summary: Record) -> str:
    """The page, from the parts of an `Analysis`."""
    persons = summary["persons"]
    if not persons:
        return page.page(summary, [])
    sections = [page.overview(persons)]
    for person in sorted(persons, key=lambda person: -person["seconds"])[:MAX_PERSONS]:
        own, happened = (table[table["person"] == person["person"]] for table in (samples, events))
        eyes = [eye for eye in summary["eyes"] if eye["person"] == person["person"]]
        sections += [f"<h2>Person {person['person']}</h2>", _over_time(own, happened, summary), _method(eyes)]
        sections += [_gaze(happened, eyes), _reflexes(own, eyes)]
    if len(persons) > MAX_PERSONS:
        sections.append(f"<p>The plots are of the {MAX_PERSONS} persons who were seen longest.</p>")
    return page.page(summary, [*sections, page.closures(persons), _made_by(summary["method"])])


def _made_by(method: Record) -> str:
    scale = f" Millimetres assume an iris of {method['iris_mm']:g} mm." if method["iris_mm"] else ""
    return f"<p>Made by meleye {method['version']}, with the model {escape(method['model'])}.{scale}</p>"


def _over_time(own: pd.DataFrame, events: pd.DataFrame, summary: Record) -> str:
    start, length = summary["start"], max(summary["seconds"], 0.1)
    unit, unit_seconds = ("minutes", 60) if length > 600 else ("seconds", 1)
    size = "mm" if own["pupil_mm"].notna().any() else "px"
    plots = {
        f"pupil_{size}": ("Pupil diameter", size),
        "openness": ("Openness", "lid gap / eye width"),
        "yaw": ("Gaze, sideways", "degrees"),
        "pitch": ("Gaze, up and down", "degrees"),
    }
    if own["perclos_p80"].notna().any():
        plots["perclos_p80"] = ("PERCLOS (80% closed) in the minute before", "share")
    kinds = {page.SHUT: events["event"].str.contains("blink|closure"), page.UNSEEN: events["event"] == "gap"}
    shades = {
        colour: page.covered(events.loc[rows, ["onset", "duration"]].itertuples(False), start, start + length)
        for colour, rows in kinds.items()
    }
    figure = Figure(figsize=(10, 0.5 + 1.8 * len(plots)), layout="constrained")
    for (column, labels), axes in zip(plots.items(), figure.subplots(len(plots), sharex=True), strict=True):
        page.label(axes, *labels)
        for side, eye in own.groupby("eye", observed=True):
            colour = "#1c1e21" if column == "perclos_p80" else page.COLOURS[side]
            _curve(axes, (eye["time"] - start) / unit_seconds, eye[column], length / unit_seconds, colour)
        if not axes.lines:
            axes.text(0.5, 0.5, "The pictures do not show it.", transform=axes.transAxes, ha="center", color="#555")
            axes.set_yticks([])
        for colour, share in shades.items():
            page.shade(axes, share, colour, 0, length / unit_seconds)
    figure.axes[-1].set_xlabel(f"{unit} after {start:.3f} s" if start else unit)
    keys: list[Any] = [Line2D([], [], color=page.COLOURS[side], label=f"{side} eye") for side in own["eye"].unique()]
    keys += [Patch(color=page.SHUT, label="shut"), Patch(color=page.UNSEEN, label="not seen")]
    figure.legend(handles=keys, loc="outside upper right", ncols=4, frameon=False)
    return page.svg(figure)


def _curve(axes: Axes, times: pd.Series, values: pd.Series, length: float, colour: str) -> None:
    """Means and ranges in at most `_BINS` bins, so that an hour makes a page of the same size as a minute."""
    if values.isna().all():
        return
    places = (times * _BINS / length).astype(int)
    bins, x = values.groupby(places), times.groupby(places).mean().to_numpy()
    steps = np.diff(x)
    breaks: Any = np.flatnonzero(steps > 3 * np.median(steps)) + 1 if len(steps) else []
    x, mean, low, high = (
        np.insert(np.asarray(row, float), breaks, np.nan) for row in (x, bins.mean(), bins.min(), bins.max())
    )
    known = np.pad(~np.isnan(mean), 1)
    alone = (known[1:-1] & ~known[:-2] & ~known[2:]).tolist()  # a line cannot show these
    axes.plot(x, mean, color=colour, linewidth=1.1, marker=".", markersize=2, markevery=alone)
    if (high > low).any():
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)


def _method(eyes: Sequence[Record]) -> str:
    rows = [
        (
            eye["side"],
            "fixed to the head" if eye["camera"] == "head" else "remote",
            "a fitted eyeball; 0° is a look into the camera" if eye["eyeball"] else "the eye's corners; 0° is ahead",
            page.number(eye["iris_px"], ".1f"),
            page.number(eye["mm_per_pixel"], ".4f"),
        )
        for eye in eyes
    ]
    return page.table(("Eye", "Camera", "Gaze by", "Iris (px)", "mm a pixel"), rows)


def _gaze(events: pd.DataFrame, eyes: Sequence[Record]) -> str:
    fixations, saccades = (events[events["event"] == kind] for kind in ("fixation", "saccade"))
    calibrated = [eye for eye in eyes if eye.get("calibration")]
    if fixations.empty and not calibrated:
        return ""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    places, sequence, *screen = figure.subplots(1, 2 + bool(calibrated))
    page.label(places, f"{len(fixations):,} fixations", "pitch, degrees")
    page.label(sequence, f"{len(saccades):,} saccades", "peak speed, degrees a second")
    places.set(xlabel="yaw, degrees")
    places.set_aspect("equal", "datalim")
    sequence.set(xlabel="amplitude, degrees")
    for eye in eyes:
        stops, moves = (
            rows[rows["eye"] == eye["side"]].nlargest(_MOST_MARKS, "duration") for rows in (fixations, saccades)
        )
        style = {"color": page.COLOURS[eye["side"]], "alpha": 0.45, "linewidth": 0}
        places.scatter(stops["yaw"], stops["pitch"], 10 + 40 * stops["duration"].clip(0, 5), **style)
        sequence.scatter(moves["amplitude"], moves["peak_speed"], 14, **style)
    rows = []
    for eye in calibrated:
        fit, colour = eye["calibration"], page.COLOURS[eye["side"]]
        for target in fit["left_out"]:
            xs, ys = [target["x"], target["screen_x"]], [target["y"], target["screen_y"]]
            screen[0].plot(xs, ys, color=colour, marker=".", markevery=[1])
            screen[0].plot(xs[0], ys[0], "k+")
        errors = (page.number(fit[key], ".2f") for key in ("error_degrees", "worst_error_degrees"))
        rows.append((eye["side"], fit["targets_fitted"], len(fit["left_out"]), fit["targets_missed"], *errors))
    if not calibrated:
        return page.svg(figure)
    page.label(screen[0], "Targets left out (+), and gaze", "screen y")
    screen[0].set(xlabel="screen x")
    screen[0].invert_yaxis()
    heads = ("Eye", "Targets fitted", "Left out", "Not seen", "Mean error (°)", "Worst (°)")
    return page.svg(figure) + page.table(heads, rows)


def _reflexes(own: pd.DataFrame, eyes: Sequence[Record]) -> str:
    found = [(eye["side"], reflex) for eye in eyes for reflex in eye.get("reflexes", [])]
    if not found:
        return ""
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.subplots()
    page.label(axes, "Light reflexes", "share of the baseline")
    axes.set(xlabel="seconds after the light")
    axes.axvline(0, color="#555", linewidth=0.8)
    for side, reflex in [pair for pair in found if pair[1]["baseline"]][:_MOST_CURVES]:
        near = own[(own["eye"] == side) & (own["time"] - reflex["time"]).between(*_AROUND_LIGHT)]
        share = near[f"pupil_{reflex['unit']}"] / reflex["baseline"]
        axes.plot(near["time"] - reflex["time"], share, color=page.COLOURS[side], linewidth=1, alpha=0.7)
    heads = ("Light (s)", "Eye", "Unit", "Baseline", "Latency (s)", "Amplitude", "Peak speed (/s)", "Smallest at (s)")
    rows = [
        (f"{reflex['time']:.2f}", side, reflex["unit"], *(page.number(reflex[key], ".2f") for key in MEASURES))
        for side, reflex in found
    ]
    return page.svg(figure) + page.table((*heads, "Recovery (s)"), rows)
