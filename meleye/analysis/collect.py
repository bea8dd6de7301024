"""One pass of the tracker over a recording, which keeps a few numbers for each eye in each frame."""

import math
from array import array
from collections.abc import Iterable

import numpy as np
import pandas as pd

from meleye.core.results import Eye
from meleye.inference.eye_detector import Region
from meleye.tracking.tracker import EyeTracker

_COLUMNS = (
    *("frame", "id", "person", "left", "open", "still", "openness", "roll", "x", "y", "iris_px"),
    *("pupil_x", "pupil_y", "pupil_px", "pupil_minor", "pupil_angle", "pupil_confidence", "missing", "yaw", "pitch"),
)


def collect(
    frames: Iterable[tuple[np.ndarray, float]], tracker: EyeTracker, region: Region | None
) -> tuple[np.ndarray, pd.DataFrame]:
    """The (frames,) times, and a row for each eye that was seen, with its `person` and `eye` settled."""
    times, cells = array("d"), array("f")
    reasons: dict[str | None, int] = {None: -1}
    for number, (picture, seconds) in enumerate(frames):
        times.append(seconds)
        for eye in tracker.update(picture, seconds, region):
            reason = reasons.setdefault(eye.pupil_missing, len(reasons) - 1)
            cells.extend(math.nan if cell is None else cell for cell in _row(number, eye, tracker, reason))
    rows = pd.DataFrame(np.frombuffer(cells, np.float32).reshape(-1, len(_COLUMNS)), columns=_COLUMNS)
    rows = rows.astype({"frame": int, "id": int, "person": int, "open": bool, "still": bool})
    rows["pupil_missing"] = pd.Categorical.from_codes(rows.pop("missing").astype(int), list(reasons)[1:])
    return np.array(times), _identified(rows, tracker.detector.max_people == 1)


def _row(frame: int, eye: Eye, tracker: EyeTracker, reason: int) -> tuple:
    pupil, (x1, y1, x2, y2) = eye.pupil, eye.box.tolist()
    return (
        *(frame, eye.id, eye.person, eye.side == "left", eye.open, tracker.is_still(eye)),
        *(eye.openness, eye.roll, (x1 + x2) / 2, (y1 + y2) / 2, eye.iris and eye.iris.diameter),
        *((*pupil.centre, pupil.diameter, pupil.minor_diameter, pupil.angle) if pupil else [None] * 5),
        *(eye.pupil_confidence, reason, eye.gaze and eye.gaze.yaw, eye.gaze and eye.gaze.pitch),
    )


def _identified(rows: pd.DataFrame, one_person: bool) -> pd.DataFrame:
    """An eye keeps one side throughout. One that has a camera to itself is the same eye whenever it comes back."""
    own_camera = rows["still"].mean() > 0.5 and rows["frame"].duplicated().mean() < 0.5
    left = rows["left"].groupby(0 * rows["id"] if own_camera else rows["id"]).transform("mean") > 0.5
    rows["eye"] = pd.Categorical.from_codes(left.astype(int), ["right", "left"])
    if own_camera or one_person:
        rows["person"] = 1
    keys = ["frame", "person", "eye"]
    if rows.duplicated(keys).any():  # the eye that was followed longer is the likelier one
        longest_first = np.argsort(-rows["id"].map(rows["id"].value_counts()).to_numpy(), kind="stable")
        rows = rows.iloc[longest_first].drop_duplicates(keys).sort_index()
    return rows
