"""TensorFlow, for the commands that need it."""

from meleye.core.errors import InputError
from meleye.core.quiet import without_banners


def import_tensorflow_quietly() -> None:
    with without_banners():
        try:
            import tensorflow as tf
        except ModuleNotFoundError as error:  # an install for inference alone
            raise InputError("This command needs TensorFlow. Install it with: pip install tensorflow") from error
        tf.config.list_physical_devices()  # looking for a GPU has a banner of its own
    tf.get_logger().setLevel("ERROR")
