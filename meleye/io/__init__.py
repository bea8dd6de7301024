"""Reading, drawing on and writing pictures and video."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["drawing", "files", "images", "video"])
