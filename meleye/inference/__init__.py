"""Running trained networks on pictures and video, without Keras."""
