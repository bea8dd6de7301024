"""Finding eyes and faces in a picture, and counting blinks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["blinks", "settings"])
