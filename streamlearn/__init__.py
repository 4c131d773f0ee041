"""Learn from streams by best-first merging of local models.

The public names are listed in `__init__.pyi` and imported on first use, so a program pays only for
the parts it touches.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
