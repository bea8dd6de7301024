"""An eye's boundaries as the text files that OSIRIS and USIT read. In both, pixel centres are whole numbers."""

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse
from meleye.geometry.ellipses import Ring, as_pairs

_ANGLES = 2 * np.pi * np.arange(64) / 64  # anticlockwise from the picture's right, as in OSIRIS


def contour_files(iris: Ellipse, pupil: Ellipse, points: np.ndarray) -> dict[str, tuple[str, str]]:
    """By name, each file's ending and text. `points` are the (29, 2) landmarks in image order."""
    rays = np.exp(-1j * _ANGLES)
    inner, outer = (as_pairs(ring.centre + ring.spokes(rays)) - 0.5 for ring in (Ring.of(pupil), Ring.of(iris)))
    upper, lower = (
        points[[schema.INNER_CORNER, *lid, schema.OUTER_CORNER]] - 0.5 for lid in (schema.UPPER_LID, schema.LOWER_LID)
    )
    usit = {"inner": inner, "outer": outer, "upper": upper, "lower": lower}
    files = {f"usit_{name}": (f".{name}.txt", _usit(contour)) for name, contour in usit.items()}
    return files | {"osiris": ("_para.txt", _osiris(inner, outer))}


def _usit(contour: np.ndarray) -> str:
    return "".join(f"{x:.2f} {y:.2f}\n" for x, y in contour)


def _osiris(inner: np.ndarray, outer: np.ndarray) -> str:
    """Both counts, and then a line of `x y angle` triples for each rim, in whole pixels."""
    lines = (
        " ".join(f"{round(x)} {round(y)} {angle:.5f}" for (x, y), angle in zip(rim, _ANGLES, strict=True))
        for rim in (inner, outer)
    )
    return "\n".join([str(len(inner)), str(len(outer)), *lines, ""])
