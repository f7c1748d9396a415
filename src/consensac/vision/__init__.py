"""From photographs to answers. Every function takes file paths, or grey, RGB or RGBA arrays.

The public names are listed in `__init__.pyi`.
"""

from consensac.lazy import names_from_stub

__getattr__, __dir__, __all__ = names_from_stub(__name__, __file__)
