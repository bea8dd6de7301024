"""How results show themselves in a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from meleye.core import boxes, landmarks

if TYPE_CHECKING:
    from meleye.core.measurements import Ellipse
    from meleye.core.results import Eye

_HEADINGS = ("", "side", "score", "glasses", "open", "box", "iris, px", "pupil, px", "gaze yaw, pitch")


def eyes_html(eyes: Sequence["Eye"]) -> str:
    """A table with a row for each eye: a sketch of its lids and rims, and its main figures."""
    return _table(_HEADINGS, [_eye_row(eye) for eye in eyes]) if len(eyes) else "<p>No eyes.</p>"


def faces_html(face_boxes: np.ndarray, scores: np.ndarray) -> str:
    """A table with a row for each of (n, 4) boxes."""
    rows = [(f"{score:.2f}", _whole_numbers(box)) for box, score in zip(face_boxes, scores, strict=True)]
    return _table(("score", "box"), rows) if rows else "<p>No faces.</p>"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["".join(f"<th>{heading}</th>" for heading in headings)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _eye_row(eye: "Eye") -> list[str]:
    return [
        _sketch(eye) if landmarks.are_known(eye.landmarks) else "",
        eye.side if eye.id is None else f"#{eye.id} {eye.side}",
        f"{eye.score:.2f}",
        *("yes" if answer else "no" for answer in (eye.glasses, eye.open)),
        _whole_numbers(eye.box),
        *("–" if rim is None else f"{rim.diameter:.1f}" for rim in (eye.iris, eye.pupil)),
        "–" if eye.gaze is None else f"{eye.gaze.yaw:.0f}°, {eye.gaze.pitch:.0f}°",
    ]


def _whole_numbers(box: np.ndarray) -> str:
    return ", ".join(f"{side:.0f}" for side in box)


def _sketch(eye: "Eye") -> str:
    (x, y), width = boxes.centres(eye.box), boxes.sizes(eye.box)[0]
    lids = " ".join(f"{x:.1f},{y:.1f}" for x, y in eye.landmarks[landmarks.OUTLINE])
    window = f"{x - width / 2:.1f} {y - 0.3 * width:.1f} {width:.1f} {0.6 * width:.1f}"
    return (
        f'<svg width="90" height="54" viewBox="{window}">'
        f"{_disc(eye.iris, '#7fb8d8')}{_disc(eye.pupil, '#222')}"
        f'<polygon points="{lids}" fill="none" stroke="currentColor" stroke-width="{width / 60:.2f}"/></svg>'
    )


def _disc(rim: "Ellipse | None", colour: str) -> str:
    if rim is None:
        return ""
    return (
        f'<ellipse rx="{rim.diameter / 2:.1f}" ry="{rim.minor_diameter / 2:.1f}" fill="{colour}" '
        f'transform="translate({rim.centre[0]:.1f} {rim.centre[1]:.1f}) rotate({rim.angle:.0f})"/>'
    )
