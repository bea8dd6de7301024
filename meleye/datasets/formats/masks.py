"""Pictures with masks: which file is whose mask, and what the mask's values stand for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageOps

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import names
from meleye.datasets.formats.common import class_lists, regions, splits, text
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes, Meaning, ask_about, meaning
from meleye.datasets.formats.common.pictures import Pictures, has_picture, is_label_folder, is_picture, paired_folder
from meleye.io.images import image_size
from meleye.io.picture_files import MAX_PIXELS, decoding, open_image, page_pixels

_MASK_NAME = re.compile(r"(.+?)([_.-]mask|m)", re.IGNORECASE)
_PART_FOLDER = re.compile(r"(pupil|iris)(eye|[_ -]?masks?)|masks?[_ -](pupil|iris)")  # InP has `PupilEye`
_CODES = {"eye": regions.SCLERA, "sclera": regions.SCLERA, "iris": regions.IRIS, "pupil": regions.PUPIL}
_CODES |= {"other": 0, "ignore": 0}
_CHOICES = "pupil, iris, sclera, eye (the whole opening) or background"
_OPENEDS = {"1": "sclera", "2": "iris", "3": "pupil"}
_SAMPLE = 50  # masks of a folder that show whether it has OpenEDS's values
_MOST_CANDIDATES = 60
_MOST_EXACT, _NOISE = 20, 24  # with more values a mask was compressed or smoothed, which moves each by up to this


class _Mask(NamedTuple):
    pixels: np.ndarray  # (height, width) indices into `values`
    values: list[str]  # each a number, or `r,g,b`
    colours: list[str]  # the same, but for a palette, which shows each number as a colour
    is_solid: list[bool]  # whether it fills an area; stray pixels and blurred edges do not


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".npy" and not is_picture(path):
        return False
    folder = path.absolute().parent.name.lower()
    if _picture_folder(path) is not None or ("masks" in folder and splits.named(folder)):
        return True
    match = _MASK_NAME.fullmatch(path.stem)
    if not match or not has_picture(path.parent, match[1]):
        return False
    try:  # `tim.png` beside `ti.png` is a photograph
        return match[2] != "m" or np.isin(_stored(path)[0] // 32, (0, 7)).mean() > 0.98
    except ValueError:
        return True


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    """The masks of one folder have the same classes."""
    pictures, folders = Pictures(), defaultdict(list)
    for path in files:
        folders[path.parent].append(path)
    return [image for masks in folders.values() for image in _read_folder(masks, pictures, classes)]


def _picture_folder(mask: Path) -> Path | None:
    """For `masks/a/x.png`: `images/a`, or else `a` if that has a picture `x`."""
    folder = Path(os.path.abspath(mask.parent))
    if paired := paired_folder(folder):
        return paired
    home = next(filter(is_label_folder, [folder, *folder.parents][:4]), None)
    if home is None or mask.suffix.lower() in (".jpg", ".jpeg"):
        return None
    above = home.parent / folder.relative_to(home)
    return above if has_picture(above, mask.stem) else None


def _picture_of(mask: Path, pictures: Pictures) -> Path:
    folder, match = _picture_folder(mask), _MASK_NAME.fullmatch(mask.stem)
    is_alike = folder is not None and pictures.all_with_stem(mask.stem, [folder])
    if folder is None and not match:
        raise ValueError("no picture goes with it. Put masks/x.png beside images/x.png, or xm.png beside x.png.")
    return pictures.with_stem(match[1] if match and not is_alike else mask.stem, [folder or mask.parent])


def _read_folder(masks: Sequence[Path], pictures: Pictures, classes: Classes) -> Iterator[LabelledImage]:
    stated = _stated_names(masks, classes)
    for path in masks:
        with text.at(path):
            picture, mask = _picture_of(path, pictures), _read_mask(path)
            size, meanings = image_size(picture), _meanings(mask, stated, classes)
            if size == mask.pixels.shape and size[0] != size[1]:
                raise ValueError(f"it lies on its side against {picture}. Turn it as a viewer shows the picture.")
            codes = np.array([_CODES[str(one.role)] for one in meanings], np.uint8)
            eyes = regions.eyes(codes[mask.pixels], size)
        subject, side = names.subject_and_side(picture)
        image = LabelledImage(picture, subject=subject)
        for eye, (row, column) in eyes:
            eye.attributes = {"side": side if len(eyes) == 1 else None, "open": True if eye.pupil else None}
            eye.attributes |= meanings[mask.pixels[row, column]].attributes
            image.eyes.append(eye.label())
        if not eyes:  # the eye may be shut, so the picture is no example of background
            image.ignore = np.array([[0, 0, *size]], float)
        yield image


def _stated_names(masks: Sequence[Path], classes: Classes) -> dict[str, str]:
    """The name of each value or colour, where a list, the folder's name or the masks' own layout gives it."""
    folder = masks[0].absolute().parent
    if listed := class_lists.mask_names(folder):
        return listed
    if part := _PART_FOLDER.fullmatch(folder.name.lower()):
        return dict.fromkeys(("1", "255"), part[1] or part[3])
    if any(value in classes for value in _OPENEDS):
        return {}
    votes = []
    for path in masks[:: max(1, len(masks) // _SAMPLE)]:
        with text.at(path):
            mask = _read_mask(path)
        if set(_OPENEDS) <= set(mask.values):
            codes = np.array([int(value) if value in _OPENEDS else 0 for value in mask.values], np.uint8)
            votes.append(regions.is_sclera_iris_pupil(codes[mask.pixels]))
    return _OPENEDS if votes.count(True) > votes.count(False) else {}


def _meanings(mask: _Mask, stated: dict[str, str], classes: Classes) -> list[Meaning]:
    meanings, unknown = [], []
    background = mask.values[mask.colours.index("0")] if "0" in mask.colours else "0"  # a palette may be in any order
    for value, colour, is_solid in zip(mask.values, mask.colours, mask.is_solid, strict=True):
        keys = [value] if colour in mask.values else [value, colour]  # a grey is spelled like a palette's number
        said = [*(key for key in keys if key in classes), *filter(None, map(stated.get, keys))]
        name = said[0] if said else ("background" if value == background else value)
        found = classes.meaning(name)
        if found.role not in _CODES and is_solid:
            unknown.append(name)
        meanings.append(found if found.role in _CODES else meaning("background"))
    if unknown:
        seen = ", ".join(map(text.quoted, unknown[:8]))
        raise ValueError(f"nothing says which part of an eye it marks with {seen}. {ask_about(unknown, _CHOICES)}")
    return meanings


def _read_mask(path: Path) -> _Mask:
    stored, palette = _stored(path)
    packed = stored if stored.ndim == 2 else stored.astype(np.int32) @ np.array([2**16, 2**8, 1], np.int32)
    codes, counts = np.unique(packed[packed > 0], return_counts=True)  # most of a mask is 0, and sorting it is slow
    if zeros := packed.size - counts.sum():
        codes, counts = np.append(0, codes), np.append(zeros, counts)
    levels = codes[:, None].astype(int) if stored.ndim == 2 else codes[:, None] >> [16, 8, 0] & 255
    if len(codes) > _MOST_EXACT and palette is None and np.ptp(levels) > 4 * _NOISE:
        levels, pixels = _denoised(stored, levels, counts)
    else:
        pixels = np.searchsorted(codes, packed)
    # A pixel is inside an area if it is both the least and the greatest of its neighbourhood.
    flat, window = pixels.astype(np.float32), np.ones((3, 3), np.uint8)
    areas = np.bincount(pixels[cv2.erode(flat, window) == cv2.dilate(flat, window)], minlength=len(levels))
    values = [_spelled(level) for level in levels]
    colours = values if palette is None else [_spelled(palette[index]) for index in levels[:, 0]]
    return _Mask(pixels, values, colours, (areas > 0).tolist())


def _denoised(stored: np.ndarray, levels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (n, channels) levels, the few that the mask was drawn in, and (height, width) each pixel's among those."""
    kept: list[np.ndarray] = []
    costs, left = [], counts.copy()
    for _ in range(_MOST_CANDIDATES):
        level = levels[left.argmax()]
        is_near = cv2.inRange(stored, tuple((level - _NOISE).tolist()), tuple((level + _NOISE).tolist()))
        area = cv2.morphologyEx(is_near, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))  # a blurred edge is thinner
        if area.any() and len(kept) < _MOST_EXACT:
            kept.append(np.where(level < _NOISE / 4, 0, np.where(np.abs(level - 255) < _NOISE / 4, 255, level)))
            # A blend of two levels may look like a third, so a level counts only within a few pixels of its area.
            beyond = np.maximum(cv2.distanceTransform(~area, cv2.DIST_L2, 3) - 4, 0)
            costs.append(np.abs(np.atleast_3d(stored) - level).sum(2, np.float32) + _NOISE * beyond)
        left[np.abs(levels - level).max(1) <= 1.5 * _NOISE] = 0
        if not left.any():
            break
    if not kept:
        raise ValueError(f"it has {len(levels)} shades and no flat regions, so it is no mask. Give the mask.")
    return np.array(kept), np.argmin(costs, axis=0)


def _spelled(level: np.ndarray) -> str:
    return ",".join(map(str, level if np.ptp(level) else level[:1]))


def _stored(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """(height, width) whole numbers or (height, width, 3) colours, unscaled, and any (256, 3) palette of colours."""
    values, palette = (_stored_array(path), None) if path.suffix.lower() == ".npy" else _stored_picture(path)
    if values.size > MAX_PIXELS:
        raise ValueError("it is over the limit of 200 megapixels. Scale it down.")
    values = np.squeeze(values)
    if values.shape[2:] not in ((), (3,)) or values.ndim < 2 or not values.size or values.dtype.kind not in "buif":
        raise ValueError(f"it is {values.dtype} with shape {values.shape}. Give one channel, or three.")
    if values.dtype != np.uint8:
        values = np.rint(np.nan_to_num(values.astype(np.float32)).clip(0, 255 if values.ndim == 3 else 2**16 - 1))
    is_grey = values.ndim == 3 and all(np.array_equal(values[..., 0], values[..., channel]) for channel in (1, 2))
    return (values[..., 0] if is_grey else values).astype(np.int32), palette


def _stored_array(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))  # never a pickle, nor larger than the file
    except Exception as error:  # NumPy's parser of the header raises many kinds
        raise ValueError(f"it is no array of numbers ({text.quoted(error)}). Save it again.") from None


def _stored_picture(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    try:
        with decoding(path), open_image(path) as image:
            shown = page_pixels(image, path)
            if image.mode == "P" and np.ptp(shown[..., :3], axis=2).any():  # a palette of greys holds the values
                return np.asarray(ImageOps.exif_transpose(image)), np.resize(image.getpalette() or [], (256, 3))
    except InputError as error:
        raise ValueError(str(error).replace(str(path), "it")) from None
    has_alpha = shown.shape[2] in (2, 4)
    return shown[..., :-1] * (shown[..., -1:] > 0) if has_alpha else shown, None
