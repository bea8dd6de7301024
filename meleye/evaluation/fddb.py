"""FDDB's protocol: the discrete and continuous ROC of boxes against ellipses."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from meleye.core.results import Faces
from meleye.evaluation.eye_scores import paired
from meleye.evaluation.face_rates import MATCH_IOU, FaceCurve, totals

WHOLE_SET = 2845  # pictures in all ten folds


@dataclass(frozen=True)
class FddbRoc:
    """Both curves, with a point for each threshold. Recall is a share from 0 to 1, as the official tool writes it."""

    curve: FaceCurve  # of the discrete matches
    continuous: np.ndarray  # the matches' summed IoU over the number of faces
    pictures: int

    @property
    def discrete(self) -> np.ndarray:
        """The share of faces that are matched at an IoU above 0.5."""
        return self.curve.hits / max(1, self.curve.faces)

    @property
    def false_positives(self) -> np.ndarray:
        """Per 2,845 pictures, so that a few folds compare with figures for the whole set."""
        return self.curve.false_positives * WHOLE_SET / max(1, self.pictures)

    def recall_at(self, false_positives: float, continuous: bool = False) -> float:
        """The best recall with at most this many false positives per 2,845 pictures."""
        recall = self.continuous if continuous else self.discrete
        return float(recall[self.false_positives <= false_positives].max(initial=0))


def evaluate_fddb(ellipses: Sequence[np.ndarray], results: Iterable[Faces]) -> FddbRoc:
    """Score one `Faces` for each picture's (n, 5) ellipses, as `datasets.formats.fddb.read_ellipses` gives them."""
    scores, gains = [np.zeros(0)], [np.zeros((0, 2))]
    for rows, faces in paired(ellipses, results):
        best_first = faces[np.argsort(-faces.scores, kind="stable")]
        scores.append(best_first.scores)
        gains.append(_gains(overlaps(best_first, rows)))
    score, (hits, weight) = np.concatenate(scores), np.concatenate(gains).T
    count = sum(map(len, ellipses))
    curve = FaceCurve.from_gains(score, hits.astype(int), count)
    return FddbRoc(curve, totals(score, weight)[1] / max(1, count), len(ellipses))


def overlaps(faces: Faces, ellipses: np.ndarray) -> np.ndarray:
    """(faces, ellipses) IoU, by counting the pixels of filled masks within the picture."""
    width, height = faces.size
    corners = np.rint(faces.boxes) + np.array([0, 0, 1, 1])  # a rectangle includes both corners
    left, top, right, bottom = corners.clip(0, faces.size * 2).astype(int).T
    iou = np.zeros((len(faces), len(ellipses)))
    for column, (first, second, angle, x, y) in enumerate(ellipses.tolist()):
        mask = np.zeros((height, width), np.uint8)
        cv2.ellipse(mask, (round(x), round(y)), (int(first), int(second)), math.degrees(angle), 0, 360, 1, -1)
        sums = cv2.integral(mask)
        shared = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        iou[:, column] = shared / np.maximum((right - left) * (bottom - top) + sums[-1, -1] - shared, 1)
    return iou


def _gains(iou: np.ndarray) -> np.ndarray:
    """(faces, 2): what each detection adds to the hits and the summed IoU, when the matches are made afresh with it."""
    reached = np.zeros((len(iou) + 1, 2))
    for count in range(1, len(iou) + 1):
        matched = iou[linear_sum_assignment(iou[:count], maximize=True)]
        reached[count] = np.count_nonzero(matched > MATCH_IOU), matched.sum()
    return np.diff(reached, axis=0)
