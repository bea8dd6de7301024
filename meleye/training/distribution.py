"""Training on several devices or machines, with `tf.distribute`."""

import os
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from meleye.core.errors import InputError
from meleye.training.settings import Stage
from meleye.training.stages import BatchSource, fit_remaining


def choose_strategy() -> tf.distribute.Strategy:
    """Several machines if `TF_CONFIG` is set, else all of this machine's GPUs, else one device.

    Call it before TensorFlow does anything else. With `TF_CONFIG`, it waits until every worker has started.
    """
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(
                f"TF_CONFIG cannot be used: {error}. Unset it, or give it in the form "
                '{"cluster": {"worker": ["HOST:PORT", "HOST:PORT"]}, "task": {"type": "worker", "index": 0}}.'
            ) from None
    if len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def spans_machines(strategy: tf.distribute.Strategy) -> bool:
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this is the one process that validates and saves."""
    return strategy.extended.should_checkpoint


def count_devices(strategy: tf.distribute.Strategy) -> int:
    """Those of this machine."""
    return len(strategy.extended.worker_devices) if spans_machines(strategy) else strategy.num_replicas_in_sync


def name_devices(strategy: tf.distribute.Strategy) -> str:
    """What this machine trains on, such as "2 × NVIDIA H100"."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return "CPU"
    name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU")
    return name if count_devices(strategy) == 1 else f"{count_devices(strategy)} × {name}"


def own_share(strategy: tf.distribute.Strategy) -> tuple[int, int]:
    """This process's place among the workers, and their number."""
    if not spans_machines(strategy):
        return 0, 1
    devices = count_devices(strategy)
    replicas = strategy.experimental_distribute_values_from_function(lambda replica: replica.replica_id_in_sync_group)
    return int(strategy.experimental_local_results(replicas)[0]) // devices, strategy.num_replicas_in_sync // devices


def _follow_chief(strategy: tf.distribute.Strategy, variables: Sequence[keras.Variable]) -> None:
    """Give every worker the chief's values, since only the chief has the checkpoint."""
    own = tf.concat([tf.reshape(tf.cast(variable.numpy(), tf.float64), [-1]) for variable in variables], 0)
    shares = strategy.experimental_distribute_values_from_function(
        lambda replica: own if replica.replica_id_in_sync_group == 0 else tf.zeros_like(own)
    )
    chiefs = tf.split(strategy.reduce("SUM", shares, axis=None), [variable.numpy().size for variable in variables])
    for variable, values in zip(variables, chiefs, strict=True):
        variable.assign(tf.reshape(tf.cast(values, variable.dtype), variable.shape))


def fit(model: keras.Model, stage: Stage, batches_from: BatchSource, callbacks: list[keras.callbacks.Callback]) -> None:
    """For `train_stage`: `fit_remaining` under the model's strategy. All workers must call this."""
    strategy = model.distribute_strategy
    if not spans_machines(strategy):
        fit_remaining(model, stage, batches_from, callbacks, verbose=0)
        return
    _follow_chief(strategy, [*model.weights, *model.optimizer.variables])
    done = int(model.optimizer.iterations.numpy())
    if done < stage.steps:
        fit_on_workers(model, batches_from(done), range(done // stage.steps_per_epoch, stage.epochs), callbacks)


def fit_on_workers(
    model: keras.Model, batches: tf.data.Dataset, epochs: range, callbacks: Sequence[keras.callbacks.Callback]
) -> None:
    """`model.fit` for `MultiWorkerMirroredStrategy`, under which Keras 3's own fails.

    `batches` are this worker's own, an epoch long. Each is split between its devices.
    """
    strategy = model.distribute_strategy
    steps, devices = len(batches), count_devices(strategy)
    parts = batches.flat_map(lambda x, y: tf.data.Dataset.range(devices).map(lambda n: (x[n::devices], y[n::devices])))
    distributed = strategy.distribute_datasets_from_function(lambda _: parts)
    events = keras.callbacks.CallbackList(list(callbacks), model=model, epochs=epochs.stop, steps=steps)

    @tf.function(autograph=False)
    def train_step(iterator: Any, version: int) -> dict[str, Any]:
        """Traced anew for each `version`: like `fit`, it heeds a callback that remakes the model's train function."""
        logs = strategy.run(model.train_step, args=(next(iterator),))
        return {name: strategy.reduce("MEAN", value, axis=None) for name, value in logs.items()}

    events.on_train_begin()
    for epoch in epochs:
        model.reset_metrics()
        events.on_epoch_begin(epoch)
        iterator = iter(distributed)
        for step in range(steps):
            logs = train_step(iterator, id(model.train_function))
            events.on_train_batch_end(step, logs)
        events.on_epoch_end(epoch, logs)
    events.on_train_end()
