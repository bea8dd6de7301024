"""What a batch holds for each of the two eye networks."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from meleye.core import finder, grid
from meleye.core.attributes import Attributes
from meleye.core.labels import LabelledImage
from meleye.core.view import View, blank_outside, standardise
from meleye.io.labelled import pixels_of
from meleye.pipelines.sampler import EyeSampler, Framing
from meleye.pipelines.targets import eye_targets, finder_targets
from meleye.pipelines.tile import Tile, cut_tile

Batch = tuple[np.ndarray, np.ndarray]  # inputs and targets
Mosaic = tuple[int, tuple[float, float], float]  # tiles along each side of a frame, the box widths in them, how often

# The size of each batch's crops in turn, or None for whole frames. A crop teaches landmarks for a ninth of the work.
_TURNS = (grid.ZOOM_SIZE, None, grid.SMALL_ZOOM_SIZE, grid.TINY_ZOOM_SIZE, grid.ZOOM_SIZE, grid.SMALL_ZOOM_SIZE)
_CROPS_PER_FRAME = 8
_STRAY_SHARE = 0.25  # of crops that are badly aimed, as a proposal sometimes is
_MOSAICS = ((1, (120, 400), 0.18), (1, (14, 120), 0.08), (2, (14, 190), 0.36), (3, (12, 60), 0.38))

_FINDER_FRAME = (256, 256)
_FINDER_MOSAICS = (
    (1, (3, 16), 0.26),
    (1, (16, 110), 0.12),
    (1, (110, 500), 0.06),
    (2, (3, 100), 0.28),
    (3, (3, 24), 0.28),
)
_COARSEST_FRAMINGS = Framing((19, 135), 0.33, 0.15, 0.5), Framing((3, 22), 0.28, 0.15, 0.5)

_PAPER_SHARE = 0.5  # of the pictures that get each augmentation; the paper gives no ranges


def seeded_batch(make: Callable[[int, np.random.Generator], Batch], seed: int, step: int) -> Batch:
    """It depends only on the seed and the step, so any worker can make it, and a run can resume."""
    return make(step, np.random.default_rng([seed, step]))


def mel_yolo_batch(
    sampler: EyeSampler,
    batch_size: int,
    step: int,
    rng: np.random.Generator,
    crops: bool = True,
    frame_size: tuple[int, int] = grid.FRAME_SIZE,
    attributes: Attributes | None = None,
) -> Batch:
    """`batch_size` crops around one eye each, or at every sixth step an eighth as many frames."""
    if crops and (size := _TURNS[step % len(_TURNS)]):
        return crop_batch(sampler, batch_size, size, rng, attributes)
    count = math.ceil(batch_size / _CROPS_PER_FRAME)
    tiles = [_frame(sampler, frame_size, _MOSAICS, 0.08, rng) for _ in range(count)]
    return _stack(tiles, partial(eye_targets, attributes=attributes))


def crop_batch(
    sampler: EyeSampler,
    batch_size: int,
    size: tuple[int, int],
    rng: np.random.Generator,
    attributes: Attributes | None = None,
) -> Batch:
    """Crops of `size`, as the detector cuts them around a proposal."""
    tiles = [sampler.tile(size, _crop_framing(size, rng), rng) for _ in range(batch_size)]
    return _stack(tiles, partial(eye_targets, attributes=attributes))


def finder_batch(sampler: EyeSampler, batch_size: int, step: int, rng: np.random.Generator) -> Batch:
    """A fifth of `batch_size` frames, or at every fourth step `batch_size` pictures at the coarsest scale."""
    if step % 4 == 1:
        size = (finder.COARSEST_SIDE, finder.COARSEST_SIDE)
        tiles = [sampler.tile(size, _COARSEST_FRAMINGS[int(rng.random() < 0.25)], rng) for _ in range(batch_size)]
    else:
        tiles = [_frame(sampler, _FINDER_FRAME, _FINDER_MOSAICS, 0.48, rng) for _ in range(math.ceil(batch_size / 5))]
    return _stack(tiles, finder_targets)


def paper_batch(images: Sequence[LabelledImage], batch_size: int, step: int, rng: np.random.Generator) -> Batch:
    """The MEL-YOLO paper's batch: whole pictures in 384×288, with its three augmentations."""
    return _stack([_whole_picture(images[n], rng) for n in rng.integers(len(images), size=batch_size)], eye_targets)


def plain_batch(images: Sequence[LabelledImage], size: tuple[int, int], targets: Callable[..., np.ndarray]) -> Batch:
    """For validation: each of `images` whole and unchanged, fitted into `size` (width, height)."""
    tiles = []
    for image in images:
        picture = pixels_of(image)
        tiles.append(tile := cut_tile(image, picture, view := View.whole(picture, size)))
        tile.drop_eyes_outside()
        tile.pixels = view.standardised(picture)
    return _stack(tiles, targets)


def _whole_picture(image: LabelledImage, rng: np.random.Generator) -> Tile:
    picture = pixels_of(image)
    size = np.array(picture.shape[1::-1], float)
    centre, scale = size / 2, float((grid.FRAME_SIZE / size).min())
    if rng.random() < _PAPER_SHARE:  # crop
        kept = rng.uniform(0.7, 1)
        centre, scale = centre + size * (1 - kept) * rng.uniform(-0.5, 0.5, 2), scale / kept
    if rng.random() < _PAPER_SHARE:  # translation
        centre = centre + size * rng.uniform(-0.15, 0.15, 2)
    tile = cut_tile(image, picture, View.centred(centre, scale, grid.FRAME_SIZE))
    tile.drop_eyes_outside()
    pixels = standardise(tile.pixels, tile.inside)
    if rng.random() < _PAPER_SHARE:  # contrast and brightness, after the standardising that would undo them
        pixels = pixels * np.float32(rng.uniform(0.6, 1.4)) + np.float32(rng.uniform(-0.5, 0.5))
    tile.pixels = blank_outside(pixels, tile.inside)
    return tile


def _crop_framing(size: tuple[int, int], rng: np.random.Generator) -> Framing:
    width = grid.ZOOM_BOX_SHARE * size[0]
    if rng.random() < _STRAY_SHARE:
        return Framing((0.5 * width, 1.9 * width), 0.14, 0.25, 0.4, is_crop=True)
    return Framing((0.82 * width, 1.2 * width), 0.08, 0.1, 0.04, is_crop=True)


def _frame(
    sampler: EyeSampler, size: tuple[int, int], mosaics: Sequence[Mosaic], turned_share: float, rng: np.random.Generator
) -> Tile:
    count, widths, _ = mosaics[rng.choice(len(mosaics), p=[share for *_, share in mosaics])]
    return sampler.mosaic(size, count, Framing(widths, 0.28, 0.18, turned_share), rng)


def _stack(tiles: Sequence[Tile], targets: Callable[..., np.ndarray]) -> Batch:
    inputs = np.stack([tile.pixels for tile in tiles])
    return inputs, np.stack([targets(tile.eyes, tile.ignore, tile.pixels.shape[1::-1]) for tile in tiles])
