"""Finding the faces in one picture."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from meleye import weights
from meleye.core import boxes
from meleye.core.anchors import CODED_PLANES
from meleye.core.errors import InputError
from meleye.core.finder import COARSEST_SIDE
from meleye.core.results import Faces
from meleye.core.view import View, standardise
from meleye.inference.detection import logit, suppress
from meleye.inference.people import face_around
from meleye.inference.propose import propose_pairs
from meleye.inference.settings import DetectorSettings, check_channel_order, check_threshold
from meleye.inference.upright import quarter_turns, turn_upright
from meleye.io.images import Source, as_picture
from meleye.runtime.loading import load_network

THRESHOLD = 0.6
MAX_SIDE = 640
_FINDER_SETTINGS = DetectorSettings(proposal_threshold=0.25)  # one small crop settles a doubtful pair
_LARGEST_MAX_SIDE = 8192
_QUICK_STRIDE = 8  # the finest stride that `quick_scale` is meant for
_WORTH_A_QUICK_SCAN = 0.85  # of the full scan's side
_MOST_VOTES = 10_000  # which bounds the time that an untrained network can take


@dataclass(frozen=True, kw_only=True)
class FaceSettings:
    """Give one to `FaceDetector(settings=...)`, such as `FaceSettings(most_crops=0)` for no second passes."""

    # A quick scan of a smaller copy comes first. The full one follows if that shows no face, or a small one.
    quick_scale: float = 0.6  # for a model whose finest stride is 8; in proportion for others. 1 leaves it out.
    quick_face: float = 24  # a small face, in the quick scan's pixels

    # The pyramid. Sizes are the root of a box's area, in a level's pixels.
    largest_face: float = 200  # the networks know larger ones less well, so those are left to the next level,
    pyramid_step: float = 3  # which is smaller by this factor,
    smallest_coarse_face: float = 30  # and answers only for faces above this size

    # Box voting, in place of plain non-maximum suppression (NMS).
    weakest_vote: float = 0.1  # the lowest score that counts toward a face's box
    voting_iou: float = 0.5  # a box that overlaps the best one by more is averaged with it
    nms_iou: float = 0.3  # and by more than this, dropped. Raise it for faces that cover each other.

    # A face with a score between these two gets a second pass, over a mirrored crop. Widen them for surer scores.
    weakest_candidate: float = 0.2
    sure_score: float = 0.8
    best_crop_score: float = 0.85  # a crop that would need more to lift a face to the threshold is not cut
    most_crops: int = 64  # in a picture
    crop_side: int = 128  # pixels
    face_in_crop: float = 64
    crop_iou: float = 0.4  # a box in the crop that overlaps the face by more is the same face
    crop_weight: float = 1 / 2  # in the face's score,
    small_face_crop_weight: float = 2 / 3  # and where the crop enlarges a face
    small_face: float = 32  # of less than this size

    # The networks know faces that are roughly upright. The eye finder proposes the others, and each gets a crop.
    most_roll: float = 0.6  # radians
    finder_scales: tuple[float, float] = (0.5, 0.25)  # of `max_side`, without and with a sure upright face; 0 is off
    turned_evidence: float = 0.5  # if turned faces' scores add up to more, the picture is scanned again, upright

    def __post_init__(self) -> None:
        if not (self.pyramid_step >= 1.5 and self.largest_face >= 2):  # or the pyramid would have no last level
            raise InputError("FaceSettings needs a pyramid_step of 1.5 or more, and a largest_face of 2 or more.")


class FaceDetector:
    """Finds every face in a picture, at any roll, from 20 pixels up. Threads may share one, and it pickles.

    Args:
        model: a trained or exported face model, as a file or a Keras model. By default the shipped one.
        threshold: the lowest score that is reported.
        max_side: a larger picture is scaled down to this longer side. Raise it for crowds; time grows with its square.
        channel_order: `"bgr"` for OpenCV's arrays.
        settings: the numbers that steer each step.
    """

    def __init__(
        self,
        model: Any = None,
        threshold: float = THRESHOLD,
        max_side: int = MAX_SIDE,
        channel_order: str = "rgb",
        settings: FaceSettings | None = None,
    ) -> None:
        check_threshold(threshold)
        if not 32 <= max_side <= _LARGEST_MAX_SIDE:
            raise InputError(f"max_side is {max_side}. Give 32 to {_LARGEST_MAX_SIDE} pixels.")
        check_channel_order(channel_order)
        self.network = load_network(weights.FACES if model is None else model)
        if self.network.description.kind != "faces":
            raise InputError(
                f"{self.network.name} does not find faces. Give a face model, or none for the shipped one."
            )
        self.finder = load_network(weights.SETS["open"] / weights.FINDER.name)  # which adds no terms to the model's
        self.threshold = threshold
        self.max_side = max_side
        self.channel_order = channel_order
        self.settings = settings or FaceSettings()

    def __call__(self, image: Source) -> Faces:
        """The faces in a path, an array or a PIL image. Boxes stay within the picture."""
        picture, settings = as_picture(image, self.channel_order), self.settings
        found, scores = self._upright(picture)
        rolled = self._rolled(picture, is_upright=bool((scores >= settings.sure_score).any()))
        for box, score, _ in rolled:
            found, scores = np.vstack([found, box]), np.append(scores, score)
        if quarters := quarter_turns(((roll, score) for _, score, roll in rolled), settings.turned_evidence):
            upright, view = turn_upright(picture, quarters)
            more, more_scores = self._upright(upright)
            found, scores = np.vstack([found, _in_picture(more, view, picture)]), np.append(scores, more_scores)
        found, scores = vote(found, scores, self.threshold, settings)  # several boxes may now lie on one face
        return Faces(found, scores, picture.shape[1::-1])

    def _upright(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) boxes of roughly upright faces, and their scores. Doubtful ones have had their second pass."""
        height, width = picture.shape[:2]
        settings = self.settings
        for side in self._sides(max(width, height)):
            pixels = _resized(picture, side / max(width, height))
            found, scores = vote(*self._search(pixels), min(self.threshold, settings.weakest_candidate), settings)
            areas = boxes.sizes(found[scores > settings.weakest_candidate]).prod(1)
            if (scores > THRESHOLD).any() and areas.min(initial=np.inf) > settings.quick_face**2:
                break
        is_small = boxes.sizes(found).prod(1) < settings.small_face**2
        found *= np.tile(np.divide((width, height), pixels.shape[1::-1]), 2)
        weight = np.where(is_small, settings.small_face_crop_weight, settings.crop_weight)
        may_pass = scores + weight * (settings.best_crop_score - scores) >= self.threshold
        uncertain = np.flatnonzero(may_pass & (scores >= settings.weakest_candidate) & (scores < settings.sure_score))
        for face in uncertain[np.argsort(np.abs(scores[uncertain] - THRESHOLD))][: settings.most_crops]:
            box, score = self._crop(picture, found[face])
            found[face] = np.average([found[face], box], 0, [scores[face], score])
            scores[face] += weight[face] * (score - scores[face])
        return found, scores

    def _sides(self, longer: int) -> list[float]:
        """For a picture with this `longer` side, that of the quick scan, if it saves enough, and of the full one."""
        side = min(self.max_side, longer)
        quick = self.settings.quick_scale * self.network.description.strides[0] / _QUICK_STRIDE * max(side, MAX_SIDE)
        return [quick, side] if quick < _WORTH_A_QUICK_SCAN * side else [side]

    def _rolled(self, picture: np.ndarray, is_upright: bool) -> list[tuple[np.ndarray, float, float]]:
        """The box, score and roll of each face that the eye finder sees rolled, from a crop in which it is upright."""
        settings, longer = self.settings, max(picture.shape[:2])
        if not (finest := settings.finder_scales[is_upright] * min(self.max_side, max(longer, MAX_SIDE))):
            return []
        # The coarsest level is for a face that fills the picture, and so leaves no room for an upright one.
        sides = [finest] if is_upright else [COARSEST_SIDE, finest]
        pairs = [
            pair for side in sides for pair in propose_pairs(self.finder, picture, side / longer, _FINDER_SETTINGS)
        ]
        if all(abs(right.roll) <= settings.most_roll for right, _ in pairs):  # as in most pictures
            return []
        faces = map(face_around, pairs)
        turned = [face for face in suppress(faces) if abs(face.roll) > settings.most_roll][: settings.most_crops]
        squares = (boxes.around(np.array([one.centre.real, one.centre.imag]), np.full(2, one.width)) for one in turned)
        seen = [(*self._crop(picture, square, one.roll), one.roll) for square, one in zip(squares, turned, strict=True)]
        return [(box, score, roll) for box, score, roll in seen if score]

    def _crop(self, picture: np.ndarray, box: np.ndarray, roll: float = 0) -> tuple[np.ndarray, float]:
        """A face's box and score in a levelled, mirrored crop, at a size that the network knows well."""
        side, scale = self.settings.crop_side, self.settings.face_in_crop / max(4, np.sqrt(boxes.sizes(box).prod()))
        view = View.centred(boxes.centres(box), scale, (side, side), roll).mirrored()
        found, scores = self._scan(view.cut(picture)[0])
        found = _in_picture(found, view, picture)
        same = boxes.iou(box[None], found)[0] > self.settings.crop_iou
        if not same.any():
            return box, 0.0
        return np.average(found[same], 0, np.square(scores[same])), scores[same].max()

    def _search(self, pixels: np.ndarray, smallest: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) boxes and their scores, from this scale and all coarser ones."""
        found, scores = self._scan(pixels)
        extent = pixels.shape[1::-1] * 2
        found = found.clip(0, extent)
        sides = np.sqrt(boxes.sizes(found).prod(1))
        is_last = min(extent) <= self.settings.largest_face
        kept = (sides > smallest) & (is_last | (sides < self.settings.largest_face))
        found, scores = found[kept], scores[kept]
        if is_last:
            return found, scores
        coarse = _resized(pixels, 1 / self.settings.pyramid_step)
        large, large_scores = self._search(coarse, self.settings.smallest_coarse_face)
        large = large / (coarse.shape[1::-1] * 2) * extent
        return np.concatenate([found, large]), np.concatenate([scores, large_scores])

    def _scan(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One pass: the box and score of each anchor that may vote."""
        height, width = pixels.shape[:2]
        multiple = self.network.description.strides[-1]
        inputs = np.zeros((height + -height % multiple, width + -width % multiple, 3), np.float32)
        standardise(pixels, out=inputs[:height, :width])
        floor = logit(min(self.threshold, self.settings.weakest_vote))
        votes = []
        for level, stride in zip(self.network(inputs), self.network.description.strides, strict=False):
            planes = level.reshape(*level.shape[:2], CODED_PLANES, -1)
            rows, columns, anchors = np.nonzero(planes[:, :, -1] >= floor)
            coded = planes[rows, columns, :, anchors].astype(float)
            coded[:, 0] += (columns + 0.5) * stride
            coded[:, 1] += (rows + 0.5) * stride
            votes.append(coded)
        coded = np.concatenate(votes)
        return boxes.around(coded[:, :2], np.exp(coded[:, 2:4].clip(max=12))), 1 / (1 + np.exp(-coded[:, 4]))


def vote(
    found: np.ndarray, scores: np.ndarray, threshold: float, settings: FaceSettings
) -> tuple[np.ndarray, np.ndarray]:
    """One box for each face among (n, 4) `found`, best first: the best box's score, and its neighbours' mean place."""
    order = np.argsort(-scores, kind="stable")[:_MOST_VOTES]
    found, scores = found[order], scores[order]
    faces, face_scores = [], []
    while len(scores) and scores[0] >= threshold:
        overlap = boxes.iou(found[:1], found)[0]
        overlap[0] = 1
        shares = np.square(scores) * (overlap > settings.voting_iou)
        faces.append(shares @ found / shares.sum())
        face_scores.append(scores[0])
        others = overlap <= settings.nms_iou
        found, scores = found[others], scores[others]
    return np.reshape(faces, (-1, 4)), np.array(face_scores)


def _in_picture(found: np.ndarray, view: View, picture: np.ndarray) -> np.ndarray:
    """(n, 4) boxes of faces in `view`, as boxes within `picture`."""
    sizes = boxes.transformed_sizes(boxes.sizes(found), view.linear.T / view.scale**2)
    return boxes.around(view.to_picture(boxes.centres(found)), sizes).clip(0, picture.shape[1::-1] * 2)


def _resized(picture: np.ndarray, scale: float) -> np.ndarray:
    """Halving averages four pixels, and is much faster than area sampling. What is left is too little to alias."""
    height, width = picture.shape[:2]
    size = max(1, round(width * scale)), max(1, round(height * scale))
    while min(picture.shape[1] / size[0], picture.shape[0] / size[1]) > 1.7:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return picture if picture.shape[1::-1] == size else cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)
