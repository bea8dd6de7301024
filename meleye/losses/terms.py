"""Losses that are sums of named terms, logging those terms apart, and pieces that the terms share."""

from typing import Any

import keras
from keras import ops


class SumOfTerms(keras.losses.Loss):
    """A loss whose subclass names its `TERMS` and computes them in `terms`."""

    TERMS: tuple[str, ...] = ()

    def terms(self, y_true: Any, y_pred: Any) -> dict[str, Any]:
        """Each weighted term, with shape (batch,)."""
        raise NotImplementedError

    def call(self, y_true: Any, y_pred: Any) -> Any:
        # One value an image: a scalar would skip Keras's scaling between replicas.
        return sum(self.terms(y_true, y_pred).values())

    def metrics(self) -> list["LossTerm"]:
        """For `model.compile(metrics=...)`: logs each term as `<term>_loss`."""
        return [LossTerm(self, term) for term in self.TERMS]


@keras.saving.register_keras_serializable("meleye")
class LossTerm(keras.metrics.Mean):
    """The running mean of one term of a loss."""

    def __init__(self, loss: SumOfTerms, term: str, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name=name or f"{term}_loss", dtype=dtype)
        self.loss = loss
        self.term = term

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        super().update_state(self.loss.terms(y_true, y_pred)[self.term], sample_weight)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"loss": keras.saving.serialize_keras_object(self.loss), "term": self.term}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "LossTerm":
        return cls(**config | {"loss": keras.saving.deserialize_keras_object(config["loss"])})


def rows_at(table: Any, indices: Any) -> Any:
    """(batch, m, columns): the rows of each image's (n, columns) table at its (m,) indices."""
    batch, count = ops.shape(table)[:2]
    return ops.take(ops.reshape(table, (-1, table.shape[-1])), indices + count * ops.arange(batch)[:, None], axis=0)


def length(vectors: Any, rounding: float) -> Any:
    """Along the last axis. It is rounded off within `rounding` of 0, where the true length has no gradient."""
    return ops.sqrt(ops.sum(ops.square(vectors), axis=-1) + rounding**2) - rounding


def focal_bce(label: Any, logit: Any, floor: float) -> Any:
    """Binary cross-entropy, weighted by `floor` plus the squared error of the probability."""
    focus = floor + ops.square(ops.sigmoid(logit) - label)
    return focus * (ops.softplus(logit) - label * logit)
