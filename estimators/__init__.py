"""What to compare: penalised regression as scikit-learn estimators."""

import lazy_loader

SIMDOE_WARM_UP = "warm_up"  # a study's worker calls it, so that no task pays for compilation
READS_DATA_ONLY = True  # so a study needn't copy the data for these

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
