"""How well a design covers its space."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _simdoe.limits import check_limit

from ._values import MAX_SPREAD_VALUES
from .factors import Factor, factors_of, to_unit
from .search.layout import euclidean

MAX_POINTS = 200_000  # the discrepancy is a sum over all pairs


def quality(
    designs: pd.DataFrame | Mapping[str, pd.DataFrame], factors: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """A row for each design: `points`, `min_distance`, `discrepancy` and `max_correlation`.

    All are taken on the unit cube of `factors`, over those that vary. Without `factors`, each
    numeric column runs from its least to its greatest value over all the designs.

    `min_distance` is between the two closest points, and larger is better. `discrepancy` is the
    centred L2 discrepancy of the ordered factors (Hickernell, 1998), the square root of what
    `scipy.stats.qmc.discrepancy` gives. `max_correlation` is the largest absolute correlation
    between two factors, taking a categorical factor one category at a time. Smaller is better
    for both. A measure that is undefined for a design is NaN.

    >>> from doe import full_factorial
    >>> quality(full_factorial({"a": [0, 1], "b": [0, 1]})).round(2)
       design  points  min_distance  discrepancy  max_correlation
    0  design       4           1.0         0.45              0.0
    """
    named = dict(designs) if isinstance(designs, Mapping) else {"design": designs}
    checked = factors_of(list(named.values()), factors)
    largest, mend = max(map(len, named.values())), "Assess a sample of its rows."
    check_limit("The design's number of points", largest, MAX_POINTS, mend)
    check_limit("The design's points × factors", largest * len(checked), MAX_SPREAD_VALUES, mend)
    ordered = {name: factor for name, factor in checked.items() if factor.ordered}
    return pd.DataFrame(
        {
            "design": name,
            "points": len(design),
            "min_distance": _min_distance(euclidean(checked, design)),
            "discrepancy": _discrepancy(to_unit(ordered, design)),
            "max_correlation": _max_correlation(checked, design),
        }
        for name, design in named.items()
    )


def _min_distance(points: NDArray[np.float64]) -> float:
    from scipy.spatial import KDTree

    if len(points) < 2:
        return np.nan
    if pd.DataFrame(points).duplicated().any():  # these would make the tree quadratic
        return 0.0
    tree = KDTree(points)
    # A first bound from a few points lets the tree skip nearly all of the other searches.
    bound = tree.query(points[:100], k=[2])[0].min()
    return float(min(bound, tree.query(points, k=[2], distance_upper_bound=bound)[0].min()))


def _discrepancy(unit: NDArray[np.float64]) -> float:
    from ._discrepancy import centred_discrepancy

    return centred_discrepancy(unit) if unit.size else np.nan


def _max_correlation(factors: Mapping[str, Factor], design: pd.DataFrame) -> float:
    parts = [euclidean({name: factor}, design) for name, factor in factors.items()]
    parts = [part[:, np.ptp(part, axis=0) > 0] for part in parts]
    owners = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    between = owners[:, None] != owners
    if not between.any():
        return np.nan
    return float(np.abs(np.corrcoef(np.hstack(parts), rowvar=False))[between].max())
