"""Neural-guided sampling: NG-RANSAC and NG-DSAC (Brachmann and Rother, ICCV 2019).

The public names are listed in `__init__.pyi`. Only those for training need PyTorch.
"""

from consensac.lazy import names_from_stub

__getattr__, __dir__, __all__ = names_from_stub(__name__, __file__)
