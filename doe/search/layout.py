"""The problem that every search works on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _simdoe.limits import check_limit

from .._values import MAX_VALUES
from ..factors import Factor, Levels, to_unit

Ranks = NDArray[np.int64]

# Any two categories are as far apart as the levels of a two-level factor.
CATEGORY_GAP = 0.5
MAX_CATEGORIES = 500  # where each takes a column of its own
MAX_COORDINATES = 5000


@dataclass(frozen=True)
class Layout:
    """Coordinates to hand out to new points, with one row for each factor.

    A solution is an array of ranks: point i takes `slots[j, ranks[j, i]]`. Each search only
    permutes the ranks of `free` factors, so the columns keep their strata.
    """

    slots: NDArray[np.float64]  # sorted, where the factor is free
    kept: NDArray[np.float64]  # earlier points, which stay where they are
    caps: NDArray[np.float64]  # the largest difference that counts
    free: NDArray[np.bool_]

    @property
    def width(self) -> int:
        return self.slots.shape[0]

    @property
    def size(self) -> int:
        return self.slots.shape[1]

    @property
    def total(self) -> int:
        return self.size + self.kept.shape[1]

    @property
    def levels(self) -> NDArray[np.int64]:
        """How many distinct slots each factor has."""
        return np.array([len(np.unique(row)) for row in self.slots])

    def points(self, ranks: Ranks) -> NDArray[np.float64]:
        """The new points, then the kept ones, as columns."""
        return np.hstack([np.take_along_axis(self.slots, ranks, axis=1), self.kept])

    def ranks(self, keys: NDArray[np.floating]) -> Ranks:
        """The solution that orders each free factor as `keys` does."""
        ranks = np.tile(np.arange(self.size), (self.width, 1))
        for j in np.flatnonzero(self.free):
            ranks[j, np.argsort(keys[j], kind="stable")] = np.arange(self.size)
        return ranks


def squared_distances(points: NDArray, rows: NDArray[np.int64], caps: NDArray) -> NDArray:
    """From each of the points numbered in `rows` to every point."""
    squares = np.zeros((len(rows), points.shape[1]), points.dtype)
    for x, cap in zip(points, caps, strict=True):
        squares += np.minimum(np.abs(x[rows, None] - x), cap) ** 2
    return squares


def coordinates(factors: Mapping[str, Factor], design: pd.DataFrame) -> NDArray[np.float64]:
    """Points as columns: on the unit interval, but with categories one gap apart."""
    points = to_unit(factors, design).T.copy()
    for row, factor in zip(points, factors.values(), strict=True):
        if isinstance(factor, Levels) and not factor.ordered:
            row[:] = np.floor(row * len(factor.values)) * CATEGORY_GAP
    return points


def euclidean(factors: Mapping[str, Factor], design: pd.DataFrame) -> NDArray[np.float64]:
    """Points as rows whose plain Euclidean distances are those that the searches use."""
    width, mend = 0, "If a factor only labels the points, leave it out."
    for name, factor in factors.items():
        columns = len(factor.values) if isinstance(factor, Levels) and not factor.ordered else 1
        check_limit(f"The number of categories of {name!r}", columns, MAX_CATEGORIES, mend)
        width += columns
    check_limit("The number of categories and ordered factors", width, MAX_COORDINATES, mend)
    check_limit("Points × categories and ordered factors", len(design) * width, MAX_VALUES, mend)
    parts = []
    for unit, factor in zip(to_unit(factors, design).T, factors.values(), strict=True):
        if isinstance(factor, Levels) and not factor.ordered:
            indicators = unit[:, None] == factor.to_unit(pd.Series(factor.values, dtype=object))
            parts.append(indicators * CATEGORY_GAP / np.sqrt(2))
        else:
            parts.append(unit[:, None])
    return np.hstack(parts)
