"""Running a network, whatever file or model it came from. Only `conversion` and `live` import Keras."""
