"""Compare methods over many seeded runs, as in appendix B of Lebeda's thesis (Robust Sampling Consensus, 2013).

The public names are listed in `__init__.pyi`.
"""

from consensac.lazy import names_from_stub

__getattr__, __dir__, __all__ = names_from_stub(__name__, __file__)
