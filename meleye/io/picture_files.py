"""What a picture file holds: its pages, upright as a viewer shows them, at the depth at which they are stored."""

import io
import itertools
import math
import os
import re
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from meleye.core.errors import InputError
from meleye.io.pixels import levels_of

MAX_PIXELS = 200_000_000
_PLUGINS = ("Jpeg", "Png", "Bmp", "Ppm", "Tiff", "Gif", "Jpeg2K", "WebP", "Avif")
_VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".wmv", ".mpg", ".mpeg"})
_TOO_LARGE = "over the limit of 200 megapixels. Scale it down or crop it."
_FOR_VIDEOS = "Give it to `meleye track`, `analyse` or `iris`. In Python, meleye.open_video gives its frames."
_PNG_METADATA = (b"eXIf", b"iTXt", b"zTXt", b"tEXt")
_THUMBNAIL_OR_MASK = 0b101  # of a TIFF page's NewSubfileType
_Tag = ExifTags.Base
_raising_limit = threading.Lock()


@contextmanager
def open_image(path: str | os.PathLike) -> Iterator[ImageFile.ImageFile]:
    """The file with only its header read, under meleye's limit on size. `Image.open` has a lower one."""
    with open(path, "rb") as opened:
        file = opened if opened.seekable() else io.BytesIO(opened.read())
        start = file.read(16)
        for plugin in _PLUGINS:
            import_module(f"PIL.{plugin}ImagePlugin")
            opener, accepts = Image.OPEN[plugin.upper().replace("2K", "2000")]
            if accepts and accepts(start):
                break
        else:
            raise Image.UnidentifiedImageError

        def read_header() -> Any:
            file.seek(0)
            # With no name to map into memory, Pillow also reads an uncompressed TIFF that is turned correctly.
            return opener(file, "")

        with _under_own_limit(read_header) as image:
            check_size(image.size, path)
            yield image


def _under_own_limit(read_header: Callable[[], Any]) -> Any:
    """Pillow refuses a phone's largest photographs by a global limit. Only for those is it raised, and put back."""
    with suppress(Image.DecompressionBombError, Image.DecompressionBombWarning):
        return read_header()
    with _raising_limit:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            return read_header()
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def check_size(size: tuple[int, int], name: str | os.PathLike) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{name} is {size[0]}×{size[1]}, {_TOO_LARGE}")


def turn_pages(image: Any) -> Iterator[None]:
    """Moves `image` to each page of a stack, or frame of an animation, in turn. Previews are no pages."""
    yield
    for number in itertools.count(1) if image.format != "MPO" else ():
        try:
            if image.format == "TIFF":
                _under_own_limit(partial(_step_to, image, number))
            else:  # these decode as they seek
                image.seek(number)
        except EOFError:
            return
        if image.format != "TIFF" or not image.tag_v2.get(_Tag.NewSubfileType, 0) & _THUMBNAIL_OR_MASK:
            yield


def _step_to(tiff: Any, page: int) -> None:
    tiff.seek(page - 1)  # after a refusal, Pillow takes the page for read
    tiff.seek(page)


def shown_size(image: Any) -> tuple[int, int]:
    """Width and height as `page_pixels` gives them."""
    size = (image.tag_v2[_Tag.ImageWidth], image.tag_v2[_Tag.ImageLength]) if image.format == "TIFF" else image.size
    return size[::-1] if _orientation(image) > 4 else size


def page_pixels(image: Any, path: str | os.PathLike | None = None) -> np.ndarray:
    """(height, width, 1 to 4) of the present page: grey or RGB, and perhaps alpha. `path` is `image`'s file."""
    check_size(image.size, path or "The PIL image")
    # Pillow drops the low byte of 16-bit colour, and holds TIFFs to its own limit as it decodes them.
    tiles = getattr(image, "tile", None) or ()
    deep = image.mode in ("RGB", "RGBA") and any(re.search(r";16[BLN]|65535", str(tile.args)) for tile in tiles)
    large = image.format == "TIFF" and math.prod(image.size) > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
    return _by_opencv(image, path) if path and (deep or large) else _by_pillow(image)


def _by_pillow(image: Any) -> np.ndarray:
    if image.format == "TIFF":
        image.load()  # which turns it, and takes the tag away
    orientation = _orientation(image)
    if image.mode == "F" or image.mode.startswith("I"):
        pixels = np.atleast_3d(image)
        if image.format == "TIFF" and image.tag_v2.get(_Tag.PhotometricInterpretation) == 0:  # min-is-white
            pixels = np.subtract(levels_of(pixels).white, pixels, dtype=np.float32)
        elif "transparency" in image.info:
            pixels = np.dstack([pixels, pixels != image.info["transparency"]])
    else:
        mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * image.has_transparency_data
        pixels = np.atleast_3d(image if image.mode == mode else image.convert(mode))
        if image.format == "BMP" and mode == "RGBA" and not pixels[..., 3].any():  # padding, as browsers take it
            pixels = pixels[..., :3]
    return _upright(pixels, orientation)


def _by_opencv(image: Any, path: str | os.PathLike) -> np.ndarray:
    page = image.tell()
    _, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not pages:
        raise OSError("its pixels are incomplete")
    pixels = np.atleast_3d(pages[0])
    if pixels.shape[2] > 2:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, dst=pixels)
    turned = image.format == "TIFF" and _Tag.Orientation in image.tag_v2  # the one that OpenCV always applies
    return pixels if turned else _upright(pixels, _orientation(image))


def _orientation(image: Any) -> int:
    """EXIF's number from 1 to 8, by EXIF, a TIFF's tag or XMP. Like a viewer, it passes over broken metadata."""
    if image.format == "PNG" and image.tile and _has_late_metadata(image.fp):
        image.load()
    try:
        number = Image.Image.getexif(image).get(_Tag.Orientation, 1)  # a PNG's own method would always decode it
    except (SyntaxError, ValueError, TypeError, struct.error):
        return 1
    return int(number) if number in range(1, 9) else 1


def _has_late_metadata(png: IO[bytes]) -> bool:
    """Whether any follows the pixels, where Pillow finds it only by decoding them."""
    png.seek(8)
    past_pixels = False
    while len(header := png.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if past_pixels and kind in _PNG_METADATA:
            return True
        past_pixels |= kind == b"IDAT"
        png.seek(length + 4, os.SEEK_CUR)
    return False


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


@contextmanager
def decoding(name: str | os.PathLike) -> Iterator[None]:
    """Whatever a decoder raises becomes one error that names the file."""
    try:
        with within_memory(name):
            yield
    except InputError as error:
        raise InputError(re.sub("^The picture", lambda _: str(name), str(error))) from None
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except (IsADirectoryError, PermissionError) as error:
        if os.path.isdir(name) and os.access(name, os.R_OK):
            raise InputError(f"{name} is a folder. Give one picture at a time.") from None
        raise InputError(f"{name} cannot be opened ({error.strerror}). Give one that you may read.") from None
    except Image.UnidentifiedImageError:
        if Path(name).suffix.lower() in _VIDEO_SUFFIXES:
            raise InputError(f"{name} is a video. {_FOR_VIDEOS}") from None
        raise InputError(f"{name} is empty, or no picture that meleye reads. Save it as JPEG or PNG.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{name} is {_TOO_LARGE}") from None
    except (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, struct.error, cv2.error) as error:
        raise InputError(
            f"{name} is damaged, cut off or of an unusual kind ({error}). Copy it again, or save it as JPEG or PNG."
        ) from None


@contextmanager
def within_memory(name: str | os.PathLike) -> Iterator[None]:
    """Running out of memory becomes an error that names the picture. Only its words tell it from some libraries."""
    try:
        yield
    except (MemoryError, OSError, cv2.error) as error:
        if isinstance(error, MemoryError) or re.search("(out of|Insufficient|allocate) memory|bad.alloc", str(error)):
            raise InputError(f"{name} needs more memory than is free. Scale it down, or free some memory.") from None
        raise
