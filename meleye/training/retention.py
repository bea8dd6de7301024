"""Fine-tuning without forgetting what the new labels leave out."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from meleye import samples
from meleye.core import landmarks
from meleye.core.grid import Predicted, Target
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.synthetic import synthetic_eyes
from meleye.inference.eye_detector import EyeDetector
from meleye.io.images import read_image
from meleye.models.inputs import accept_any_size

# Where more eyes than this have a label, the labels teach it, and the old model's opinion would only hold them back.
_SCARCE = 0.1
_POINT_WEIGHT = 0.5  # of a real label's
_PORTRAIT_SHARE, _RENDERED_SHARE = 0.15, 0.05  # of the draws
_RENDERED_COUNT = 48
_SMALL_SET = 500  # pictures; beside more than this, the shares above shrink in proportion


def with_rehearsal(images: Sequence[LabelledImage]) -> tuple[list[LabelledImage], list[float]]:
    """`images` and some others, with `weights` for `eye_pipeline`, so that one camera does not crowd out the rest.

    The others are the bundled portrait, model-labelled by the shipped detector, and rendered eyes.
    """
    pixels = read_image(samples.PHOTOGRAPH)
    across = sorted(EyeDetector().search(pixels)[:2], key=lambda sighting: sighting.centre)
    sides = zip(across, ("right", "left"), strict=True)
    eyes = [EyeLabel(eye.box, landmarks.renumber(eye.points, side), side) for eye, side in sides]
    portrait = LabelledImage(samples.PHOTOGRAPH, eyes, pixels=pixels, model_labelled=True)
    own_share = (1 - _PORTRAIT_SHARE - _RENDERED_SHARE) * max(1, len(images) / _SMALL_SET)
    groups = ((images, own_share), ([portrait], _PORTRAIT_SHARE), (synthetic_eyes(_RENDERED_COUNT), _RENDERED_SHARE))
    return [image for group, _ in groups for image in group], [
        share / len(group) for group, share in groups for _ in group
    ]


def keep_unlabelled(
    model: keras.Model, images: Sequence[LabelledImage]
) -> Callable[[tf.data.Dataset], tf.data.Dataset]:
    """For `eye_pipeline(images).apply(...)`: what `model` says now is the target for whatever `images` hardly label.

    Without it, nothing holds the lids, side or glasses in place while pupils and irises are learnt.
    """
    eyes = [eye for image in images for eye in image.eyes]
    known = np.mean([np.isfinite(eye.landmarks).all(1) for eye in eyes], axis=0)
    # Pictures are mirrored at random, so a point is taught by its mirror image's labels too.
    scarce_points = np.maximum(known, known[landmarks.MIRROR]) < _SCARCE
    scarce_points &= model.output_shape[-1] == Predicted.COLUMNS  # EL-YOLO has no points to keep
    scarce_side = np.mean([eye.side is not None for eye in eyes]) < _SCARCE
    scarce_glasses = np.mean([eye.glasses is not None for eye in eyes]) < _SCARCE
    if not (scarce_points.any() or scarce_side or scarce_glasses):
        return lambda batches: batches

    with tf.device("CPU"):  # where a dataset runs
        teacher = accept_any_size(keras.models.clone_model(model))
    teacher.set_weights(model.get_weights())

    @tf.autograph.experimental.do_not_convert
    def fill(inputs: Any, targets: Any) -> tuple[Any, Any]:
        predicted = teacher(inputs, training=False)
        left_bare, left_glasses, _, right_glasses = tf.unstack(tf.nn.softmax(predicted[..., Predicted.CLASSES]), 4, -1)
        left, glasses = targets[..., Target.LEFT], targets[..., Target.GLASSES]
        point_known = targets[..., Target.POINT_KNOWN]
        gaps = (point_known == 0) & scarce_points
        points = predicted[..., Predicted.POINTS] if scarce_points.any() else 0.0
        columns = [
            targets[..., : Target.LEFT],
            tf.where((left < 0) & scarce_side, left_bare + left_glasses, left)[..., None],
            tf.where((glasses < 0) & scarce_glasses, left_glasses + right_glasses, glasses)[..., None],
            targets[..., Target.GLASSES + 1 : Target.POINTS.start],
            tf.where(tf.repeat(gaps, 2, axis=-1), points, targets[..., Target.POINTS]),
            tf.where(gaps, _POINT_WEIGHT, point_known),
        ]
        return inputs, tf.ensure_shape(tf.concat(columns, axis=-1), targets.shape)

    return lambda batches: batches.map(fill).prefetch(2)
