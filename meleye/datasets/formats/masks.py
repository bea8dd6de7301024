"""Folders of pictures with masks: which file is whose mask, and whether it holds classes or black and white."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import binary_masks, class_masks, names, regions, text
from meleye.datasets.formats.parts import EyeParts
from meleye.datasets.formats.pictures import PICTURE_FOLDERS, Pictures, has_picture, is_picture
from meleye.io.images import MAX_PIXELS, image_size, open_image, read_image

_MASK_FOLDER = re.compile(r"(\w+_)?masks?|labels?|annotations?|ground_?truth|gt|segmentation(class|s)?", re.IGNORECASE)
_MASK_NAME = re.compile(r"(.+?)([_.-]mask|m)", re.IGNORECASE)
_STRAY = 0.1  # the share of marked pixels that may have another value


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".npy" and not is_picture(path):
        return False
    if _picture_folder(path) is not None:
        return True
    match = _MASK_NAME.fullmatch(path.stem)
    if not match or not has_picture(path.parent, match[1]):
        return False
    try:  # `tim.png` beside `ti.png` is a photograph
        return match[2] != "m" or np.isin(_values(path) // 32, (0, 7)).mean() > 0.98
    except ValueError:
        return True


def read(*files: Path) -> list[LabelledImage]:
    """The masks of one folder are of one kind, which settles those that could be either."""
    pictures, folders = Pictures(), defaultdict(list)
    for path in files:
        folders[path.parent].append(path)
    return [image for masks in folders.values() for image in _read_folder(masks, pictures)]


def _picture_folder(mask: Path) -> Path | None:
    """For `masks/a/x.png`: `images/a`, or else `a` if that has a picture `x`."""
    mask = Path(os.path.abspath(mask))
    for folder in mask.parents[:4]:
        if folder.name.lower() in PICTURE_FOLDERS:
            break
        if _MASK_FOLDER.fullmatch(folder.name):
            below = mask.parent.relative_to(folder)
            for name in (*PICTURE_FOLDERS, *map(str.title, PICTURE_FOLDERS), "JPEGImages"):
                if (folder.parent / name).is_dir():
                    return folder.parent / name / below
            is_lossless = mask.suffix.lower() not in (".jpg", ".jpeg")
            return folder.parent / below if is_lossless and has_picture(folder.parent / below, mask.stem) else None
    return None


def _picture_of(mask: Path, pictures: Pictures) -> Path:
    folder, match = _picture_folder(mask), _MASK_NAME.fullmatch(mask.stem)
    is_alike = folder is not None and pictures.all_with_stem(mask.stem, [folder])
    if folder is None and not match:
        raise ValueError("no picture goes with it. Put masks/x.png beside images/x.png, or xm.png beside x.png.")
    return pictures.with_stem(match[1] if match and not is_alike else mask.stem, [folder or mask.parent])


def _read_folder(masks: Sequence[Path], pictures: Pictures) -> Iterator[LabelledImage]:
    found: list[tuple[Path, list[EyeParts] | None, list[binary_masks.Blob]]] = []
    has_classes = False
    for path in masks:
        with text.at(path):
            picture = _picture_of(path, pictures)
            mask, place = regions.crop(_values(path), image_size(picture))
            counts = np.bincount(mask.ravel(), minlength=256)
            marked, ones, rims, white = counts[1:].sum(), counts[1], counts[2:4].sum(), counts[192:].sum()
            if ones + rims >= (1 - _STRAY) * marked:
                has_classes |= rims > 0
                blobs = [] if rims else binary_masks.blobs(mask == 1, place)  # 0 and 1 alone may be either kind
                found.append((picture, class_masks.eyes(mask, place), blobs))
            elif white > 2 * counts[48:192].sum():
                found.append((picture, None, binary_masks.blobs(mask > 127, place)))
            else:
                common = sorted(np.argsort(-counts)[: min(6, np.count_nonzero(counts))].tolist())
                raise ValueError(f"it holds values such as {common}. Give 0 to 3 for the classes, or black and white.")
    holes = [blob.hole is not None for _, _, blobs in found for blob in blobs]
    as_eye = partial(binary_masks.Blob.eye, among_irises=2 * sum(holes) >= len(holes))
    for picture, eyes, blobs in found:
        yield _label(picture, eyes if has_classes and eyes is not None else list(map(as_eye, blobs)))


def _label(picture: Path, eyes: list[EyeParts]) -> LabelledImage:
    """A mask that shows too little may be of a shut eye, so its picture is no example of background."""
    subject, side = names.subject_and_side(picture)
    image = LabelledImage(picture, subject=subject)
    for eye in eyes:
        if eye.pupil or eye.iris or eye.outline is not None:
            eye.facts = {"side": side if len(eyes) == 1 else None, "open": True if eye.pupil else None}
            image.eyes.append(eye.label())
    if not image.eyes:
        image.ignore = np.array([[0, 0, *image_size(picture)]], float)
    return image


def _values(path: Path) -> np.ndarray:
    """(height, width) uint8, as stored: a palette's indices, and no scaling of 16 bits."""
    if path.suffix.lower() == ".npy":
        try:
            values = np.asarray(np.lib.format.open_memmap(path, "r"))  # never a pickle, nor larger than the file
        except Exception as error:  # NumPy's parser of the header raises many kinds
            raise ValueError(f"it is no array of numbers ({text.quoted(error)}). Save it again.") from None
    else:
        values = _stored_pixels(path)
    if values.size > MAX_PIXELS:
        raise ValueError("it is over the limit of 200 megapixels. Scale it down.")
    values = np.squeeze(values)
    if values.ndim == 3 and values.shape[2] == 3 and values.dtype.kind in "buif" and _is_grey(values):
        values = values[..., 0]
    if values.ndim != 2 or not values.size or values.dtype.kind not in "buif":
        raise ValueError(f"it is {values.dtype} with shape {values.shape}. Give one channel, or three equal ones.")
    if values.dtype != np.uint8:
        values = np.rint(np.nan_to_num(values.astype(np.float32)).clip(0, 255))
    return np.array(values, np.uint8, order="C")


def _is_grey(pixels: np.ndarray) -> bool:
    return all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2))


def _stored_pixels(path: Path) -> np.ndarray:
    try:
        shown = read_image(path)  # refuses what is damaged or too large
    except InputError as error:
        raise ValueError(str(error).replace(str(path), "it")) from None
    with open_image(path) as image:
        if image.mode not in ("P", "I", "I;16"):
            return shown
        stored = np.asarray(image)
    # A palette of greys holds the values, and one of colours only shows them.
    return shown if image.mode == "P" and _is_grey(shown) and stored.max() != 3 else stored
