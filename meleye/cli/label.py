"""`meleye label`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from meleye.cli import label_output, options
from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.results import Eye
from meleye.datasets.formats import names, parts
from meleye.inference.eye_detector import THRESHOLD, EyeDetector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_pictures(parser)
    label_output.add_arguments(parser, "cvat", needs_out=True)
    options.add_detector(parser, THRESHOLD)


def run(args: argparse.Namespace) -> int:
    paths = list(dict.fromkeys(map(Path, options.pictures(args))))
    label_output.check(args, paths)
    detector = EyeDetector(args.model, args.threshold)
    images = []
    for path in tqdm(paths, unit=" pictures", delay=0.5, disable=None):
        try:
            eyes = [_as_label(eye) for eye in detector(path)]
        except InputError as error:
            tqdm.write(f"meleye: {error}", sys.stderr)
            continue
        subject, side = names.subject_and_side(path)
        images.append(LabelledImage(path, eyes, subject=subject, side=side, model_labelled=True))
    if images:
        _take_sides_from_names(images)
        label_output.write(args, images)
    return int(len(images) < len(paths))


def _as_label(eye: Eye) -> EyeLabel:
    """A rim that can't be seen stays unlabelled, since training would learn the model's own guess."""
    seen = np.full(landmarks.COUNT, True)
    seen[landmarks.PUPIL_RIM], seen[landmarks.IRIS_RIM] = eye.pupil is not None, eye.iris is not None
    seen[landmarks.PUPIL_CENTRE] = eye.pupil is not None or eye.iris is not None
    points = np.where(seen[:, None], eye.landmarks, np.nan).astype(float).round(2)
    box, hidden = landmarks.eye_box(points), parts.behind_lids(points)
    return EyeLabel(box, points, eye.side, eye.glasses, eye.open, hidden=hidden)


def _take_sides_from_names(images: Sequence[LabelledImage]) -> None:
    """A set's own word on the side is better than the model's."""
    named = [(image.eyes[0], image.side) for image in images if image.side and len(image.eyes) == 1]
    wrong = [(eye, side) for eye, side in named if eye.side != side]
    for eye, side in wrong:
        eye.side, eye.landmarks, eye.hidden = side, eye.landmarks[landmarks.MIRROR], eye.hidden[landmarks.MIRROR]
    if named:
        agreed = len(named) - len(wrong)
        print(f"Sides are taken from the files' names. The model agreed on {agreed} of {len(named)}.", file=sys.stderr)
