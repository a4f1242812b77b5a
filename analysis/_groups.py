"""Groups of rows as numbers, and the groups of design points that are no separate evidence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ._means import Codes

_FEWEST_SITES = 10  # fewer are taken as the levels of a factorial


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


def stream_codes(
    table: pd.DataFrame, points: Codes, factors: Sequence[str] | None = None
) -> Codes | None:
    """For each point, a number that it shares with those that err with it; None if none do.

    Points err together if they share their random numbers, or are one point of a sampled design
    that was crossed with other factors: all that a model misses there is then repeated. Without
    `factors`, they are the columns that are the same in each point's first and last row.
    """
    first = first_rows(points)
    # With the method as a factor, several points hold the same data sets.
    label = "stream" if "stream" in table else "point"
    streams = table[label].array.take(first).factorize()[0] if label in table else points[first]
    if len(first) >= 2 * _FEWEST_SITES:
        sites = _sites(_factor_values(table, points, first, factors), len(first))
        if sites is not None and _constant_within(streams, sites):
            return sites
    return streams if streams.max(initial=-1) + 1 < len(first) else None


def _factor_values(
    table: pd.DataFrame, points: Codes, first: Codes, factors: Sequence[str] | None
) -> Iterator[ExtensionArray]:
    if factors is not None:
        yield from (table[name].array.take(first) for name in factors)
        return
    last = len(points) - 1 - first_rows(points[::-1])
    for name, column in table.items():
        if name not in ("point", "replicate", "stream", "method") and column.dtype != object:
            values = column.array.take(first)
            if values.equals(column.array.take(last)):
                yield values


def _sites(columns: Iterable[ExtensionArray], size: int) -> Codes | None:
    """Each point's row in a sampled design, if the points are that design crossed with another."""
    factors = []
    for column in columns:
        factors.append(column.factorize(use_na_sentinel=False)[0])
        if factors[-1].max() >= 0.8 * size:
            return None
    factors.sort(key=lambda levels: -levels.max())
    for a, b in pairwise(factors):
        sites = crossed(a, b)
        count = sites.max() + 1
        # Unlike a grid, a sample holds few of the combinations of two of its factors.
        if _FEWEST_SITES <= count <= min(0.8 * size, (a.max() + 1) * (b.max() + 1) / 4):
            others = [levels for levels in factors if not _constant_within(sites, levels)]
            if count * (crossed(0 * sites, *others).max() + 1) <= 2 * size:
                return sites
    return None


def _constant_within(groups: Codes, labels: Codes) -> bool:
    return bool((labels == labels[first_rows(groups)][groups]).all())
