"""Pictures from files, arrays and PIL, all as (height, width, 3) uint8 RGB, upright as a viewer shows them."""

import io
import math
import os
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from meleye.core.errors import InputError
from meleye.io.files import files_under, writing

Source = str | os.PathLike | np.ndarray | Image.Image

MAX_PIXELS = 200_000_000
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".gif", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
# Found in folders too, so that a phone's photographs get an error line and are not passed over in silence.
_UNREADABLE_SUFFIXES = frozenset({".heic", ".heif"})
_VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".wmv", ".mpg", ".mpeg"})
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "GIF", "JPEG2000", "WEBP", "AVIF")
_pillow_limit = threading.Lock()


def as_picture(source: Source, channel_order: str = "rgb") -> np.ndarray:
    """A path, a PIL image or an array as a picture. `channel_order` ("rgb" or "bgr") concerns arrays only."""
    if isinstance(source, str | os.PathLike):
        return read_image(source)
    if isinstance(source, Image.Image):
        with _decoding(getattr(source, "filename", "") or "The PIL image"):
            _check_size(source.size, "The PIL image")
            return _from_pillow(source)
    if not hasattr(source, "__array__"):
        raise InputError(f"Got {type(source).__name__} for a picture. Give a path, an array or a PIL image.")
    return _from_array(np.asarray(source), channel_order)


def read_image(path: str | os.PathLike) -> np.ndarray:
    """Decode a file by its content, whatever its name says. Of several frames or pages, the first."""
    with _decoding(path), open_image(path) as image:
        # Pillow drops the low byte of 16-bit colour, and has a lower limit of its own.
        deep = len(image.getbands()) > 1 and any(re.search(";16|65535", str(tile.args)) for tile in image.tile)
        if not deep and math.prod(image.size) <= (Image.MAX_IMAGE_PIXELS or MAX_PIXELS):
            return _from_pillow(image)
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
        if pixels is None:
            raise OSError("its pixels are incomplete")
        return _from_array(pixels)


def image_size(path: str | os.PathLike) -> tuple[int, int]:
    """Width and height as a viewer shows them, from the header."""
    with _decoding(path), open_image(path) as image:
        # Pillow has turned a TIFF's size already, and would decode a whole PNG to look for EXIF at its end.
        turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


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
    for path in map(os.fspath, paths):
        unreadable: list[str] = []
        found += filter(_is_picture, files_under(path, unreadable.append)) if os.path.isdir(path) else [path]
        found += [name for name in unreadable if _is_picture(name) or os.path.isdir(name) or not Path(name).suffix]
    return found


def _is_picture(name: str) -> bool:
    return Path(name).suffix.lower() in IMAGE_SUFFIXES | _UNREADABLE_SUFFIXES


@contextmanager
def _decoding(name: str | os.PathLike) -> Iterator[None]:
    """Whatever a decoder raises becomes one error that names the file."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(
            f"{name} cannot be opened ({error.strerror}). Give a picture or a folder that you may read."
        ) from None
    except Image.UnidentifiedImageError:
        if Path(name).suffix.lower() in _VIDEO_SUFFIXES:
            raise InputError(f"{name} is a video. Give it to `meleye track`, or its frames to EyeTracker.") from None
        raise InputError(f"{name} is empty, or no picture that meleye reads. Save it as JPEG or PNG.") from None
    except (OSError, ValueError, SyntaxError, EOFError, cv2.error) as error:
        raise InputError(f"{name} is damaged or cut off ({error}). Copy or save it again.") from None


@contextmanager
def open_image(path: str | os.PathLike) -> Iterator[ImageFile.ImageFile]:
    """The file with only its header read, under meleye's limit on size in place of Pillow's lower one."""
    with _pillow_limit, warnings.catch_warnings(action="ignore"):
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # ours applies, just below
        try:
            image = Image.open(path, formats=_FORMATS)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    with image:
        _check_size(image.size, path)
        yield image


def _check_size(size: tuple[int, int], name: str | os.PathLike) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{name} is {size[0]}×{size[1]}, over the limit of 200 megapixels. Scale it down or crop it.")


def _from_pillow(image: Image.Image) -> np.ndarray:
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode not in ("RGB", "L", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return _from_array(np.asarray(image))


def _from_array(pixels: np.ndarray, channel_order: str = "rgb") -> np.ndarray:
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size or pixels.dtype.kind not in "buif":
        raise InputError(
            f"The picture is {pixels.dtype} with shape {shape}. Give one picture of numbers, "
            "as (height, width) or (height, width, channels) with 1 to 4 channels."
        )
    _check_size((shape[1], shape[0]), "The picture")
    grey = pixels.shape[2] < 3
    pixels = np.ascontiguousarray(_to_bytes(pixels[..., : 1 if grey else 3]))
    if grey:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if channel_order == "bgr" else pixels


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    """White is the power of two above the brightest value, since a 16-bit file may use only 10 or 12."""
    if pixels.dtype == np.uint8:
        return pixels
    values = pixels.astype(np.float32)
    darkest, brightest = float(values.min()), float(values.max())
    if not math.isfinite(darkest + brightest):
        raise InputError("The picture holds NaN or infinity. Replace those values, such as with numpy.nan_to_num.")
    if darkest < -0.1 * brightest:  # centred on zero, where a little undershoot from resampling is not
        values -= darkest
        brightest -= darkest
    if brightest <= 1.2:
        white = 2.0 ** min(0, math.ceil(math.log2(max(brightest, 1e-9))))
    else:
        white = 2.0 ** max(8, math.ceil(math.log2(brightest + 1))) - 1
    values *= 255 / white
    return np.rint(values.clip(0, 255, out=values), out=values).astype(np.uint8)
