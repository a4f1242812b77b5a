"""Spline bases of one variable, and products of two bases."""

import numpy as np
from scipy import sparse

from .groups import Codes, Floats


def indicators(levels: Codes) -> sparse.csr_array:
    """A column for each level."""
    return sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))


def splines(x: Floats, size: int) -> sparse.csr_array:
    """`size` cubic B-splines, which add up to 1; one for each value where x has no more values."""
    from scipy.interpolate import BSpline

    ordered = np.sort(x)
    knots = ordered[np.append(True, np.diff(ordered) > 1e-9)]
    if min(size, len(knots)) < 2:
        return indicators(np.zeros(len(x), dtype=np.intp))
    if len(knots) > size:
        # Halfway between even and quantile spacing follows both the tails and the bulk.
        quantiles = np.interp(np.linspace(0, len(x) - 1, size), np.arange(len(x)), ordered)
        knots = (quantiles + np.linspace(ordered[0], ordered[-1], size)) / 2
    degree = min(3, len(knots) - 1)
    padded = np.pad([knots[0], *knots[2:-2], knots[-1]], degree, mode="edge")
    return BSpline.design_matrix(x, padded, degree, extrapolate=True)


def products(left: Floats, right: Floats) -> Floats:
    """Every column of one basis times every column of the other."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
