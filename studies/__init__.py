"""Run a simulation study, store its results and report on them."""

import lazy_loader

from ._siblings import check_siblings

check_siblings()

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
