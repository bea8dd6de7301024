"""Blinks, long closures, gaps and PERCLOS, from a whole recording's samples."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from meleye.analysis.samples import as_timedeltas
from meleye.analysis.settings import AnalysisSettings
from meleye.inference.blinks import BlinkCounter, FrameClock

_USUAL_OPENNESS = 0.3  # of an eye that was never seen open
_WIDE = 0.75  # the quantile of an open eye's openness that counts as fully open
_LEAST_SEEN = 0.5  # the share of a sliding window that must be seen


def frame_lengths(times: np.ndarray, settings: AnalysisSettings) -> np.ndarray:
    """(frames,) the seconds that each frame counts for. The last counts for none."""
    return np.r_[np.fromiter(map(FrameClock(settings.longest_step), np.diff(times)), float), 0]


def count_blinks(samples: pd.DataFrame, times: np.ndarray, settings: AnalysisSettings) -> dict[str, Any]:
    """The summary that `meleye track` gives, for `samples` in order of frame."""
    seen = samples[samples["state"] != "unseen"]
    ids = seen.groupby(["person", "eye"], observed=True).ngroup() + 1
    rows = zip(seen["frame"], ids, seen["person"], seen["eye"], seen["state"] == "open", strict=True)
    frames, counter = groupby(rows, itemgetter(0)), BlinkCounter(settings.longest_blink, settings.longest_step)
    coming, eyes = next(frames, (None, iter(())))
    for frame, seconds in enumerate(times):
        counter.count([eye[1:] for eye in eyes] if frame == coming else [], float(seconds))
        if frame == coming:
            coming, eyes = next(frames, (None, iter(())))
    return counter.summary()


def closure_events(person: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each closure in a person's summary."""
    cut_short = [closure for closure in person["other_closures"] if closure not in person["long_closures"]]
    kinds = {"blink": person["blinks"], "long_closure": person["long_closures"], "partial_closure": cut_short}
    return [
        {"event": kind, "person": person["person"], "onset": closure["start"], "duration": closure["length"]}
        for kind, closures in kinds.items()
        for closure in closures
    ]


def gap_events(own: pd.DataFrame, times: np.ndarray, lengths: np.ndarray) -> list[dict[str, Any]]:
    """A row for each stretch of one person's samples in which neither eye was seen, or there were no frames."""
    frames = np.unique(own.loc[own["state"] != "unseen", "frame"])
    onsets = np.r_[times[own["frame"].min()], times[frames] + lengths[frames]]
    durations = np.r_[times[frames], times[own["frame"].max()]] - onsets
    return [
        {"event": "gap", "person": own["person"].iloc[0], "onset": onsets[n], "duration": durations[n]}
        for n in np.flatnonzero(durations > 1e-5)
    ]


def perclos_p80(
    own: pd.DataFrame, times: np.ndarray, lengths: np.ndarray, settings: AnalysisSettings
) -> tuple[float | None, pd.Series]:
    """For one person's samples: the share over all the time seen, and over the minute up to each frame."""
    seen = own[(own["state"] != "unseen") & own["openness"].notna()]
    opened = seen["openness"].where(seen["state"] == "open")
    usual = opened.groupby(seen["eye"], observed=True).transform("quantile", _WIDE).fillna(_USUAL_OPENNESS)
    closed = (seen["openness"] <= (1 - settings.perclos_closure) * usual).groupby(seen["frame"]).all()
    frames = closed.index.to_numpy(int)
    if not lengths[frames].any():
        return None, pd.Series(dtype=float)
    seconds = pd.DataFrame({"seen": lengths[frames], "closed": lengths[frames] * closed.to_numpy()})
    window = pd.Timedelta(seconds=settings.perclos_window)
    sums = seconds.set_axis(as_timedeltas(pd.Series(times[frames]))).rolling(window).sum().set_axis(frames)
    sliding = (sums["closed"] / sums["seen"]).where(sums["seen"] >= _LEAST_SEEN * settings.perclos_window)
    return float(seconds["closed"].sum() / seconds["seen"].sum()), sliding.clip(0, 1)
