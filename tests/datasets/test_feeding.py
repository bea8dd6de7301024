"""Validation batches, a user's own records, workers, and faults that must show before training."""

import operator
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from meleye import InputError, datasets
from meleye.core.grid import Target
from meleye.datasets import EyeLabel, LabelledImage
from meleye.pipelines.workers import in_order

PICTURES = datasets.synthetic_eyes(5)


def same(first, second):
    pairs = list(zip(tf.nest.flatten(list(first)), tf.nest.flatten(list(second)), strict=True))
    return pairs and all(np.array_equal(*pair) for pair in pairs)


def test_validation_shows_each_eye_once_and_the_same_in_every_epoch():
    batches = datasets.eye_pipeline(PICTURES, 2, training=False, frame_size=(320, 256))
    assert len(batches) == 3
    assert same(batches, batches)
    for picture, (_, targets) in zip(PICTURES, batches.unbatch().as_numpy_iterator(), strict=True):
        (eye,), row = picture.eyes, targets[targets[:, Target.OBJECT].argmax()]
        assert row[Target.CENTRE] == pytest.approx((eye.box[:2] + eye.box[2:]) / 2 + (0, 8), abs=0.01)  # 8 rows of bar
        assert row[Target.LEFT] == (eye.side == "left")


def test_validation_shows_each_face_once():
    picture = LabelledImage(Path("a.png"), faces=np.array([[40.0, 40, 120, 140]]), pixels=PICTURES[0].pixels)
    ((inputs, boxes),) = datasets.face_pipeline([picture] * 3, size=160, training=False)
    assert inputs.shape == (3, 160, 160, 3)
    np.testing.assert_allclose(boxes, [[[40, 65, 40, 50, 1]]] * 3)


def test_tfrecords_give_the_batches_of_the_same_labels(tmp_path):
    with tf.io.TFRecordWriter(str(tmp_path / "eyes.tfrecord")) as writer:
        for picture in PICTURES:
            example, (eye,) = tf.train.Example(), picture.eyes
            feature = example.features.feature
            feature["image"].bytes_list.value.append(tf.io.encode_png(picture.pixels).numpy())
            feature["boxes"].float_list.value.extend(eye.box)
            feature["landmarks"].float_list.value.extend(eye.landmarks.ravel())
            feature["side"].bytes_list.value.append(eye.side.encode())
            feature["glasses"].int64_list.value.append(int(eye.glasses))
            feature["open"].int64_list.value.append(int(eye.open))
            writer.write(example.SerializeToString())
    kinds = {"boxes": tf.float32, "landmarks": tf.float32, "side": tf.string, "glasses": tf.int64, "open": tf.int64}
    features = {name: tf.io.RaggedFeature(kind) for name, kind in kinds.items()}
    features["image"] = tf.io.FixedLenFeature((), tf.string)
    records = tf.data.TFRecordDataset(tmp_path / "eyes.tfrecord").map(partial(tf.io.parse_example, features=features))
    (found,), (expected,) = (datasets.eye_pipeline(source, training=False) for source in (records, PICTURES))
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)
    with pytest.raises(InputError, match="no end"):
        datasets.eye_pipeline(tf.data.Dataset.from_tensors({"image": PICTURES[0].pixels}).repeat())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"bbox": [[1, 2, 30, 40]]}, "keys image, bbox"),
        ({"boxes": [[0.1, 0.2, 0.5, 0.6]]}, "in pixels"),
        ({"boxes": [[1, 2, 30, 40]], "side": ["left", "right"]}, "one for each"),
        ({"boxes": [[1, 2, 30, 40]], "side": ["up"]}, "left or right"),
    ],
)
def test_a_bad_record_is_named(fields, message):
    with pytest.raises(InputError, match=f"Record 0: .*{message}"):
        datasets.eye_pipeline([{"image": PICTURES[0].pixels} | fields])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"box": [1, 2, 3]}, "box has the shape"),
        ({"box": [1, 2, np.inf, 4]}, "not finite"),
        ({"landmarks": np.zeros((6, 2))}, r"\(29, 2\)"),
        ({"side": "L"}, "'left', 'right' or None"),
        ({"glasses": "no"}, "True, False or None"),
        ({"attributes": {"age": "Young"}}, "one of: young, old"),
    ],
)
def test_a_malformed_label_stops_the_pipeline_from_being_made(fields, message):
    picture = LabelledImage(Path("a.png"), [EyeLabel([10, 10, 50, 30])], pixels=PICTURES[0].pixels)
    vars(picture.eyes[0]).update(fields)
    with pytest.raises(InputError, match=f"a.png: .*{message}"):
        datasets.eye_pipeline([picture], attributes={"age": ["young", "old"]})


def test_two_workers_make_the_batches_of_one_across_epochs():
    one, two = (datasets.eye_pipeline(PICTURES, 2, 3, seed=5, first_step=1, workers=count) for count in (1, 2))
    assert same([*one, *one], [*two, *two])


def test_a_workers_error_comes_in_its_turn():
    batches = in_order(partial(operator.floordiv, 12), -3, 2)
    assert list(islice(batches, 3)) == [-4, -6, -12]
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_a_script_with_no_main_guard_runs_once_and_its_workers_end_with_it(tmp_path):
    """Even if it cleans nothing up. They hold its standard error, so `run` waits for them too."""
    code = (
        "import os, meleye.pipelines.workers as w; b = w.in_order(abs, 7, 2); print(next(b), flush=True); os._exit(3)"
    )
    (tmp_path / "script.py").write_text(code)
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (3, "7\n", "")
