"""Finding a detector's parts in a Keras model, which a user may have wrapped or given further heads."""

from dataclasses import replace
from typing import Any, NamedTuple

import keras

from meleye.core.errors import InputError
from meleye.core.grid import Predicted
from meleye.core.network import Description
from meleye.layers import Centers, FinderGrid, GridDecoder, Standardise

# Before the detector, these do nothing that its own scaling and standardising would not do.
_IDLE = ("Identity", "Resizing", "Dropout", "GaussianNoise", "Random")


class Parts(NamedTuple):
    """The tensors of a detector's graph, with nested models laid flat."""

    image: Any  # (batch, h, w, channels), standardised
    levels: list[Any]  # (batch, h, w, columns) before each grid, finest first
    predictions: Any  # the detector's own output
    outputs: dict[str, Any]  # the model's other outputs, by name

    def heads(self) -> keras.Model:
        """What an exported file computes."""
        return keras.Model(self.image, [*self.levels, *self.outputs.values()])


def parts_of(model: keras.Model, copy: bool = False, image: Any = None) -> Parts:
    """`model`'s layers applied to `image`, by default a new input. With `copy`, float32 copies of them instead."""
    grids = _grids(model)
    image = keras.Input((None, None, _channels(model)), name="image") if image is None else image
    copies: dict[int, keras.layers.Layer] = {}
    levels: dict[int, Any] = {}
    decoded: list[Any] = []

    def apply(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(layer, keras.Model) and (
            grid_layers(layer) or isinstance(layer, keras.Function | keras.Sequential)
        ):
            return run(layer, args[0])
        if isinstance(layer, Standardise) and args[0] is not image:
            raise InputError(
                f"{model.name} changes its pictures before the detector in it sees them, which an exported file "
                "cannot do. Give the detector itself, and change the pictures beforehand."
            )
        if isinstance(layer, Standardise) or (args and args[0] is image and _is_idle(layer)):
            return image
        result = copied(layer, *args, **kwargs) if copy and isinstance(layer, keras.Layer) else layer(*args, **kwargs)
        if layer in grids:
            levels[layer.stride] = args[0]
        joins = isinstance(layer, keras.layers.Concatenate) and all(_is_in(part, decoded) for part in args[0])
        if layer in grids or isinstance(layer, Centers) or joins:
            decoded.append(result)
        return result

    def copied(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if id(layer) not in copies:
            taken = {other.name for other in copies.values()}  # a wrapper may use a name again
            name = f"{layer.name}_{len(copies)}" if layer.name in taken else layer.name
            copies[id(layer)] = type(layer).from_config(layer.get_config() | {"dtype": "float32", "name": name})
        result = copies[id(layer)](*args, **kwargs)
        copies[id(layer)].set_weights(layer.get_weights())
        return result

    def run(inner: keras.Model, inputs: Any) -> Any:
        if isinstance(inner, keras.Sequential):
            for layer in inner.layers:
                inputs = apply(layer, inputs)
            return inputs
        if not isinstance(inner, keras.Function):
            raise InputError(f"{inner.name} is a subclassed model, which has no graph. Give the detector itself.")
        return inner._run_through_graph(inputs, operation_fn=lambda operation: operation, call_fn=apply)

    results = run(model, image)
    if not isinstance(results, dict):
        names = getattr(model, "output_names", [model.layers[-1].name])
        flat = keras.tree.flatten(results)
        results = dict(zip(names if len(set(names)) == len(flat) else _numbered(flat), flat, strict=True))
    outputs = {name: result for name, result in results.items() if not _is_in(result, decoded)}
    return Parts(image, [levels[grid.stride] for grid in grids], decoded[-1], outputs)


def cut_at_grid(model: keras.Model) -> keras.Model:
    """`model` from standardised input up to its grids: (batch, h, w, columns) a level, then any added outputs."""
    return parts_of(model).heads()


def describe(model: keras.Model) -> Description:
    is_free = any(getattr(layer, "free_weights", False) for layer in model._flatten_layers())
    return replace(_describe_outputs(model), free_weights=is_free)


def _describe_outputs(model: keras.Model) -> Description:
    grids, outputs = _grids(model), tuple(parts_of(model).outputs)
    common = tuple(layer.stride for layer in grids), _channels(model)
    if isinstance(grids[0], FinderGrid):
        return Description(model.name, "finder", *common, outputs=outputs)
    if not isinstance(grids[0], GridDecoder):
        return Description(model.name, "faces", *common, outputs=outputs)
    columns = Predicted.without_attributes(grids[0].output.shape[-1])
    has = columns >= Predicted.COLUMNS, columns > Predicted.COLUMNS
    return Description(model.name, "eyes", *common, *has, dict(grids[0].attributes), outputs)


def grid_layers(model: keras.Model) -> list[keras.layers.Layer]:
    """The layers that place a detector's cells on their grids, finest first."""
    layers = model._flatten_layers() if isinstance(model, keras.Model) else ()
    found = [layer for layer in layers if getattr(layer, "places_on_grid", False)]
    return sorted(found, key=lambda layer: layer.stride)


def task_of(model: keras.Model) -> str:
    """What a detector finds: `"eyes"` or `"faces"`."""
    return "eyes" if isinstance(_grids(model)[0], GridDecoder) else "faces"


def _grids(model: keras.Model) -> list[keras.layers.Layer]:
    grids = grid_layers(model)
    if len({layer.stride for layer in grids}) < len(grids):
        raise InputError(f"{model.name} holds several detectors. Give one of them at a time.")
    if grids:
        return grids
    name = f"The model {model.name!r}" if isinstance(model, keras.Model) else f"A {type(model).__name__}"
    raise InputError(f"{name} is no meleye detector. Give a model file, or one from meleye.models.build(name).")


def _channels(model: keras.Model) -> int:
    inputs = getattr(model, "inputs", [])
    if len(inputs) != 1:
        raise InputError(f"{model.name} is no functional model of one picture. Give the detector that is in it.")
    return inputs[0].shape[-1]


def _is_idle(layer: Any) -> bool:
    if isinstance(layer, keras.layers.Rescaling):
        return isinstance(layer.scale, int | float) and layer.scale > 0
    return type(layer).__module__.startswith("keras.") and type(layer).__name__.startswith(_IDLE)


def _is_in(tensor: Any, tensors: list[Any]) -> bool:
    return any(tensor is other for other in tensors)  # `==` would add an operation


def _numbered(outputs: list[Any]) -> list[str]:
    return [f"output{number}" for number in range(len(outputs))]
