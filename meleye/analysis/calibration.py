"""Mapping gaze onto a flat screen, from targets that the person looked at with a still head."""

from typing import Any

import cv2
import numpy as np
import pandas as pd

from meleye.analysis.inputs import spans_a_plane
from meleye.analysis.movements import degrees_between, directions
from meleye.analysis.settings import AnalysisSettings

_FEWEST_FOR_PERSPECTIVE = 5  # places. With fewer, the screen is taken to face the eye.
_FEWEST_SAMPLES = 3  # on a target


def calibrate(eye: pd.DataFrame, targets: pd.DataFrame, settings: AnalysisSettings) -> dict[str, Any] | None:
    """Adds `screen_x` and `screen_y` to one eye's samples, and says how far off they are. `None` if too few were seen.

    Every error is of a target that was left out of the fit. Those are the ones marked `validate`, or else each in turn.
    """
    known = eye.loc[eye["steady"], ["time", "yaw", "pitch"]].dropna()
    starts = targets["time"] + settings.target_settling * (targets["end"] - targets["time"])
    spans = zip(known["time"].searchsorted(starts), known["time"].searchsorted(targets["end"]), strict=True)
    looks = [known[["yaw", "pitch"]].iloc[first:last] for first, last in spans]
    seen = targets[[len(look) >= _FEWEST_SAMPLES for look in looks]]
    gaze = directions(*np.reshape([looks[n].median() for n in seen.index], (-1, 2)).T)
    places, fitted = seen[["x", "y"]].to_numpy(float), (seen["use"] == "calibrate").to_numpy()
    if (matrix := _fit(gaze[fitted], places[fitted])) is None:
        return None
    eye[["screen_x", "screen_y"]] = _project(matrix, directions(eye["yaw"], eye["pitch"]))

    rows = []
    for n in np.flatnonzero(fitted if fitted.all() else ~fitted):
        others = fitted & (places != places[n]).any(1)
        if (without := _fit(gaze[others], places[others]) if fitted.all() else matrix) is not None:
            x, y = _project(without, gaze[n : n + 1])[0]
            degrees = degrees_between(gaze[n], np.linalg.solve(without, [*places[n], 1]))
            target = {"time": seen["time"].iloc[n], "x": places[n, 0], "y": places[n, 1]}
            rows.append(target | {"screen_x": x, "screen_y": y, "error_degrees": degrees})
    errors = pd.Series([row["error_degrees"] for row in rows], dtype=float)
    return {
        "targets_fitted": fitted.sum(),
        "targets_missed": len(targets) - len(seen),
        "error_degrees": errors.mean(),
        "worst_error_degrees": errors.max(),
        "left_out": rows,
    }


def _fit(gaze: np.ndarray, places: np.ndarray) -> np.ndarray | None:
    """The (3, 3) matrix that takes (n, 3) directions to (n, 2) places, in homogeneous coordinates."""
    if not spans_a_plane(places):
        return None
    ahead = gaze.mean(0) / np.linalg.norm(gaze.mean(0))
    across = np.cross([0, 1, 0], ahead) / np.hypot(ahead[0], ahead[2])
    facing = np.array([across, np.cross(ahead, across), ahead])
    flat = _project(facing, gaze)
    if not spans_a_plane(flat):
        return None
    matrix = np.r_[np.linalg.lstsq(np.c_[flat, np.ones(len(flat))], places)[0].T, [[0, 0, 1]]]
    distinct = np.unique(places, axis=0)
    # A perspective needs four places with no three in a line.
    if len(distinct) >= _FEWEST_FOR_PERSPECTIVE and all(
        spans_a_plane(np.delete(distinct, n, 0)) for n in range(len(distinct))
    ):
        perspective = cv2.findHomography(flat, places)[0]
        matrix = matrix if perspective is None else perspective
    return matrix @ facing if np.linalg.matrix_rank(matrix) == 3 else None


def _project(matrix: np.ndarray, gaze: np.ndarray) -> np.ndarray:
    """(n, 2) places, NaN for a direction that never meets the screen."""
    places = gaze @ matrix.T
    return places[:, :2] / np.where(places[:, 2:] > 0, places[:, 2:], np.nan)
