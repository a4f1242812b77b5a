"""Groups of rows as numbers, and their moments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]


def codes(table: pd.DataFrame, columns: Sequence[str]) -> Codes:
    """Number the distinct rows of some columns from 0, in order of first appearance."""
    each = [pd.factorize(table[name], use_na_sentinel=False)[0] for name in columns]
    return each[0] if len(each) == 1 else crossed(np.zeros(len(table), dtype=np.intp), *each)


def crossed(first: Codes, *others: Codes) -> Codes:
    """Number the combinations of some codes that occur."""
    for other in others:
        first = pd.factorize(first * (other.max(initial=0) + 1) + other)[0]
    return first


def first_rows(groups: Codes) -> Codes:
    """The position of each group's first row, for groups numbered from 0 without gaps."""
    first = np.full(groups.max(initial=-1) + 1, len(groups))
    np.minimum.at(first, groups, np.arange(len(groups)))
    return first


def ranks_within(groups: Codes, keys: Codes) -> Codes:
    """Each row's position in its group, in the order of `keys`."""
    return pd.Series(keys).groupby(groups).rank("first").to_numpy(dtype=np.intp) - 1


def is_constant(values: Floats) -> bool:
    """To within rounding."""
    return bool(np.ptp(values) <= 1e-14 * np.abs(values).max())


def group_moments(values: Floats, groups: Codes, size: int = 0) -> tuple[Codes, Floats, Floats]:
    """The count, mean and variance of each group, skipping NaN; NaN where a group has too few."""
    size = max(size, int(groups.max(initial=-1)) + 1)
    if (missing := np.isnan(values)).any():
        values, groups = values[~missing], groups[~missing]
    counts = np.bincount(groups, minlength=size)
    with np.errstate(invalid="ignore"):
        means = np.bincount(groups, values, size) / counts
        squares = np.bincount(groups, (values - means[groups]) ** 2, size)
    return counts, means, np.where(counts > 1, squares / np.maximum(counts - 1, 1), np.nan)


def pooled_variance(counts: Codes, variances: Floats) -> float:
    """The variance within groups; NaN if no group has two values."""
    replicated = counts > 1
    if not replicated.any():
        return np.nan
    return float(np.average(variances[replicated], weights=counts[replicated] - 1))
