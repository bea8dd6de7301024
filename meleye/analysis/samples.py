"""One eye's table, with a row for every frame, and the scale and gaze that the whole recording gives."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from meleye.analysis.eyeball import fit_eyeball
from meleye.analysis.settings import AnalysisSettings

STATES = ["open", "shut", "unseen"]
_FEWEST_PUPILS = 5  # to fit an eyeball to


class Setup(NamedTuple):
    """What the user knows of the camera and the person; see `analyse`."""

    camera: str
    mm_per_pixel: float | None
    iris_mm: float
    mirrored: bool


def eye_samples(
    rows: pd.DataFrame, times: pd.Series, setup: Setup, settings: AnalysisSettings
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """From one eye's `rows` of `collect`, a row for each of `times`, indexed by frame; and how it was made."""
    is_still = rows.loc[rows["open"], "still"].mean() >= settings.min_still_share
    is_fixed = is_still if setup.camera == "auto" else setup.camera == "head"
    person, side, iris = rows["person"].iloc[0], rows["eye"].iloc[0], float(rows["iris_px"].median())
    table = rows.set_index("frame").reindex(times.index)
    table = table.assign(time=times, person=person, eye=table["eye"].fillna(side))
    table["state"] = pd.Categorical.from_codes(
        np.select([table["id"].isna(), table["open"].eq(True)], [2, 0], 1), STATES
    )

    scale = setup.mm_per_pixel or (setup.iris_mm / iris if is_fixed else None)
    if scale is None:
        irises = table["iris_px"].set_axis(as_timedeltas(times))
        usual = irises.rolling(pd.Timedelta(seconds=settings.iris_window), center=True).median().to_numpy()
        table["pupil_mm"] = table["pupil_px"] * setup.iris_mm / usual
    else:
        table["pupil_mm"] = table["pupil_px"] * scale

    about: dict[str, Any] = {
        "camera": "head" if is_fixed else "remote",
        "iris_px": iris,
        "mm_per_pixel": scale,
        "eyeball": None,
    }
    clear = table[table["pupil_confidence"] >= settings.min_confidence]
    iris = setup.iris_mm / setup.mm_per_pixel if setup.mm_per_pixel else iris
    if is_fixed and len(clear) >= _FEWEST_PUPILS and iris > 0:
        ball = fit_eyeball(clear, complex(clear["x"].median(), clear["y"].median()), iris)
        yaw, table["pitch"] = ball.gaze(
            table["pupil_x"].to_numpy(float) + 1j * table["pupil_y"].to_numpy(float), _roll(clear["roll"], settings)
        )
        table["yaw"] = -yaw if setup.mirrored else yaw
        centre = [ball.centre.real, ball.centre.imag]
        about["eyeball"] = {"centre": centre, "radius": ball.radius, "residual": ball.residual}
    # The tracker's gaze comes from landmarks, and needs no pupil.
    table["steady"] = (table["pupil_confidence"] >= settings.min_confidence) | (about["eyeball"] is None)
    return table.reset_index(), about


def as_timedeltas(times: pd.Series) -> pd.TimedeltaIndex:
    """An index for pandas' sliding windows."""
    return pd.to_timedelta((times - times.iloc[0]).to_numpy(), unit="s")


def _roll(rolls: pd.Series, settings: AnalysisSettings) -> float:
    turns = np.exp(1j * np.radians(rolls.to_numpy(float)))
    roll = float(np.angle(complex(np.median(turns.real), np.median(turns.imag)), deg=True))
    square = 90 * round(roll / 90)
    return square if abs(roll - square) < settings.square_roll else roll
