"""TensorFlow, for the commands that need it."""

from meleye.core.quiet import without_banners


def import_tensorflow_quietly() -> None:
    with without_banners():
        import tensorflow as tf

        tf.config.list_physical_devices()  # looking for a GPU has a banner of its own
    tf.get_logger().setLevel("ERROR")
