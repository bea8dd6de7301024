"""What a model costs: parameters and arithmetic."""

import math

import keras

from meleye.models.loading import grid_layers


def count_parameters(model: keras.Model) -> int:
    """The trained ones, as papers count them: without normalisation's running statistics."""
    return sum(math.prod(weight.shape) for weight in model.weights if weight.name not in ("mean", "variance"))


def count_flops(model: keras.Model, size: tuple[int, int]) -> int:
    """Two for each multiply-add of a convolution, on one input of `size` (width, height). The rest is a few percent."""
    import tensorflow as tf  # here, so that the models build on Keras's other backends without it

    heads = keras.Model(model.inputs[0], [layer.input for layer in grid_layers(model)])
    heads.input_spec = None
    signature = tf.TensorSpec((1, size[1], size[0], model.inputs[0].shape[-1]))
    graph = tf.function(lambda image: heads(image), autograph=False).get_concrete_function(signature).graph
    total = 0
    for operation in graph.get_operations():
        if operation.type in ("Conv2D", "DepthwiseConv2dNative"):
            _, rows, columns, _ = operation.outputs[0].shape
            total += 2 * rows * columns * math.prod(operation.inputs[1].shape)
    return total
