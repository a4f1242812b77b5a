"""Roots along a numeric factor, each improved by its neighbours."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from .scale import Floats

FEWEST_SETTINGS = 5
_MISFIT = 0.01


class Borrowed(NamedTuple):
    roots: Floats
    se: Floats
    pvalue: float  # of the curve's fit

    @property
    def fits(self) -> bool:
        return self.pvalue >= _MISFIT


def borrow(along: Floats, roots: Floats, se: Floats) -> Borrowed:
    """Fay and Herriot's (1979) estimates around a quadratic in `along`, its root or its log.

    Each root may depart from the curve, by a variance that is estimated, so a misfit too small
    for the χ² test to find only lessens the borrowing. The errors are Prasad and Rao's (1990).
    """
    variance = se**2
    forms = [along]
    if along.min() >= 0:
        forms.append(np.sqrt(along))
    if along.min() > 0:
        forms.append(np.log(along))
    basis = min(map(_quadratic, forms), key=lambda each: _fit(each, roots, variance)[2])
    df = len(roots) - basis.shape[1]
    misfit = _fit(basis, roots, variance)[2]
    departure = 0.0
    if misfit > df:
        most = 2 * len(roots) * roots.var() / df
        departure = optimize.brentq(
            lambda extra: _fit(basis, roots, variance + extra)[2] - df,
            0,
            most,
            xtol=1e-6 * variance.min(),
        )
    total = variance + departure
    curve, of_curve, _ = _fit(basis, roots, total)
    pull = variance / total
    of_departure = 2 * len(roots) / np.sum(1 / total) ** 2
    error = pull * departure + pull**2 * (of_curve + 2 * of_departure / total)
    return Borrowed(
        roots + pull * (curve - roots),
        np.sqrt(np.minimum(error, variance)),
        float(special.chdtrc(df, misfit)),
    )


def _quadratic(along: Floats) -> Floats:
    return np.vander((along - along.mean()) / along.std(), 3)


def _fit(basis: Floats, roots: Floats, variance: Floats) -> tuple[Floats, Floats, float]:
    """The weighted least-squares curve, its variance, and its χ²."""
    se = np.sqrt(variance)
    directions = np.linalg.qr(basis / se[:, None])[0]
    curve = se * (directions @ (directions.T @ (roots / se)))
    return curve, variance * (directions**2).sum(axis=1), float(np.sum(((roots - curve) / se) ** 2))
