"""Predicts and trains on the backend in KERAS_BACKEND, and prints what it got."""

import json

import keras
import numpy as np

from meleye import layers, losses
from meleye.core.anchors import cell_anchors
from meleye.models import eyes, faces
from meleye.pipelines.targets import eye_targets, finder_targets
from meleye.pipelines.tile import TrainingEye
from meleye.training.stages import cosine_adam

COLOURS = {"iris_colour": ["blue", "brown"]}


def backbone(x, activation):
    fine = layers.ConvNorm(4, 3, 16, activation)(x)
    return [fine, layers.DSSandglass(4, 2, 2, activation)(fine)]


def results():
    """From one tiny model with an output for each loss, since JAX takes seconds to compile each."""
    eye = TrainingEye(np.array([10.0, 20, 50, 40]), np.linspace([15, 25], [45, 35], 29), "left", glasses=False)
    eye.attributes = {"iris_colour": "blue"}
    labels, face = ([eye], np.zeros((0, 4)), (64, 64)), np.array([[30, 30, 50, 56, 1]], np.float32)
    targets = [eye_targets(*labels, COLOURS), finder_targets(*labels), face, face]

    detector = eyes.build_on_backbone("eyes", backbone, "mish", extended=True, attributes=COLOURS)
    features = detector.get_layer("pyramid").output
    proposals = layers.FinderGrid(16)(keras.layers.Dense(14)(features))
    level = faces.Level(layers.CReLU()(features), 8, cell_anchors([64], 8))
    found_faces = faces.face_head([level], 1, center_loss=True)
    model = keras.Model(detector.input, [detector.output, proposals, found_faces, keras.layers.Identity()(found_faces)])
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0.1, 0.3, weight.shape))

    every_loss = [losses.MelYoloLoss(), losses.FinderLoss(), losses.FaceYoloLoss(), losses.FaceQualityLoss()]
    model.compile(cosine_adam(10, 1e-2), every_loss, run_eagerly=keras.backend.backend() != "jax")
    pictures = rng.integers(256, size=(1, 60, 64, 3), dtype=np.uint8)
    predictions = model.predict(pictures, verbose=0)
    history = model.fit(pictures, [one[None] for one in targets], epochs=2, shuffle=False, verbose=0).history
    return {"losses": history["loss"], "predictions": [value for rows in predictions for value in rows[0, 3].tolist()]}


if __name__ == "__main__":
    print(json.dumps(results()))
