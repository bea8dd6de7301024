"""Saving Matplotlib figures."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from meleye.io.files import writing


def save_figure(figure: Figure, path: Path) -> None:
    with writing(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a file name may be in any script
        figure.savefig(partial)
