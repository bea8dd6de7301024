"""The optimiser of meleye's recipes. It is registered with the losses, since a saved model names both."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("meleye")
class ScheduledAdam(keras.optimizers.Adam):
    """Adam on a schedule, whose weight decay touches kernels only, also once it has been saved and loaded.

    Setting its rate, as `ReduceLROnPlateau` does, scales the rest of the schedule. Keras's own Adam refuses that.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
        self._rate_scale: Any = None

    def build(self, variables: list[keras.Variable]) -> None:
        if not self.built:
            super().build(variables)
            self._rate_scale = self.add_variable((), "ones", "float32", "only_first_replica", name="rate_scale")

    @property
    def learning_rate(self) -> Any:
        rate = super().learning_rate
        return rate if self._rate_scale is None else rate * self._rate_scale.value

    @learning_rate.setter
    def learning_rate(self, rate: Any) -> None:
        if self._rate_scale is None:
            keras.optimizers.Adam.learning_rate.fset(self, rate)
        else:
            self._rate_scale.assign(ops.divide_no_nan(ops.cast(rate, "float32"), super().learning_rate))

    def load_own_variables(self, store: Any) -> None:
        stored = {key: store[key] for key in store.keys()}  # noqa: SIM118  # it is no dict
        if self.built and len(stored) == len(self.variables) - 1:  # a checkpoint of Keras's Adam
            stored[str(len(stored))] = 1.0
        super().load_own_variables(stored)
