"""The data on the scale that the solver works on, and the moments of each training set."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

Array = NDArray[Any]
# A spread this small beside the mean is rounding error, and the column is constant.
_ROUNDING = 1e-15
SUMS_IN_ANY_ORDER = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}


@dataclass(frozen=True)
class Moments:
    """Statistics of the columns (last axis, the response last) in each training set."""

    mean: Array  # zero without an intercept
    variance: Array  # about that mean; exactly zero for a column that can explain nothing
    unit: Array  # what one unit of the penalised scale is on the solver's scale
    rows: Array


@dataclass(frozen=True)
class Data:
    """Features and response as the rows of `columns`, each with a mean square of one or zero."""

    columns: Array
    offset: Array
    scale: Array
    fit_intercept: bool
    standardize: bool

    @classmethod
    def of(cls, X: Array, y: Array, *, fit_intercept: bool, standardize: bool) -> "Data":
        columns = np.empty((X.shape[1] + 1, len(X)))
        strip = len(X) if X.flags.f_contiguous else 128  # a transpose in strips stays in cache
        for start in range(0, len(X), strip):
            columns[:-1, start : start + strip] = X[start : start + strip].T
        columns[-1] = y
        offset, scale = np.zeros(len(columns)), np.ones(len(columns))
        _rescale(columns, bool(fit_intercept), offset, scale)
        return cls(columns, offset, scale, fit_intercept, standardize)

    @property
    def features(self) -> Array:
        return self.columns[:-1]

    @property
    def response(self) -> Array:
        return self.columns[-1]

    @cached_property
    def whole(self) -> Moments:
        return self.moments(np.ones((1, len(self.response))))

    def moments(self, counts: Array) -> Moments:
        """Moments with each row of `counts` as the observations' weights."""
        rows = counts.sum(axis=1)
        mean, variance = np.empty((2, len(counts), len(self.columns)))
        _weighted_moments(self.columns, counts / rows[:, None], mean, variance)
        square = variance if self.fit_intercept else variance + mean**2
        if self.standardize:
            # As in glmnet, features are scaled by their SD even without an intercept.
            unit = np.sqrt(np.where(variance > 0, variance, square))
            unit[:, -1] = np.sqrt(square[:, -1])
            unit[unit == 0] = 1.0
        else:
            unit = np.broadcast_to(1 / self.scale, mean.shape)
        return Moments(mean * self.fit_intercept, square, unit, rows)

    def original_scale(self, coef: Array) -> tuple[Array, Any]:
        """The coefficients and intercept that the solver's `coef` stands for."""
        coef = coef * (self.scale[-1] / self.scale[:-1])
        return coef, self.offset[-1] - coef @ self.offset[:-1]


@kernel(**SUMS_IN_ANY_ORDER)
def _rescale(columns: Array, centre: bool, offset: Array, scale: Array) -> None:
    n = columns.shape[1]
    for j in range(len(columns)):
        x = columns[j]
        total = size = 0.0
        for i in range(n):
            total += x[i]
            size += abs(x[i])
        if size == 0:
            continue
        mean, shrink = total / n * centre, n / size  # shrinking first keeps squares in range
        drift = square = 0.0
        for i in range(n):
            x[i] -= mean
        for i in range(n):
            x[i] *= shrink
            drift += x[i]
            square += x[i] * x[i]
        drift *= centre / n  # the rounding error of the mean
        variance = square / n - drift * drift
        offset[j], factor = mean + drift / shrink, 0.0
        if variance > _ROUNDING**2:
            factor = variance**-0.5
            scale[j] = 1 / factor / shrink
        for i in range(n):
            x[i] = (x[i] - drift) * factor


@kernel(**SUMS_IN_ANY_ORDER)
def _weighted_moments(columns: Array, weights: Array, mean: Array, variance: Array) -> None:
    for j in range(len(columns)):
        for k in range(len(weights)):
            x, w = columns[j], weights[k]
            centre = square = 0.0
            for i in range(len(x)):
                centre += w[i] * x[i]
            for i in range(len(x)):
                square += w[i] * (x[i] - centre) ** 2
            mean[k, j] = centre
            variance[k, j] = square if square > (1e3 * _ROUNDING * centre) ** 2 else 0.0
