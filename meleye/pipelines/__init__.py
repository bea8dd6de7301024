"""From labelled pictures to training batches, in NumPy and OpenCV. `meleye.datasets` wraps them in `tf.data`."""
