"""The pupil's answer to each light."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from meleye.analysis.settings import AnalysisSettings

MEASURES = ("baseline", "latency", "amplitude", "peak_speed", "time_to_minimum", "recovery")
_FEWEST = 5  # samples in a window
_NOISE, _LEAST_SHARE = 4.0, 0.02  # an answer is more than this many deviations of the baseline, and this share of it


def light_reflexes(eye: pd.DataFrame, lights: np.ndarray, settings: AnalysisSettings) -> list[dict[str, Any]]:
    """`MEASURES` for each of (n,) `lights` in one eye's samples, in millimetres if it has a scale, else in pixels."""
    unit = "mm" if eye["pupil_mm"].notna().any() else "px"
    clear = eye.loc[eye["pupil_confidence"] >= settings.min_confidence, ["time", f"pupil_{unit}"]].dropna()
    times, sizes = clear.drop_duplicates("time").to_numpy(float).T
    ends = np.minimum(np.r_[lights[1:], np.inf], lights + settings.reflex_length)
    reflexes = []
    for light, end in zip(lights, ends, strict=True):
        span = slice(*np.searchsorted(times, [light - settings.reflex_baseline, end]))
        found = _measure(times[span] - light, sizes[span], settings)
        reflexes.append({"time": light, "unit": unit, **dict.fromkeys(MEASURES), **found})
    return reflexes


def _measure(times: np.ndarray, sizes: np.ndarray, settings: AnalysisSettings) -> dict[str, float]:
    """What (n,) `sizes` at (n,) `times` since the light show; nothing that a blink may have hidden."""
    before = sizes[times <= 0]
    if len(before) < 2:
        return {}
    found = {"baseline": (baseline := float(np.median(before)))}
    step = float(np.median(np.diff(times)))
    grid, window = np.arange(times[0], times[-1], step), max(_FEWEST, round(settings.reflex_smoothing / step) | 1)
    if (grid > 0).sum() < window:
        return found
    even = np.interp(grid, times, sizes)
    size, speed = (savgol_filter(even, window, 2, deriv=order, delta=step) for order in (0, 1))
    unseen = np.diff(times)[np.searchsorted(times, grid, "right").clip(1, len(times) - 1) - 1] > settings.reflex_gap

    start, stop = np.searchsorted(grid, [0, settings.reflex_constriction])
    lowest = start + int(size[start:stop].argmin())
    amplitude = baseline - size[lowest]
    if lowest + window // 2 >= len(grid) or unseen[start : lowest + window // 2 + 1].any():
        return found
    if amplitude < max(_NOISE * before.std(), _LEAST_SHARE * baseline):
        return found | {"amplitude": max(amplitude, 0)}
    fastest = start + int(speed[start : lowest + 1].argmin())
    found |= {"amplitude": amplitude, "time_to_minimum": grid[lowest]}
    if speed[fastest] < 0:  # the latency is where the steepest tangent leaves the baseline
        found |= {"peak_speed": -speed[fastest], "latency": grid[fastest] + (baseline - size[fastest]) / speed[fastest]}
    back = lowest + np.flatnonzero(size[lowest:] >= size[lowest] + settings.reflex_recovery * amplitude)
    if len(back) and not unseen[back[0]]:
        found["recovery"] = grid[back[0]] - grid[lowest]
    return found
