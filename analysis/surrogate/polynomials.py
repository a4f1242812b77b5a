"""Orthonormal polynomials of each factor, and their products."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy import linalg, special

from ..core.groups import Codes, Floats
from ..core.points import Points
from ..core.scales import Scale

MAX_DEGREE = 16
# Values whose mean distance from an even spread exceeds this are replaced by their ranks:
# a polynomial would swing wildly in their gaps.
_UNEVEN = 0.07


@dataclass(frozen=True)
class Polynomials:
    """Functions of one factor with mean 0, variance 1 and no correlation, after a constant.

    A categorical factor has orthonormal contrasts in the polynomials' place.
    """

    scale: Scale
    positions: Floats  # where each level lies in [0, 1]
    weights: Floats  # from the raw functions to the orthonormal ones

    @classmethod
    def of(cls, scale: Scale, column: pd.Series, *, idealize: bool) -> Self:
        """Orthonormal over `column` or, to `idealize`, over the even spread that it samples."""
        counts = np.bincount(scale.codes(column))
        levels, positions = len(counts), scale.to_unit(scale.levels)
        even = np.linspace(0, 1, levels)
        gaps = np.abs(positions - (np.cumsum(counts) - counts / 2) / len(column))
        if np.abs(positions - even).mean() > _UNEVEN:
            positions = even
        uniform = levels > 20 and special.kolmogorov(np.sqrt(len(column)) * gaps.max()) > 0.01
        if idealize and uniform and not scale.categorical:
            support, counts = even, np.ones_like(counts)
        else:
            support = positions
        # Degrees near the number of levels are stable only when the levels are few.
        size = (
            levels if scale.categorical else min(levels, 1 + min(MAX_DEGREE, max(9, levels // 3)))
        )
        raw = _raw(scale, support, size) * np.sqrt(counts / counts.sum())[:, None]
        triangle = np.linalg.qr(raw, mode="r")
        weights = linalg.solve_triangular(triangle, np.diag(np.sign(np.diag(triangle))))
        return cls(scale, positions, weights)

    def __call__(self, values: pd.Series) -> Floats:
        """A row for each function and a column for each value."""
        unit = self.scale.to_unit(values)
        at = np.interp(unit, self.scale.to_unit(self.scale.levels), self.positions)
        return self.weights.T @ _raw(self.scale, at, len(self.weights)).T


def _raw(scale: Scale, unit: Floats, size: int) -> Floats:
    if not scale.categorical:
        return np.asarray(legvander(2 * unit - 1, size - 1), dtype=float)
    indicators = np.eye(size)[np.rint(unit * (size - 1)).astype(int)]
    indicators[:, 0] = 1
    return indicators


def polynomials(points: Points, *, idealize: bool = False) -> list[Polynomials]:
    """The polynomials of each factor that varies."""
    return [Polynomials.of(s, points.factors[s.name], idealize=idealize) for s in points.scales]


def tabulate(bases: Sequence[Polynomials], factors: pd.DataFrame) -> list[Floats]:
    """Each factor's functions at each point."""
    return [basis(factors[basis.scale.name]) for basis in bases]


def products(tables: Sequence[Floats], terms: Codes) -> Floats:
    """A row for each term, which gives a degree for each factor, and a column for each point."""
    rows = np.ones((len(terms), tables[0].shape[1]))
    for term, factor in zip(*np.nonzero(terms), strict=True):
        rows[term] *= tables[factor][terms[term, factor]]
    return rows
