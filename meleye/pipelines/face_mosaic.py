"""Training pictures for face models: mosaics of augmented crops, with their boxes."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from meleye.core import boxes
from meleye.core.anchors import Target
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.io.labelled import pixels_of

_GRIDS, _GRID_ODDS = (1, 2, 3), (0.06, 0.40, 0.54)  # tiles along a side
_AIMLESS_SHARE = 0.14  # of tiles, cut anywhere: backgrounds, and parts of faces too large to see whole
_LARGEST_ZOOM = 2.5
_LEAST_COVER, _LEAST_FILL = 0.9, 0.13  # of a tile's side, that the picture and the face aimed at must span
# By the share of a face that lies in the tile: it is a face from the first, and background below the second.
_VISIBLE, _TRACE = 0.45, 0.15
_PASTED_SHARE = 0.2  # of tiles
_HIDDEN = 0.6  # a face with more of its box behind a pasted head is ignored
_SPECK = 5  # pixels; nothing this small looks like a face, so it need not be ignored


class FaceMosaics:
    """Draws square mosaics of side `size`, in which faces of `smallest_face` pixels or more are to be found."""

    def __init__(
        self, images: Sequence[LabelledImage], size: int, smallest_face: float, weights: Sequence[float] | None = None
    ) -> None:
        if not any(len(image.faces) for image in images):
            raise InputError("These labels hold no faces. Give face boxes, such as WIDER FACE's.")
        self.images = images
        self.size = size
        self.smallest_face = smallest_face
        self._cumulative = np.cumsum(np.ones(len(images)) if weights is None else weights)

    def batch(self, batch_size: int, step: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return _stack([self.draw(rng) for _ in range(batch_size)])

    def plain_batch(self, images: Sequence[LabelledImage]) -> tuple[np.ndarray, np.ndarray]:
        """For validation: each of `images` whole and unchanged, in place of a mosaic."""
        samples = []
        for image in images:
            picture = pixels_of(image)
            view = View.whole(picture, (self.size, self.size))
            samples.append((view.standardised(picture), self._labels(image, view).astype(np.float32)))
        return _stack(samples)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(size, size, 3) standardised pixels, and (n, 5) labels with the columns of `core.anchors.Target`."""
        count = rng.choice(_GRIDS, p=_GRID_ODDS)
        pixels = np.empty((self.size, self.size, 3), np.float32)
        labels = []
        for top, bottom in self._spans(count, rng):
            for left, right in self._spans(count, rng):
                pixels[top:bottom, left:right], rows = self._tile((right - left, bottom - top), rng)
                rows[:, :2] += (left, top)
                labels.append(rows)
        return pixels, np.concatenate(labels, dtype=np.float32)

    def _spans(self, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
        cuts = (np.arange(1, count) + rng.uniform(-0.18, 0.18, count - 1)) * self.size / count
        return list(itertools.pairwise([0, *cuts.astype(int).tolist(), self.size]))

    def _any_image(self, rng: np.random.Generator) -> LabelledImage:
        return self.images[np.searchsorted(self._cumulative, rng.uniform(0, self._cumulative[-1]))]

    def _tile(self, size: tuple[int, int], rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        picture = pixels_of(image := self._any_image(rng))
        centre, scale, face_size = self._aim(image.faces, np.array(picture.shape[1::-1]), np.array(size), rng)
        view = _warped(centre, scale, size, rng)
        pixels, inside = view.cut(picture)
        labels = self._labels(image, view)
        if rng.random() < 0.25:
            _occlude(pixels, labels, rng)
        if rng.random() < 0.25:
            pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 + rng.random() ** 2 * min(face_size / 13, 5))
        if rng.random() < _PASTED_SHARE:  # after the blur, as someone in front is often the one in focus
            pixels, labels = self._paste_head(pixels, labels, rng)
        pixels = cv2.transform(pixels.astype(np.float32), _colour_change(picture, rng))
        return pixels if inside is None else cv2.copyTo(pixels, inside), labels

    def _paste_head(self, pixels: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Put a head from another picture partly in front of one of the tile's faces, as in a crowd."""
        faces, other = labels[labels[:, Target.KIND] == Target.FACE], self._any_image(rng)
        if not len(faces) or not len(other.faces):
            return pixels, labels
        face, head = faces[rng.integers(len(faces))], other.faces[boxes.sizes(other.faces).prod(1).argmax()]
        scale = rng.uniform(0.9, 1.7) * face[3] / max(1, boxes.sizes(head)[1])
        if scale > _LARGEST_ZOOM:
            return pixels, labels
        angle, extent = rng.uniform(-0.3, math.pi + 0.3), scale * boxes.sizes(head).clip(1)  # beside or below it
        place = face[:2] + (face[2:4] + extent) * rng.uniform(0.33, 0.58) * (math.cos(angle), math.sin(angle))
        size = pixels.shape[1::-1]
        # Some patches show no face, or the network would learn that their outline means one.
        is_face = rng.random() < 0.7
        linear = scale * np.diag([rng.choice([-1, 1]), 1 if is_face else -1])
        source = boxes.centres(head) + boxes.sizes(head) * (0, 0 if is_face else 1.5)
        view = View(linear, place - linear @ source, size)
        cover = np.zeros(size[::-1], np.float32)
        cv2.ellipse(cover, ((place[0], place[1] - 0.07 * extent[1]), (1.25 * extent).tolist(), 0), 1.0, cv2.FILLED)
        cover = cv2.blur(cover, (3, 3))
        pixels = cv2.blendLinear(view.cut(pixels_of(other))[0], pixels, cover, 1 - cover)
        corners = boxes.around(labels[:, :2], labels[:, 2:4]).astype(int)
        hidden = [cover[top : bottom + 1, left : right + 1].mean() > _HIDDEN for left, top, right, bottom in corners]
        labels[hidden, Target.KIND] = Target.IGNORED
        pasted = self._labels(LabelledImage(other.path, faces=head[None]), view)
        return pixels, np.concatenate([labels, pasted]) if is_face else labels

    def _aim(
        self, faces: np.ndarray, extent: np.ndarray, size: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float, float]:
        """Where a tile's middle lies in the picture, its scale, and how large the face that it aims at comes out."""
        least = _LEAST_COVER * (size / extent).min()
        sides = np.sqrt(boxes.sizes(faces).clip(0).prod(1))
        odds = np.cumsum(np.where(sides * _LARGEST_ZOOM > self.smallest_face, np.sqrt(sides), 0))
        if not odds.any() or rng.random() < _AIMLESS_SHARE:
            scale = _log_uniform(max(least, 0.5), max(least, _LARGEST_ZOOM), rng)
            return extent / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(extent - size / scale, 0), scale, 30.0
        chosen = np.searchsorted(odds, rng.uniform(0, odds[-1]), side="right")
        side = sides[chosen]
        most = min(_LARGEST_ZOOM, 0.9 * size.min() / side)
        least = max(least, 1.2 * self.smallest_face / side, _LEAST_FILL * size.min() / side)
        scale = _log_uniform(min(least, most), most, rng)
        play = np.maximum(size / scale - 0.55 * side, 0.2 * side)
        centre = boxes.centres(faces[chosen]) + rng.uniform(-0.5, 0.5, 2) * play
        slack = np.abs(extent - 0.85 * size / scale) / 2  # little of the tile is spent beyond the picture
        return centre.clip(extent / 2 - slack, extent / 2 + slack), scale, side * scale

    def _labels(self, image: LabelledImage, view: View) -> np.ndarray:
        every = np.concatenate([image.faces, image.ignore])
        size = boxes.transformed_sizes(boxes.sizes(every).clip(0), view.linear)
        cut = boxes.around(view.from_picture(boxes.centres(every)), size).clip(0, view.size * 2)
        area = boxes.sizes(cut).prod(1)
        share = area / np.maximum(size.prod(1), 1e-9)
        is_face = (np.arange(len(every)) < len(image.faces)) & (share >= _VISIBLE) & (area >= self.smallest_face**2)
        rows = np.column_stack([boxes.centres(cut), boxes.sizes(cut), np.where(is_face, Target.FACE, Target.IGNORED)])
        return rows[(share > _TRACE) & (area > _SPECK**2)]


def _stack(samples: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    inputs, labels = zip(*samples, strict=True)
    longest = max(1, *map(len, labels))
    return np.stack(inputs), np.stack([np.pad(rows, ((0, longest - len(rows)), (0, 0))) for rows in labels])


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()


def _warped(centre: np.ndarray, scale: float, size: tuple[int, int], rng: np.random.Generator) -> View:
    """A view that is rolled, a little stretched, and mirrored half of the time."""
    roll = rng.uniform(-0.9, 0.9) if rng.random() < 0.1 else rng.normal(0, 0.14)
    stretch = math.exp(rng.normal(0, 0.06))
    linear = View.centred(centre, scale, size, roll).linear * (stretch if rng.random() < 0.5 else -stretch, 1 / stretch)
    return View(linear, np.divide(size, 2) - linear @ centre, size)


def _occlude(pixels: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
    """Cover part of one face with a patch from elsewhere in the tile, upside down so that it is no face itself."""
    faces = labels[labels[:, Target.KIND] == Target.FACE]
    if not len(faces):
        return
    face = faces[rng.integers(len(faces))]
    limit = np.array(pixels.shape[1::-1])
    size = np.minimum(face[2:4] * rng.uniform(0.35, 0.9, 2) + 1, limit).astype(int)
    angle = rng.uniform(0, 2 * math.pi)
    middle = face[:2] + face[2:4] * rng.uniform(0.25, 0.55) * (math.cos(angle), math.sin(angle))
    (x, y), (width, height) = (middle - size / 2).clip(0, limit - size).astype(int), size
    from_x, from_y = rng.integers(limit - size + 1)
    pixels[y : y + height, x : x + width] = pixels[from_y : from_y + height, from_x : from_x + width][::-1]


def _colour_change(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(3, 4) affine map that standardises by the whole picture, as detection does, then alters light and colour."""
    step = max(1, min(picture.shape[:2]) // 24)
    means, deviations = cv2.meanStdDev(np.ascontiguousarray(picture[::step, ::step]))
    if rng.random() < 0.18:
        mix = np.tile(rng.dirichlet((3, 4, 1)), (3, 1))  # grey, as any camera might weigh the colours
    else:
        mix = np.eye(3) + (1 / 3 - np.eye(3)) * rng.uniform(-0.5, 0.5)
        mix *= np.exp(rng.normal(0, 0.06, (3, 1)))
    gain = math.exp(rng.normal(-0.05, 0.3)) / (deviations.mean() + 0.5)
    return np.column_stack([gain * mix, np.full(3, rng.normal(0, 0.35) - gain * means.mean())])
