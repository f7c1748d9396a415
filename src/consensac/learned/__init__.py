"""Neural-guided sampling: NG-RANSAC and NG-DSAC (Brachmann and Rother, ICCV 2019).

The public names are listed in `__init__.pyi`. Only those for training need PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
