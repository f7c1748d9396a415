"""Compare methods over many seeded runs, as in appendix B of Lebeda's thesis (Robust Sampling Consensus, 2013).

The public names are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
