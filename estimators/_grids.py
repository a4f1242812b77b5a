"""Grids of penalties: where they start, how far they go, and which penalty is chosen."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from . import _checks
from ._solver.data import Array, Data
from ._solver.exact import NullModel, null_model
from ._solver.penalty import Penalty, Weights
from .results import CVCurve

USUAL_SIZE = 100
_RIDGE_TOP, _RIDGE_EPS = 1e4, 1e-8
_SATURATING_EPS = 1e-5  # a likelihood on wide data has no limit to approach, and is slow to go on
# Errors this close are a tie: single precision can't tell them apart.
_TIE = 1e-6
_END = 6  # penalties of the first grid, since a falling curve wiggles; further on, so does rounding
_STILL_FALLING = 3e-3  # the share that the error lost while the penalty last halved
_MOST_DECADES = 4  # that a grid may go on by
_NO_ERROR = 1e-6  # of the first penalty's
_TIGHTER = 5  # is the tolerance there, where fits nearly interpolate
# From the shapes to solve, their grids and a tolerance, the errors by shape, penalty and fold.
Errors = Callable[[Array, Array, float], Array]


def grids_for(data: Data, penalties: Sequence[Penalty], alphas: Any, eps: Any) -> Array:
    """Decreasing penalties for each shape: those given, or that many from the null model down."""
    _checks.size("alphas", alphas)
    if not isinstance(alphas, Integral | None):
        if np.ndim(alphas) == 0:
            raise ValueError(f"alphas must be a count or a list of penalties, not {alphas!r}.")
        return np.tile(np.sort(_checks.numbers("alphas", alphas))[::-1], (len(penalties), 1))
    steps = np.linspace(0, 1, USUAL_SIZE if alphas is None else _checks.count("alphas", alphas))
    null, grids = None, []
    for penalty in penalties:
        weights = penalty.weights(data)
        null = null or null_model(data, weights)  # every shape leaves the same features free
        top, fall = _span(data, weights, null)
        grids.append(top * (fall if eps is None else _checks.number("eps", eps)) ** steps)
    return np.array(grids)


def _span(data: Data, weights: Weights, null: NullModel) -> tuple[float, float]:
    """The first penalty, and the last over the first."""
    p, n = data.features.shape
    ridge = weights.ridge[~weights.barred & (weights.ridge > 0)] / null.curvature
    if len(ridge) and not np.any(weights.upper[~weights.barred]):
        # No finite ridge penalty gives the null model, so span every feature's own range.
        fall = _SATURATING_EPS if data.loss is not None and n < p else _RIDGE_EPS
        return _RIDGE_TOP / ridge.min(), fall * ridge.min() / ridge.max()
    # Where no feature can enter, any grid gives the same fits.
    return null.top(weights) or data.scale[-1], 0.01 if n < p else 1e-4


def follow_down(grids: Array, sizes: Array, tol: float, errors_of: Errors) -> tuple[Array, Array]:
    """The grids and their errors, lengthened while the least error is at the end and falling.

    A shape whose own error has stopped falling repeats its last penalty.
    """
    going = np.arange(len(grids))
    errors = errors_of(going, grids, tol)
    for decade in range(_MOST_DECADES):
        means = errors @ (sizes / sizes.sum())
        ratios = grids[going, 1] / grids[going, 0]
        halved = means[going, -1 - np.ceil(np.log(0.5) / np.log(ratios)).astype(int)]
        last = means[going, -1]
        least = last if decade else means[going, -_END:].min(axis=1)
        falling = (least <= means[going].min(axis=1)) & (last < (1 - _STILL_FALLING) * halved)
        if not np.any(least[falling] <= means.min()) or means.min() < _NO_ERROR * means[0, 0]:
            break
        going, ratios = going[falling], ratios[falling]
        more = math.ceil(math.log(0.1) / math.log(ratios.min()))
        grids = np.pad(grids, [(0, 0), (0, more)], mode="edge")
        grids[going, -more:] *= ratios[:, None] ** np.arange(1, more + 1)
        errors = np.pad(errors, [(0, 0), (0, more), (0, 0)], mode="edge")
        errors[going] = errors_of(going, grids[going], tol / _TIGHTER)
    return grids, errors


def choose(grids: Array, errors: Array, sizes: Array) -> tuple[int, CVCurve]:
    """Which grid holds the least error, and its curve. Folds count by their size."""
    shares = sizes / sizes.sum()
    means = errors @ shares
    tied = means <= means.min() + _TIE * abs(means.min())
    best, step = np.unravel_index(np.where(tied, grids, 0).argmax(), grids.shape)
    own = slice(grids[best].argmin() + 1)
    alphas, mean = grids[best, own], means[best, own]
    se = np.sqrt((errors[best, own] - mean[:, None]) ** 2 @ shares / max(len(sizes) - 1, 1))
    within = np.argmax(mean <= mean[step] + se[step])
    return int(best), CVCurve(alphas, mean, se, float(alphas[step]), float(alphas[within]))
