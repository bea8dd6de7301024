"""Turning MEL-YOLO's confidence into a probability, in the weights, so that every exported file carries it."""

from collections.abc import Sequence

import keras
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from meleye.core import grid
from meleye.core.grid import Predicted, Target
from meleye.core.labels import LabelledImage
from meleye.layers import AnchorDecoder, SideDecoder
from meleye.models.graph import parts_of
from meleye.pipelines.eyes import crop_batch
from meleye.pipelines.sampler import EyeSampler, HardNegative

_BATCH_SIZE = 64
_GAINS = (0.5, 4.0)
_PULL = 2.0  # toward no change, as the number of crops that it is worth


def calibrate(
    model: keras.Model,
    images: Sequence[LabelledImage],
    weights: Sequence[float] | None = None,
    hard_negatives: Sequence[HardNegative] = (),
    crops: int = 512,
) -> float:
    """Scale the confidence of a MEL-YOLO `model` in place (temperature scaling), and give that factor.

    The focal loss leaves a confidence too near a half. Afterwards it is the probability that a crop of `images` holds
    an eye, if as many crops do as do not. Call it after training, and before saving.
    """
    sampler, rng = EyeSampler(images, weights, hard_negatives), np.random.default_rng(0)
    size = grid.SMALL_ZOOM_SIZE
    cells = grid.cells(*size)
    central = (np.abs(cells[:, :2] - np.divide(size, 2)) < np.divide(size, 4) + 1).all(1) & (
        cells[:, 2] == grid.STRIDES[0]
    )
    parts = parts_of(model)
    detector = keras.Model(parts.image, parts.predictions)  # without what a user has added
    logits, labels = [], []
    for _ in range(-(-crops // _BATCH_SIZE)):
        inputs, targets = crop_batch(sampler, _BATCH_SIZE, size, rng)
        if detector.input_shape[-1] == 1:
            inputs = inputs.mean(-1, keepdims=True)
        targets = targets[:, central]
        is_eye = (targets[..., Target.OBJECT] > targets[..., Target.TURNED]).any(1)
        is_empty = (targets[..., Target.OBJECT_WEIGHT] > targets[..., Target.OBJECT]).all(1)
        best = detector.predict_on_batch(inputs)[:, central, Predicted.CONFIDENCE].max(1)
        known = np.flatnonzero(is_eye | is_empty)
        logits += np.take(best, known).tolist()
        labels += np.take(is_eye, known).tolist()
    gain = temperature_gain(np.array(logits), np.array(labels, bool))
    for layer in _box_branches(model):
        kernel, shift = layer.get_weights()
        kernel[..., Predicted.CONFIDENCE] *= gain
        shift[Predicted.CONFIDENCE] *= gain
        layer.set_weights([kernel, shift])
    return gain


def _box_branches(model: keras.Model) -> list[keras.layers.Conv2D]:
    """The convolutions that give the confidences, also in a model that wraps the detector."""
    decoders = [layer for layer in model.layers if isinstance(layer, AnchorDecoder | SideDecoder)]
    boxes = [keras.tree.flatten(decoder.input)[0] for decoder in decoders]
    own = [one for one in model.layers if isinstance(one, keras.layers.Conv2D) and any(one.output is b for b in boxes)]
    return own + [layer for inner in model.layers if isinstance(inner, keras.Model) for layer in _box_branches(inner)]


def temperature_gain(logits: np.ndarray, labels: np.ndarray) -> float:
    """The factor under which (n,) `logits` best predict boolean `labels`, with both classes weighted alike."""
    positives = int(labels.sum())
    fewer = min(positives, len(labels) - positives)
    margins, weights = np.where(labels, logits, -logits), fewer / np.where(labels, positives, len(labels) - positives)
    return float(
        minimize_scalar(lambda gain: _PULL * (gain - 1) ** 2 - weights @ log_expit(gain * margins), bounds=_GAINS).x
    )
