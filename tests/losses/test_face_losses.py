import keras
import numpy as np
import pytest
import tensorflow as tf

from meleye.core import boxes
from meleye.losses import FaceQualityLoss, FaceYoloLoss

ANCHORS = np.array([(x, y, side) for side in (24, 48, 96) for x in range(8, 128, 12) for y in range(8, 128, 12)], float)
# Centre, size and kind: faces, one too small for any anchor to match well, an ignored box, and padding.
LABELS = np.array(
    [
        [[31.3, 40.7, 30, 38, 1], [90.2, 85.4, 50, 64, 1], [104.9, 19.1, 12, 13, 1], [21.1, 101.3, 26, 30, -1]],
        [[0, 0, 0, 0, 0]] * 4,
    ],
    np.float32,
)


def predictions(seed=0):
    rng = np.random.default_rng(seed)
    shape = (len(LABELS), len(ANCHORS))
    centre = ANCHORS[:, :2] + rng.normal(0, 3, (*shape, 2))
    size = ANCHORS[:, 2:] * np.exp(rng.normal(0, 0.2, (*shape, 2)))
    parts = [centre, size, rng.normal(0, 2, (*shape, 1)), np.stack([ANCHORS] * 2), rng.uniform(0, 3, (*shape, 2))]
    return np.concatenate(parts, axis=-1).astype(np.float32)


def corners(rows):
    return boxes.around(rows[..., :2], rows[..., 2:4])


def plain_face_yolo(labels, rows):
    """The paper's sums for one image, and its number of matches."""
    iou = boxes.iou(corners(labels), boxes.around(ANCHORS[:, :2], ANCHORS[:, 2:]))
    owner = {anchor: iou[:, anchor].argmax() for anchor in np.flatnonzero(iou.max(0) > 0.35)}
    for face in np.flatnonzero(labels[:, 4]):
        owner |= dict.fromkeys(np.flatnonzero(iou[face] > iou[face].max() - 1e-9), face)
    positives = [anchor for anchor, face in owner.items() if labels[face, 4] == 1]
    background = sorted(set(range(len(rows))) - set(owner), key=lambda anchor: -rows[anchor, 4])
    sums = dict.fromkeys(FaceYoloLoss.TERMS, 0.0)
    for label, anchors in enumerate((background[: 7 * max(1, len(positives))], positives)):
        for anchor in anchors:
            odds = np.exp([0, rows[anchor, 4]])
            sums["softmax"] -= np.log(odds[label] / odds.sum())
            sums["center"] += 0.01 * rows[anchor, 8 + label] / 2
    for anchor in positives:
        x, y, side = ANCHORS[anchor]
        true, given = (
            np.r_[(box[:2] - (x, y)) / side / 0.1, np.log(box[2:4] / side) / 0.2]
            for box in (labels[owner[anchor]], rows[anchor])
        )
        sums["box"] += 2 * 4 * float(keras.losses.huber(true, given))
    return sums, len(positives)


def plain_quality(labels, rows):
    sums, count = dict.fromkeys(FaceQualityLoss.TERMS, 0.0), 0
    labels = labels[labels[:, 4] != 0]
    for (x, y, side), row in zip(ANCHORS, rows, strict=True):
        quality, label, distance, iou = 0.0, None, np.inf, 0.0
        for one in labels:
            apart = (one[:2] - (x, y)) / (0.36 * np.maximum(one[2:4], 0.9 * 24))
            reach = np.hypot(np.hypot(*apart), np.log(np.clip(np.sqrt(one[2] * one[3]), 24, 96) / side) / 0.75)
            if reach < distance:
                label, distance, iou = one, reach, boxes.iou(corners(one[None]), corners(row[None]))[0, 0]
        if distance < 1 and label[4] == 1:
            pair = corners(np.stack([label[:4], row[:4]]))
            hull = (pair[:, 2:].max(0) - pair[:, :2].min(0)).prod()
            union = boxes.sizes(pair).prod(1).sum() / (1 + iou)
            quality, count = iou, count + 1
            sums["box"] += 1 - (iou - (hull - union) / hull)
        elif iou > 0.5 or (distance < 2 and label[4] == -1):
            continue
        p = 1 / (1 + np.exp(-float(row[4])))
        sums["score"] -= (p - quality) ** 2 * (quality * np.log(p) + (1 - quality) * np.log(1 - p))
    return sums, count


@pytest.mark.parametrize(("loss", "plain"), [(FaceYoloLoss(), plain_face_yolo), (FaceQualityLoss(), plain_quality)])
def test_each_term_against_a_plain_calculation(loss, plain):
    rows = predictions()
    sums, counts = zip(*map(plain, LABELS, rows), strict=True)
    assert counts[0] > 10
    for term, values in loss.terms(tf.constant(LABELS), tf.constant(rows)).items():
        np.testing.assert_allclose(values, [one[term] / np.mean(counts) for one in sums], rtol=1e-3, err_msg=term)


def test_a_model_without_centres_has_no_center_term():
    terms = FaceYoloLoss().terms(tf.constant(LABELS), tf.constant(predictions()[..., :8]))
    np.testing.assert_array_equal(terms["center"], [0, 0])


@pytest.mark.parametrize("loss", [FaceYoloLoss(negative_ratio=3), FaceQualityLoss(box_weight=2.0)])
@pytest.mark.parametrize("label", [[0, 0, 0, 0, 0], [50, 50, 0, 0, 1], [50, 50, -24, 24, 1], [50, 50, -9, -9, 1]])
def test_no_faces_and_empty_boxes_give_finite_losses_and_gradients(loss, label):
    rows, labels = tf.Variable(predictions()), np.array([[label]] * 2, np.float32)
    with tf.GradientTape() as tape:
        value = loss(labels, rows)
    assert np.isfinite(value)
    assert np.isfinite(tape.gradient(value, rows)).all()
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(loss))
    assert copy(labels, rows) == value
