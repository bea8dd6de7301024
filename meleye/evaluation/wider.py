"""WIDER FACE's protocol: average precision on its easy, medium and hard faces."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from meleye.core.errors import InputError
from meleye.core.results import Faces
from meleye.evaluation.eye_scores import PrecisionRecall, paired
from meleye.evaluation.face_rates import FaceCurve, match

SETTINGS = ("easy", "medium", "hard")
_THRESHOLDS = 1000
_INCLUSIVE = (0, 0, 1, 1)  # the protocol's sides are x2 - x1 + 1

# By a picture's name without its extension: (n, 4) boxes, and (n,) whether each counts.
GroundTruth = dict[str, tuple[np.ndarray, np.ndarray]]


def evaluate_wider(pictures: Sequence[Path], results: Iterable[Faces], folder: Path) -> dict[str, PrecisionRecall]:
    """The curve of each setting, whose `average_precision` is the published figure.

    Args:
        pictures: any of the validation pictures, under their official names.
        folder: the official `ground_truth` folder, with `wider_easy_val.mat` and its like.
    """
    pairs = paired(pictures, results)
    every_score = np.concatenate([faces.scores for _, faces in pairs] + [[]])
    low, high = (every_score.min(), every_score.max()) if len(every_score) else (0.0, 1.0)
    curves = {}
    for setting in SETTINGS:
        truth = read_ground_truth(folder / f"wider_{setting}_val.mat")
        scores, gains, count = [np.zeros(0)], [np.zeros(0, int)], 0
        for picture, faces in pairs:
            if picture.stem not in truth:
                raise InputError(f"{picture} is not in the lists in {folder}. Give WIDER's validation pictures only.")
            truths, counted = truth[picture.stem]
            kept, hit = match(faces.boxes + _INCLUSIVE, faces.scores, truths + _INCLUSIVE, counted)
            level = np.floor((kept - low) / ((high - low) or 1) * _THRESHOLDS)
            scores.append(np.minimum(level, _THRESHOLDS - 1))
            gains.append(hit)
            count += int(counted.sum())
        curves[setting] = FaceCurve.from_gains(np.concatenate(scores), np.concatenate(gains), count).precision_recall()
    return curves


def find_ground_truth(picture: Path) -> Path | None:
    """The `ground_truth` folder beside the `WIDER_val` that holds `picture`, as the official archives unzip."""
    for folder in picture.absolute().parents:
        if folder.name == "WIDER_val":
            places = (folder.parent / "ground_truth", folder.parent / "eval_tools" / "ground_truth")
            return next((place for place in places if place.is_dir()), None)
    return None


def read_ground_truth(path: Path) -> GroundTruth:
    """One setting's faces."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the ground_truth folder of WIDER FACE's evaluation tools.")
    truth = {}
    keys = ("file_list", "face_bbx_list", "gt_list")
    try:
        lists = loadmat(path, variable_names=keys)
        for event in zip(*(lists[key][:, 0] for key in keys), strict=True):
            for name, rows, numbers in zip(*(column[:, 0] for column in event), strict=True):
                rows = rows.astype(float).reshape(-1, 4)
                counted = np.zeros(len(rows), bool)
                counted[numbers.ravel().astype(int) - 1] = True
                truth[str(name[0])] = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:]]), counted
    except Exception as error:  # SciPy has an error of its own for each way in which a file can be damaged
        raise InputError(f"{path} is not one of WIDER FACE's lists ({error}). Download it again.") from None
    return truth
