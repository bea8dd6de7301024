from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

import meleye
from meleye.core import landmarks
from meleye.core.grid import Predicted, Target
from meleye.pipelines.targets import eye_targets
from meleye.training import keep_unlabelled, with_rehearsal


def pupils_only(image):
    points = np.full((29, 2), np.nan)
    points[landmarks.PUPIL_RIM] = image.eyes[0].landmarks[landmarks.PUPIL_RIM]
    return replace(image, eyes=[replace(image.eyes[0], landmarks=points, side=None, open=None)])


def test_gaps_get_the_starting_models_answers_and_labels_stay(tiny, eyes):
    model, images = tiny(), [pupils_only(image) for image in eyes]
    inputs, before = next(meleye.datasets.eye_pipeline(images, 8).as_numpy_iterator())
    predicted = model(inputs).numpy()
    fill = keep_unlabelled(model, images)
    model.set_weights([weight + 1 for weight in model.get_weights()])  # as training would
    after = next(tf.data.Dataset.from_tensors((inputs, before)).apply(fill).as_numpy_iterator())[1]

    on_eye = (before[..., Target.EYE_WEIGHT] > 0) & (before[..., Target.TURNED] == 0)
    before, after, predicted = before[on_eye], after[on_eye], predicted[on_eye]
    old, new = (targets[:, Target.POINTS].reshape(-1, 29, 2) for targets in (before, after))
    said = predicted[:, Predicted.POINTS].reshape(-1, 29, 2)
    assert len(old)
    assert new[:, landmarks.OUTLINE] == pytest.approx(said[:, landmarks.OUTLINE], abs=1e-3)
    assert (after[:, Target.POINT_KNOWN] > 0).all()
    assert after[:, Target.LEFT] == pytest.approx(0.5)  # the tiny model has no idea
    assert new[:, landmarks.PUPIL_RIM].mean(1) == pytest.approx(old[:, landmarks.PUPIL_RIM].mean(1), abs=1e-3)
    assert (after[:, :4] == before[:, :4]).all()
    assert (after[:, Target.GLASSES] == before[:, Target.GLASSES]).all()


def test_open_and_roll_are_kept_where_labels_lack_them(tiny, eyes):
    model, images = tiny(extended=True), [pupils_only(image) for image in eyes]
    inputs, before = next(meleye.datasets.eye_pipeline(images, 8).as_numpy_iterator())
    batches = tf.data.Dataset.from_tensors((inputs, before)).apply(keep_unlabelled(model, images))
    after, predicted = next(batches.as_numpy_iterator())[1], model(inputs).numpy()
    level = (before[..., Target.EYE_WEIGHT] > 0) & (before[..., Target.TURNED] == 0)
    assert level.any()
    assert after[level][:, Target.OPEN_PROBABILITY] == pytest.approx(expit(predicted[level][:, 67]), abs=1e-5)
    assert after[level][:, Target.ROLL] == pytest.approx(predicted[level][:, 68:], abs=1e-5)


def filled(model, images, targets):
    batch = np.zeros((1, 96, 128, 3), np.float32), targets[None]
    return next(iter(keep_unlabelled(model, images)(tf.data.Dataset.from_tensors(batch))))[1].numpy()[0]


def test_with_full_labels_only_the_confidence_changes(tiny, eyes):
    before = eye_targets([replace(eyes[0].eyes[0], box=np.array([20.0, 30, 100, 70]))], np.zeros((0, 4)), (128, 96))
    after = filled(tiny(extended=True), eyes, before)
    assert after[:, Target.OBJECT] == pytest.approx(0.7 * before[:, Target.OBJECT])
    assert (np.delete(after, Target.OBJECT, 1) == np.delete(before, Target.OBJECT, 1)).all()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_rim_labelled_without_corners_is_laid_along_the_eye(side):
    scene = meleye.datasets.EyeScene(side=side, roll=20, yaw=25)
    image = meleye.datasets.render_eye(scene)
    eye = image.eyes[0]
    points = np.full((29, 2), np.nan)
    points[landmarks.IRIS_RIM] = eye.with_rims_along(0).landmarks[landmarks.IRIS_RIM]
    level = replace(eye, landmarks=points)
    (laid,) = with_rehearsal([replace(image, eyes=[level])])[0][0].eyes

    def miss(label):
        return np.nanmean(np.linalg.norm(label.landmarks - eye.landmarks, axis=1))

    assert miss(laid) < miss(level) / 3
    assert laid.iris.diameter == pytest.approx(eye.iris.diameter)
    assert laid.pupil is None
    assert eye.with_rims_along(np.radians(scene.roll)).landmarks == pytest.approx(eye.landmarks)
    assert eye.pupil.diameter / eye.iris.diameter == pytest.approx(scene.dilation)


@pytest.mark.parametrize(("copies", "own_share"), [(1, 0.8), (1000, 0.992)])
def test_rehearsal_adds_a_whole_face_and_fades_beside_a_large_set(eyes, copies, own_share):
    own = eyes * copies
    mixed, weights = with_rehearsal(own)
    assert mixed[: len(own)] == own
    assert sum(weights[: len(own)]) / sum(weights) == pytest.approx(own_share, abs=1e-3)
    assert [sorted(eye.side for eye in image.eyes) for image in mixed if image.model_labelled] == [["left", "right"]]
