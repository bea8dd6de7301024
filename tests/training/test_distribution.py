"""Devices and clusters are fixed when TensorFlow starts, so these run in processes of their own."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import meleye
from meleye.training import distribution
from meleye.training.stages import read_log

ONE_DEVICE_AND_TWO = """
import sys
import keras, numpy as np, tensorflow as tf
import meleye
from meleye.layers import freeze_normalisation

tiny, out = sys.argv[1:]
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
eyes = meleye.datasets.synthetic_eyes(8, size=(160, 120))
batches = meleye.datasets.eye_pipeline(eyes, 16, steps=3, zoomed=False).cache()
list(batches)  # fills the cache, so that both get the same batches
found = {}
strategies = {"one": tf.distribute.get_strategy(), "two": tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])}
for name, strategy in strategies.items():
    with strategy.scope():
        model = meleye.load_model(tiny)
        start = np.concatenate([weight.ravel() for weight in model.get_weights()])
        freeze_normalisation(model)  # each device would normalise by its own half
        # Not Adam, which would hide gradients that are twice too large.
        model.compile(keras.optimizers.SGD(1e-3), meleye.losses.MelYoloLoss())
    metrics = meleye.callbacks.DetectionMetrics(eyes[:1])
    found[name + "_loss"] = model.fit(batches, callbacks=[metrics], shuffle=False, verbose=0).history["loss"]
    found[name] = np.concatenate([weight.ravel() for weight in model.get_weights()]) - start
np.savez(out, **found)
"""

WORKER = """
import sys
from dataclasses import replace
import numpy as np
import meleye
from meleye.datasets import batches
from meleye.training import Settings, distribution, train

tiny, labels, out, report = sys.argv[1:]
seen, sampler, fit = {}, batches.EyeSampler, distribution.fit

def watch_sampler(images, *arguments):
    seen["pictures"] = [image.path.name for image in images if image.path.is_relative_to(labels)]
    return sampler(images, *arguments)

def watch_fit(model, stage, batches_from, callbacks):
    fit(model, replace(stage, steps=stage.steps // 2), batches_from, callbacks)
    if not distribution.is_chief(model.distribute_strategy):  # as after a restart: only the chief has a checkpoint
        model.set_weights([np.random.rand(*weight.shape) for weight in model.get_weights()])
        model.optimizer.iterations.assign(0)
    fit(model, stage, lambda step: batches_from(seen.setdefault("first_step", step)), callbacks)
    seen["weights"] = np.concatenate([weight.ravel() for weight in model.get_weights()])

batches.EyeSampler, distribution.fit = watch_sampler, watch_fit
train(meleye.datasets.load(labels), out, settings=Settings(tiny, None, 2, 5, 8, 0.02))
np.savez(report, **seen)
"""


def test_two_devices_take_the_same_steps_as_one(tiny_file, tmp_path):
    subprocess.run([sys.executable, "-c", ONE_DEVICE_AND_TWO, tiny_file, tmp_path / "found.npz"], check=True)
    found = np.load(tmp_path / "found.npz")
    assert np.abs(found["one"]).max() > 1e-3
    np.testing.assert_allclose(found["two"], found["one"], rtol=1e-2, atol=1e-6)
    assert found["two_loss"] == pytest.approx(found["one_loss"], rel=1e-4)


def test_two_workers_share_the_pictures_and_resume_from_the_chief_who_alone_saves(tiny_file, labels, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (first, second)]}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, tiny_file, labels, tmp_path / f"run{n}", tmp_path / f"{n}.npz"],
            env=os.environ
            | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": n}})}
            | {"no_grpc_proxy": "127.0.0.1"},
        )
        for n in range(2)
    ]
    try:
        assert [worker.wait(400) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()

    chief, other = (np.load(tmp_path / f"{n}.npz") for n in range(2))
    assert (len(chief["pictures"]), len(other["pictures"]), len({*chief["pictures"], *other["pictures"]})) == (6, 6, 12)
    assert chief["first_step"] == other["first_step"] == 5
    np.testing.assert_array_equal(chief["weights"], other["weights"])
    _, first_epoch, second_epoch = read_log(tmp_path / "run0/log.csv")
    assert second_epoch["landmark_loss"] < first_epoch["landmark_loss"]
    assert (tmp_path / "run0/model.tflite").exists()
    assert not (tmp_path / "run1").exists()


def test_a_broken_tf_config_is_named(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", "{cluster")
    with pytest.raises(meleye.InputError, match="TF_CONFIG cannot be used"):
        distribution.choose_strategy()
