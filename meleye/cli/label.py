"""`meleye label`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from meleye.cli import label_options, options
from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.results import Eye
from meleye.datasets.formats import names
from meleye.datasets.formats.common import parts
from meleye.inference.eye_detector import THRESHOLD, EyeDetector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_pictures(parser)
    label_options.add_output(parser, "cvat", needs_out=True)
    options.add_detector(parser, THRESHOLD)
    options.add_finder(parser)


def run(args: argparse.Namespace) -> int:
    paths = list(dict.fromkeys(map(Path, options.pictures(args))))
    label_options.check_output(args, paths)
    detector = EyeDetector(args.model, args.threshold, finder=args.finder)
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
        _compare_sides(images)
        label_options.write(args, images)
    return int(len(images) < len(paths))


def _as_label(eye: Eye) -> EyeLabel:
    """A rim that can't be seen stays unlabelled, since training would learn the model's own guess."""
    if not landmarks.are_known(eye.landmarks):
        return EyeLabel(eye.box, side=eye.side)
    seen = np.full(landmarks.COUNT, True)
    seen[landmarks.PUPIL_RIM], seen[landmarks.IRIS_RIM] = eye.pupil is not None, eye.iris is not None
    seen[landmarks.PUPIL_CENTRE] = eye.pupil is not None or eye.iris is not None
    points = np.where(seen[:, None], eye.landmarks, np.nan).astype(float).round(2)
    box, hidden = landmarks.eye_box(points), parts.behind_lids(points)
    return EyeLabel(box, points, eye.side, eye.glasses, eye.open, hidden=hidden)


def _compare_sides(images: Sequence[LabelledImage]) -> None:
    """Some sets' names give the viewer's side, and taking it would put the inner corner at the outer one."""
    named = [image for image in images if image.side and len(image.eyes) == 1]
    differing = [image for image in named if image.eyes[0].side != image.side]
    for image in differing:
        image.side = None
    if named:
        print(
            f"The model's side is that in the file's name for {len(named) - len(differing)} of {len(named)}.",
            file=sys.stderr,
        )
    if differing:
        listed = ", ".join(image.path.name for image in differing[:10]) + ", …" * (len(differing) > 10)
        print(f"The others have the model's side, so check them: {listed}", file=sys.stderr)
