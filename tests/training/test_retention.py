from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import meleye
from meleye.core import landmarks
from meleye.core.grid import Predicted, Target
from meleye.training import keep_unlabelled, with_rehearsal


def pupils_only(image):
    points = np.full((29, 2), np.nan)
    points[landmarks.PUPIL_RIM] = image.eyes[0].landmarks[landmarks.PUPIL_RIM]
    return replace(image, eyes=[replace(image.eyes[0], landmarks=points, side=None)])


def test_gaps_get_the_starting_models_answers_and_labels_stay(tiny, eyes):
    model, images = tiny(), [pupils_only(image) for image in eyes]
    inputs, before = next(meleye.datasets.eye_pipeline(images, 8).as_numpy_iterator())
    predicted = model(inputs).numpy()
    fill = keep_unlabelled(model, images)
    model.set_weights([weight + 1 for weight in model.get_weights()])  # as training would
    after = next(tf.data.Dataset.from_tensors((inputs, before)).apply(fill).as_numpy_iterator())[1]

    on_eye = before[..., Target.EYE_WEIGHT] > 0
    before, after, predicted = before[on_eye], after[on_eye], predicted[on_eye]
    old, new = (targets[:, Target.POINTS].reshape(-1, 29, 2) for targets in (before, after))
    said = predicted[:, Predicted.POINTS].reshape(-1, 29, 2)
    assert len(old)
    assert new[:, landmarks.OUTLINE] == pytest.approx(said[:, landmarks.OUTLINE], abs=1e-3)
    assert (after[:, Target.POINT_KNOWN] > 0).all()
    assert (after[:, Target.LEFT] == 0.5).all()  # the tiny model has no idea
    assert (new[:, landmarks.PUPIL_RIM] == old[:, landmarks.PUPIL_RIM]).all()
    assert (after[:, : Target.LEFT] == before[:, : Target.LEFT]).all()
    assert (after[:, Target.GLASSES] == before[:, Target.GLASSES]).all()


def test_a_part_that_many_labels_have_is_left_to_them(tiny, eyes):
    images = [*eyes[:8], *map(pupils_only, eyes[8:])]
    batches = meleye.datasets.eye_pipeline(images)
    assert batches.apply(keep_unlabelled(tiny(), images)) is batches


@pytest.mark.parametrize(("copies", "own_share"), [(1, 0.8), (1000, 0.992)])
def test_rehearsal_adds_a_whole_face_and_fades_beside_a_large_set(eyes, copies, own_share):
    own = eyes * copies
    mixed, weights = with_rehearsal(own)
    assert mixed[: len(own)] == own
    assert sum(weights[: len(own)]) / sum(weights) == pytest.approx(own_share, abs=1e-3)
    assert [sorted(eye.side for eye in image.eyes) for image in mixed if image.model_labelled] == [["left", "right"]]
