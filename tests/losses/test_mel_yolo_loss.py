"""Each term against plain arithmetic on one eye in one cell."""

import math

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from meleye import InputError
from meleye.core.grid import Target
from meleye.core.labels import EyeLabel
from meleye.losses import LossTerm, MelYoloLoss
from meleye.losses.iou import ciou_loss, giou_loss
from meleye.pipelines.targets import eye_targets

UPPER, LOWER = [3, 5, 8], [4, 7, 9]  # the middle three points of each lid
BOX, STRIDE, AREA_SHARE = [40.0, 30.0, 60.0, 24.0], 16, 0.1
boxes = st.tuples(st.floats(0, 100), st.floats(0, 100), st.floats(1, 100), st.floats(1, 100))


def plain_box_losses(true, predicted):
    (x, y, w, h), (px, py, pw, ph) = true, predicted
    xs, ys = (
        sorted([x - w / 2, x + w / 2, px - pw / 2, px + pw / 2]),
        sorted([y - h / 2, y + h / 2, py - ph / 2, py + ph / 2]),
    )
    hull_w, hull_h = xs[3] - xs[0], ys[3] - ys[0]
    overlap = max(0, w + pw - hull_w) * max(0, h + ph - hull_h)
    union = w * h + pw * ph - overlap
    iou = overlap / union
    v = 4 / math.pi**2 * (math.atan(w / h) - math.atan(pw / ph)) ** 2
    ciou = 1 - iou + ((x - px) ** 2 + (y - py) ** 2) / (hull_w**2 + hull_h**2) + v * v / (1 - iou + v + 1e-12)
    return {"ciou": ciou, "giou": 1 - iou + 1 - union / (hull_w * hull_h)}


def focal(label, probability, floor=0.0):
    return (floor + (probability - label) ** 2) * -math.log(probability if label else 1 - probability)


@pytest.fixture
def cells():
    """Targets and predictions for a left eye with glasses, a background cell, and an ignored cell."""
    rng = np.random.default_rng(0)
    true, predicted = np.zeros((3, Target.COLUMNS), np.float32), rng.normal(size=(3, 67)).astype(np.float32)
    true[:, Target.SIZE], true[:, Target.STRIDE], true[:, Target.LEFT : Target.OPEN + 1] = 1, STRIDE, -1
    true[:2, Target.OBJECT_WEIGHT] = 1
    true[0, :4], true[0, Target.AREA_SHARE] = BOX, AREA_SHARE
    true[0, [Target.OBJECT, Target.BOX_WEIGHT, Target.EYE_WEIGHT, Target.LEFT, Target.GLASSES]] = 1
    true[0, Target.POINTS], true[0, Target.POINT_KNOWN] = rng.uniform(10, 70, 58), 1
    predicted[:, :4] = 45, 27, 50, 30
    predicted[0, 9:] = true[0, Target.POINTS] + rng.normal(0, 6, 58)
    return true, predicted


def terms(loss, true, predicted):
    return {name: float(value[0]) for name, value in loss.terms(true[None], predicted[None]).items()}


def misses(true, predicted):
    return (predicted[0, 9:] - true[0, Target.POINTS]).reshape(29, 2)


def soft_length(vectors):
    return np.sqrt(np.square(vectors).sum(-1) + 0.2**2) - 0.2


@given(boxes, boxes)
def test_box_losses(true, predicted):
    expected, pair = plain_box_losses(true, predicted), (tf.constant(true), tf.constant(predicted))
    assert {"ciou": float(ciou_loss(*pair)), "giou": float(giou_loss(*pair))} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("box_error", ["ciou", "giou"])
def test_the_papers_four_terms(cells, box_error):
    true, predicted = cells
    classes = softmax(predicted[0, 5:9])
    mse = np.square(misses(*cells) / STRIDE).sum(1).mean()
    expected = {
        "box": (2 - AREA_SHARE) * plain_box_losses(BOX, predicted[0, :4])[box_error],
        "confidence": focal(1, expit(predicted[0, 4])) + focal(0, expit(predicted[1, 4])),
        "class": focal(1, classes[0] + classes[1]) + focal(1, classes[1] + classes[3]),
        "landmark": 0.01 * math.sqrt(mse) * mse,
        "diameter": 0,
        "lid": 0,
    }
    loss = MelYoloLoss.paper(box_error=box_error)
    assert terms(loss, *cells) == pytest.approx(expected, rel=1e-4)
    assert float(loss(true[None], predicted[None])) == pytest.approx(sum(expected.values()), rel=1e-4)


@pytest.mark.parametrize(("kind", "length"), [("l2", soft_length), ("l1", lambda miss: abs(miss).sum(1))])
def test_l2_and_l1_over_the_known_points(cells, kind, length):
    cells[0][0, Target.POINT_KNOWN.start + 10 :] = 0
    miss = misses(*cells)[:10]
    expected = 0.01 * math.sqrt(np.square(miss / STRIDE).sum(1).mean()) * length(miss).mean() / STRIDE
    assert terms(MelYoloLoss.paper(kind), *cells)["landmark"] == pytest.approx(expected, rel=1e-4)


def test_the_shipped_terms(cells):
    _, predicted = cells
    miss, classes, weights = misses(*cells), softmax(predicted[0, 5:9]), np.ones(29)
    weights[6], weights[[15, 16, 17, 24, 25, 26]] = 5, 1.5
    pupil = soft_length(miss[[15, 16, 17]] - miss[[26, 25, 24]]).mean()
    iris = soft_length(miss[[18, 19, 20]] - miss[[23, 22, 21]]).mean()
    expected = {
        "box": (2 - AREA_SHARE) * plain_box_losses(BOX, predicted[0, :4])["ciou"],
        "confidence": 3.5 * (focal(1, expit(predicted[0, 4]), 0.2) + focal(0, expit(predicted[1, 4]), 0.2)),
        "class": 1.5 * (focal(1, classes[0] + classes[1], 1) + focal(1, classes[1] + classes[3], 1)),
        "landmark": 55 * np.average(soft_length(miss), weights=weights) / BOX[2],
        "diameter": 35 * (0.75 * pupil + 0.25 * iris) / BOX[2],
        "lid": 0,
    }
    assert terms(MelYoloLoss(), *cells) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("is_open", "gap", "expected"),
    [(1, 0.3, 0), (1, 0.1, 0.12), (0, 0.02, 0), (0, 0.16, 0.1), (0, -0.16, 0.1), (-1, 0.1, 0)],
)
def test_the_lid_hinge(cells, is_open, gap, expected):
    true, predicted = cells
    true[0, Target.OPEN] = is_open
    points = predicted[0, 9:].reshape(29, 2)
    points[UPPER, 1], points[LOWER, 1] = 20, 20 + gap * BOX[2] / 1.16
    assert terms(MelYoloLoss(lid_weight=1), *cells)["lid"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("shift", "expected"), [(0, 0), (5, 0), (30, 0.3 * (0.5 - 0.12))])
def test_unlabelled_corners_are_free_near_the_box_and_held_beyond(cells, shift, expected):
    true, predicted = cells
    true[0, Target.POINT_KNOWN] = 0
    predicted[0, 9:].reshape(29, 2)[[0, 12]] = [[14 + shift, 30], [66 + shift, 30]]
    assert terms(MelYoloLoss(lid_weight=1), *cells)["lid"] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("is_open", "weight"), [(0.9, 1), (0.1, 3), (-1, 0)])
def test_open_and_roll_count_as_classes(cells, is_open, weight):
    true, predicted = cells
    true[0, Target.OPEN_PROBABILITY], true[0, Target.ROLL] = is_open, (0.6, 0.8)
    extended = np.hstack([predicted, np.float32([[0.5, 1, 0]] * 3)])
    entropy = -is_open * math.log(expit(0.5)) - (1 - is_open) * math.log(expit(-0.5))
    expected = terms(MelYoloLoss(class_weight=1), *cells)
    expected["class"] += weight * entropy + soft_length(np.array([0.4, -0.8]))
    assert terms(MelYoloLoss(class_weight=1), true, extended) == pytest.approx(expected, rel=1e-4)


def test_a_turned_eye_is_background_for_a_model_without_roll(cells):
    true, predicted = cells
    true[0, Target.TURNED] = 1
    found = terms(MelYoloLoss.paper(), *cells)
    assert found["box"] == 0
    assert found["confidence"] == pytest.approx(sum(focal(0, expit(logit)) for logit in predicted[:2, 4]), rel=1e-4)


@pytest.mark.parametrize("landmark_error", ["distance", "mse", "l2", "l1"])
def test_what_a_label_lacks_gets_no_gradient(landmark_error):
    eye = EyeLabel(np.array([30.0, 30, 90, 54]), side="left")
    eye.landmarks[6] = 61, 43
    true = eye_targets([eye], np.zeros((0, 4)), (128, 96))[None]
    predicted = tf.constant(np.random.default_rng(0).uniform(1, 3, (*true.shape[:2], 67)), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(predicted)
        loss = MelYoloLoss(landmark_error, lid_weight=0)(true, predicted)
    gradient = tape.gradient(loss, predicted).numpy()[0]
    assert np.flatnonzero(gradient[:, 9:].any(0)).tolist() == [12, 13]
    # With glasses unknown, each side's two classes move in proportion, which leaves their ratio to first order.
    odds = softmax(predicted[0, :, 5:9], axis=1)
    np.testing.assert_allclose(gradient[:, 5] * odds[:, 1], gradient[:, 6] * odds[:, 0], atol=1e-6)
    assert gradient[:, 5].any()


@pytest.mark.parametrize("loss", [MelYoloLoss(), MelYoloLoss.paper(), MelYoloLoss.paper("l2", "giou")])
@pytest.mark.parametrize("corners", [[], [[50, 40, 50, 40]], [[80, 60, 20, 30]], [[30, 30, 90, 54]]])
def test_no_eyes_or_empty_boxes_give_finite_losses_and_gradients(loss, corners):
    true = eye_targets([EyeLabel(np.array(box, float)) for box in corners], np.zeros((0, 4)), (128, 96))[None]
    predicted = tf.zeros((*true.shape[:2], 67))
    with tf.GradientTape() as tape:
        tape.watch(predicted)
        value = loss(true, predicted)
    assert 0 < float(value) < np.inf
    assert np.isfinite(tape.gradient(value, predicted)).all()


def test_an_image_is_divided_by_its_eyes_and_has_its_own_value(cells):
    true, predicted = cells
    once = MelYoloLoss().call(true[None], predicted[None])
    twice = MelYoloLoss().call(np.tile(true, (3, 2, 1)), np.tile(predicted, (3, 2, 1)))
    np.testing.assert_allclose(twice, [float(once[0])] * 3, rtol=1e-5)


def test_predictions_without_landmarks_keep_the_other_terms(cells):
    true, predicted = cells
    whole = terms(MelYoloLoss(), true, predicted)
    assert terms(MelYoloLoss(), true, predicted[:, :9]) == pytest.approx(whole | {"landmark": 0, "diameter": 0})


def test_terms_are_logged_apart_and_survive_saving(cells):
    loss = MelYoloLoss("l1", "giou", box_weight=3, class_floor=0.5)
    metrics = [keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(m)) for m in loss.metrics()]
    assert all(isinstance(metric, LossTerm) for metric in metrics)
    logged = {metric.name: float(metric(cells[0][None], cells[1][None])) for metric in metrics}
    assert logged == pytest.approx({f"{name}_loss": value for name, value in terms(loss, *cells).items()})


@pytest.mark.parametrize("options", [{"landmark_error": "huber"}, {"box_error": "diou"}])
def test_unknown_choices_are_refused(options):
    with pytest.raises(InputError, match="Give one of"):
        MelYoloLoss(**options)
