"""Fine-tuning without forgetting what the new labels leave out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from meleye import samples
from meleye.core import boxes, landmarks
from meleye.core.grid import LEVEL_ROLL, Predicted, Target
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.synthetic import synthetic_eyes
from meleye.inference.detection import Window
from meleye.inference.eye_detector import EyeDetector
from meleye.io.images import read_image
from meleye.io.labelled import pixels_of
from meleye.models.graph import describe, parts_of
from meleye.pipelines.tile import box_width, has_corners, has_lids

# Where more eyes than this have a label, the labels teach it, and the old model's opinion would only hold them back.
_SCARCE = 0.1
_POINT_WEIGHT = 0.5  # of a real label's
_CONFIDENT_ENOUGH = 0.7
_PORTRAIT_SHARE, _RENDERED_SHARE = 0.15, 0.05  # of the draws
_RENDERED_COUNT = 48
_SMALL_SET = 500  # pictures; beside more than this, the shares above shrink in proportion


def with_rehearsal(images: Sequence[LabelledImage]) -> tuple[list[LabelledImage], list[float]]:
    """`images` and some others, with `weights` for `eye_pipeline`, so that one camera does not crowd out the rest.

    The others are the bundled portrait, model-labelled by the open detector, so that no research terms come in, and
    rendered eyes. Where a label has rims and no corners, that detector also gives the axis for the rims' points.
    """
    detector, pixels = EyeDetector("open"), read_image(samples.PHOTOGRAPH)
    images = [_with_rims_along_eyes(image, detector) for image in images]
    across = sorted(detector.search(pixels)[:2], key=lambda eye: eye.centre.real)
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

    Without it, nothing holds the lids, side, glasses, open or roll in place while pupils and irises are learnt.
    An eye's target confidence is the model's own or 0.7, whichever is higher: a small set has few hard negatives, so
    a target of 1 would raise the scores of false eyes too.
    """
    eyes = [eye for image in images for eye in image.eyes]
    known = np.mean([np.isfinite(eye.landmarks).all(1) for eye in eyes], axis=0)
    # Pictures are mirrored at random, so a point is taught by its mirror image's labels too.
    scarce_points = np.maximum(known, known[landmarks.MIRROR]) < _SCARCE
    scarce_side = np.mean([eye.side is not None for eye in eyes]) < _SCARCE
    scarce_glasses = np.mean([eye.glasses is not None for eye in eyes]) < _SCARCE
    scarce_open = np.mean([eye.open is not None or has_lids(eye) for eye in eyes]) < _SCARCE
    with tf.device("CPU"):  # where a dataset runs
        copy = parts_of(model, copy=True)
    teacher, description = keras.Model(copy.image, copy.predictions), describe(model)

    def predict(inputs: Any) -> Any:
        if keras.backend.backend() == "tensorflow":
            return teacher(inputs, training=False)
        return tf.ensure_shape(tf.numpy_function(teacher.predict_on_batch, [inputs], tf.float32), teacher.output_shape)

    @tf.autograph.experimental.do_not_convert
    def fill(inputs: Any, targets: Any) -> tuple[Any, Any]:
        predicted = predict(inputs)
        left_bare, left_glasses, _, right_glasses = tf.unstack(tf.nn.softmax(predicted[..., Predicted.CLASSES]), 4, -1)
        columns = tf.unstack(targets[..., : Target.POINTS.start], axis=-1)
        columns[Target.OBJECT] *= tf.maximum(tf.sigmoid(predicted[..., Predicted.CONFIDENCE]), _CONFIDENT_ENOUGH)
        answers = [
            (Target.LEFT, scarce_side, left_bare + left_glasses),
            (Target.GLASSES, scarce_glasses, left_glasses + right_glasses),
        ]
        if description.has_open_and_roll:
            answers.append((Target.OPEN_PROBABILITY, scarce_open, tf.sigmoid(predicted[..., Predicted.OPEN])))
            if scarce_points[landmarks.INNER_CORNER]:
                columns[Target.ROLL] = tf.unstack(_fill_roll(targets, predicted), axis=-1)
        for column, is_scarce, answer in answers:
            columns[column] = tf.where((columns[column] < 0) & is_scarce, answer, columns[column])
        points = targets[..., Target.POINTS.start :]
        if description.has_landmarks:
            points = _fill_points(targets, predicted, scarce_points)
        return inputs, tf.concat([tf.stack(columns, axis=-1), points], axis=-1)

    return lambda batches: batches.map(fill)


def _fill_roll(targets: Any, predicted: Any) -> Any:
    """(batch, cells, 2). Without corners, an eye's own roll is not known: the target only takes it to be level."""
    lacks_corners = targets[..., Target.POINT_KNOWN.start + landmarks.INNER_CORNER] == 0
    # Beyond the level range, that rough guess is enough, and keeps the model's sense of which way is up.
    is_gap = lacks_corners & (targets[..., Target.TURNED] == 0)
    return tf.where(is_gap[..., None], predicted[..., Predicted.ROLL], targets[..., Target.ROLL])


def _fill_points(targets: Any, predicted: Any, scarce: np.ndarray) -> Any:
    """The targets' columns from the points on, with the prediction in the gaps of the (29,) `scarce`."""
    known = targets[..., Target.POINT_KNOWN]
    gaps = (known == 0) & scarce
    points = tf.where(tf.repeat(gaps, 2, axis=-1), predicted[..., Predicted.POINTS], targets[..., Target.POINTS])
    return tf.concat([points, tf.where(gaps, _POINT_WEIGHT, known), targets[..., Target.COLUMNS :]], axis=-1)


def _with_rims_along_eyes(image: LabelledImage, detector: EyeDetector) -> LabelledImage:
    """Without corners, a rim's points lie along the picture's axis. A model lays them along the eye's."""
    lacking = [eye for eye in image.eyes if not has_corners(eye) and (eye.pupil or eye.iris) and box_width(eye) > 0]
    if not lacking:
        return image
    picture, turned = pixels_of(image), {}
    for eye in lacking:
        found = detector.zoom(picture, Window(complex(*boxes.centres(eye.box)), box_width(eye), 0, 1))
        if found.score >= detector.threshold and abs(found.roll) < LEVEL_ROLL:
            turned[eye] = eye.with_rims_along(found.roll)
    return replace(image, eyes=[turned.get(eye, eye) for eye in image.eyes])
