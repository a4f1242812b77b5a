"""From the fitted contrast to a winner at each point."""

import numbers

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from _simdoe.description import Better

from .contrast import Contrast
from .process import Floats
from .surface import Surface

UNDECIDED = "undecided"
MOST_MISSING = 0.5


def verdicts(
    surface: Surface, x: Floats, contrast: Contrast, better: Better, level: float
) -> pd.DataFrame:
    """The table of `Refinement.compare`."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    with threadpool_limits(1):
        mean, se = surface.predict(x)
    reach = special.ndtri(0.5 + level / 2) * se
    lead = mean if better == "higher" else -mean
    missing = surface.sample.missing(x)
    decided = (np.abs(mean) > reach) & (missing <= MOST_MISSING)
    leader = np.where(lead > 0, contrast.first, contrast.second)
    return pd.DataFrame(
        {
            "mean": mean,
            "se": se,
            "low": mean - reach,
            "high": mean + reach,
            "chance": special.ndtr(lead / se),
            "winner": np.where(decided, leader, UNDECIDED),
            "missing": missing,
        }
    )
