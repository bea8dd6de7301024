"""Fixations and saccades by a velocity threshold (I-VT), on the frames' own times."""

from typing import Any

import numpy as np
import pandas as pd

from meleye.analysis.settings import AnalysisSettings


def directions(yaw: Any, pitch: Any) -> np.ndarray:
    """(n, 3) unit vectors leftward, upward and ahead, from (n,) degrees."""
    yaw, pitch = np.radians(np.asarray(yaw, float)), np.radians(np.asarray(pitch, float))
    return np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)], -1)


def degrees_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For (..., 3) vectors."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(-1)))


def movement_events(eye: pd.DataFrame, lengths: np.ndarray, settings: AnalysisSettings) -> list[dict[str, Any]]:
    """A row for each fixation and saccade in one eye's samples. Neither spans a blink or a gap."""
    eye = eye.loc[eye["steady"], ["frame", "time", "person", "eye", "yaw", "pitch"]].dropna()
    known = eye[["yaw", "pitch"]]
    # A median of three takes out a lone bad frame, and leaves a step as sharp as it was.
    angles = known.rolling(3, center=True).median().fillna(known).to_numpy()
    times, gaze = eye["time"].to_numpy(), directions(*angles.T)
    steps = np.diff(times)
    longest = np.maximum(lengths[eye["frame"].to_numpy()[:-1]] + 1e-5, settings.movement_gap)
    steps[(steps <= 0) | (steps > longest)] = np.nan
    speeds = degrees_between(gaze[:-1], gaze[1:]) / steps
    if np.isnan(speeds).all():
        return []
    fast = speeds > max(settings.saccade_speed, settings.saccade_noise * np.nanmedian(speeds))
    events = []

    def add(kind: str, first: int, last: int, place: np.ndarray, **more: float) -> None:
        who = {"event": kind, "person": eye["person"].iloc[0], "eye": eye["eye"].iloc[0]}
        when = {"onset": times[first], "duration": times[last] - times[first]}
        events.append(who | when | {"yaw": place[0], "pitch": place[1]} | more)

    bounded = np.r_[np.nan, speeds, np.nan]
    for first, last in _runs(fast):
        amplitude = float(degrees_between(gaze[first], gaze[last]))
        if amplitude < settings.min_saccade:
            fast[first:last] = False
        elif not np.isnan(bounded[[first, last + 1]]).any():  # else only a part of it was seen
            add("saccade", first, last, angles[last], amplitude=amplitude, peak_speed=speeds[first:last].max())
    for first, last in _runs(~fast & ~np.isnan(speeds)):
        if times[last] - times[first] >= settings.min_fixation:
            add("fixation", first, last, np.median(angles[first : last + 1], 0))
    return events


def _runs(flags: np.ndarray) -> np.ndarray:
    """(n, 2) the first index of each run of true, and the one after its last."""
    return np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2)
