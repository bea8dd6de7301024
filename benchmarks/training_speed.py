"""Measures the training table of docs/results.md: `python benchmarks/training_speed.py`."""

import time
from contextlib import nullcontext
from unittest import mock

import keras
import tensorflow as tf
from doc_tables import markdown, put
from keras import ops

import meleye
from meleye.layers import ConvNorm, freeze_normalisation

STEPS = 20


def stock_call(self, x, training=False):
    """The operations of Keras's own `BatchNormalization` and Mish."""
    x = self._convolve(x, self.kernel)
    mean, variance = ops.moments(x, [0, 1, 2])
    x = ops.batch_normalization(x, mean, variance, -1, self.beta, self.gamma)
    return keras.activations.get(self.activation)(x)


def crops_per_second(batches: tf.data.Dataset, frozen: bool) -> float:
    model = meleye.build_mel_yolo()
    if frozen:
        freeze_normalisation(model)
    model.compile(meleye.training.cosine_adam(1000), meleye.losses.MelYoloLoss(), jit_compile=False)
    model.fit(batches.take(2), verbose=0, shuffle=False)
    start = time.process_time()
    model.fit(batches, verbose=0, shuffle=False)
    return 32 * STEPS / (time.process_time() - start)


if __name__ == "__main__":
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    crops = meleye.datasets.eye_pipeline(meleye.datasets.synthetic_eyes(8))
    batches = tf.data.Dataset.from_tensors(next(iter(crops))).repeat(STEPS)
    rows = []
    for name, patch, frozen in (
        ("Keras's normalisation and Mish", mock.patch.object(ConvNorm, "call", stock_call), False),
        ("`ConvNorm`: fused normalisation, Mish with one sigmoid", nullcontext(), False),
        ("and frozen statistics, as in fine-tuning", nullcontext(), True),
    ):
        with patch:
            rows.append([name, f"{crops_per_second(batches, frozen):.0f}"])
    put("results.md", "training", markdown(["layers", "128×96 crops a CPU second"], rows))
