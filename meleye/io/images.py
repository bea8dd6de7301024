"""Pictures from files, arrays and PIL, all as (height, width, 3) uint8 RGB, upright as a viewer shows them."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from meleye.core.errors import InputError
from meleye.io.files import files_under, writing
from meleye.io.picture_files import MAX_PIXELS as MAX_PIXELS
from meleye.io.picture_files import check_size, decoding, page_pixels, shown_size, turn_pages
from meleye.io.picture_files import open_image as open_image
from meleye.io.pixels import to_rgb

Source = str | os.PathLike | np.ndarray | Image.Image

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".gif", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
# Found in folders too, so that a phone's photographs get an error line and are not passed over in silence.
_UNREADABLE_SUFFIXES = frozenset({".heic", ".heif"})


def as_picture(source: Source, channel_order: str = "rgb") -> np.ndarray:
    """A path, a PIL image or an array as a picture. `channel_order` ("rgb" or "bgr") concerns arrays only."""
    if hasattr(source, "__array__"):
        return _from_array(np.asarray(source), channel_order)
    if isinstance(source, str | os.PathLike):
        return read_image(source)
    if not isinstance(source, Image.Image):
        raise InputError(f"Got {type(source).__name__} for a picture. Give a path, an array or a PIL image.")
    path = getattr(source, "filename", None)
    with decoding(path or "The PIL image"):
        if path and source.format == "TIFF" and getattr(source, "tile", None):  # see `open_image`
            with open_image(path) as image:
                image.seek(source.tell())
                return to_rgb(page_pixels(image, path))
        return _from_array(page_pixels(source, path), padded=False)


def read_image(path: str | os.PathLike) -> np.ndarray:
    """Decode a file by its content, whatever its name says. Of several frames or pages, the first."""
    with decoding(path), open_image(path) as image:
        return to_rgb(page_pixels(image, path))


def read_pages(path: str | os.PathLike) -> Iterator[np.ndarray]:
    """Each page of a TIFF stack or frame of an animation, and of any other file its one picture."""
    with decoding(path), open_image(path) as image:
        for _ in turn_pages(image):
            yield to_rgb(page_pixels(image, path))


def count_pages(path: str | os.PathLike) -> int:
    """How many `read_pages` gives at most. One that is too broken to be found counts as the last."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return 1
    count = 0
    try:
        with decoding(path), open_image(path) as image:
            for _ in turn_pages(image):
                count += 1
    except InputError:
        count += 1
    return count


def image_size(path: str | os.PathLike) -> tuple[int, int]:
    """Width and height as a viewer shows them, from the header."""
    with decoding(path), open_image(path) as image:
        return shown_size(image)


def write_image(path: Path, picture: np.ndarray) -> None:
    """Save RGB or grey uint8 pixels in the format that the suffix names."""
    encoded = io.BytesIO()  # given a file, Pillow cuts a JPEG short on a full disk and raises nothing
    encoded.name = path.name
    Image.fromarray(picture).save(encoded, quality=92)
    with writing(path) as partial:
        partial.write_bytes(encoded.getbuffer())


def find_images(paths: Iterable[str | os.PathLike]) -> list[str]:
    """Each file as it was given, and the pictures under each folder in order of name, hidden ones aside.

    A subfolder or a link that cannot be opened is listed too, so that reading it gives an error that names it.
    """
    found: list[str] = []
    for path in (os.fspath(path) for path in paths):
        unreadable: list[str] = []
        found += filter(_is_picture, files_under(path, unreadable.append)) if os.path.isdir(path) else [path]
        found += [name for name in unreadable if _is_picture(name) or os.path.isdir(name) or not Path(name).suffix]
    return found


def _is_picture(name: str) -> bool:
    return Path(name).suffix.lower() in IMAGE_SUFFIXES | _UNREADABLE_SUFFIXES


def _from_array(pixels: np.ndarray, channel_order: str = "rgb", padded: bool = True) -> np.ndarray:
    """`padded`: a fourth channel that is 0 everywhere is no alpha, as in some cameras' and screens' buffers."""
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size or pixels.dtype.kind not in "buif":
        raise InputError(
            f"The picture is {pixels.dtype} with shape {shape}. Give one picture of numbers, "
            "as (height, width) or (height, width, channels) with 1 to 4 channels."
        )
    check_size((shape[1], shape[0]), "The picture")
    if padded and pixels.shape[2] == 4 and not pixels[..., 3].any():
        pixels = pixels[..., :3]
    return to_rgb(pixels, bgr=channel_order == "bgr")
