"""The data on the scale that the solver works on, and the moments of each training set."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .loss import Loss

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
    total: Array  # of the weights as they were given


@dataclass(frozen=True)
class Sample:
    """What a user gave, checked. `family` is None for least squares."""

    X: Array
    y: Array
    weights: Array
    offset: Array | None
    family: type[Loss] | None
    fit_intercept: bool
    standardize: bool

    def reweighted(self, factors: Array) -> "Sample":
        return replace(self, weights=self.weights * factors)

    def followed_by(self, other: "Sample") -> "Sample":
        names = ["X", "y", "weights"] + ["offset"] * (self.offset is not None)
        both: Any = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names}
        return replace(self, **both)


@dataclass(frozen=True)
class Data:
    """Features and response as the rows of `columns`, each with a mean square of one or zero.

    With a `loss`, which holds y itself, the response is zero.
    """

    columns: Array
    centre: Array
    scale: Array
    weights: Array  # above zero, with a mean of one
    loss: Loss | None
    sample: Sample
    rows: Array  # of the sample

    @classmethod
    def of(cls, sample: Sample) -> "Data":
        order = sample.family.order(sample.y) if sample.family else None
        rows = np.arange(len(sample.X)) if order is None else order
        rows = rows[sample.weights[rows] > 0]
        weights = sample.weights[rows] / sample.weights[rows].mean()
        offset = None if sample.offset is None else sample.offset[rows]
        loss = sample.family(sample.y[rows], offset) if sample.family else None
        width = sample.X.shape[1] + 1
        columns = np.empty((width, len(rows)))
        data = cls(columns, np.zeros(width), np.ones(width), weights, loss, sample, rows)
        data.fill()
        return data

    def fill(self) -> None:
        """Read `columns` from the sample. Doing so again lets a solver work on them in place."""
        X, y, offset, rows = self.sample.X, self.sample.y, self.sample.offset, self.rows
        as_given = np.array_equal(rows, np.arange(len(X)))
        # A transpose in strips stays in cache.
        strip = len(X) if as_given and X.flags.f_contiguous else 128
        for start in range(0, len(rows), strip):
            part = slice(start, start + strip)
            self.columns[:-1, part] = X[part if as_given else rows[part]].T
        self.columns[-1] = 0 if self.loss else (y if offset is None else y - offset)[rows]
        _rescale(self.columns, self.weights, self.fit_intercept, self.centre, self.scale)

    def absorb_weights(self) -> None:
        """Make least squares unweighted without a copy. After this, only `whole` has moments."""
        if self.loss is None and np.any(self.weights != 1):
            _ = self.whole
            np.multiply(self.columns, np.sqrt(self.weights), out=self.columns)
            self.weights[:] = 1

    @property
    def fit_intercept(self) -> bool:
        return self.sample.fit_intercept

    @property
    def standardize(self) -> bool:
        return self.sample.standardize

    @property
    def features(self) -> Array:
        return self.columns[:-1]

    @property
    def response(self) -> Array:
        return self.columns[-1]

    @cached_property
    def whole(self) -> Moments:
        return self.moments(self.weights[None])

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
        total = rows * (self.sample.weights.sum() / len(self.rows))
        return Moments(mean * self.fit_intercept, square, unit, total)

    def original_scale(self, coef: Array, intercept: Any) -> tuple[Array, Any]:
        """The coefficients and intercept that the solver's stand for."""
        coef = coef * (self.scale[-1] / self.scale[:-1])
        intercept = intercept + self.centre[-1] - coef @ self.centre[:-1]
        return coef, intercept if self.loss is None or self.loss.has_intercept else 0 * intercept


@kernel(**SUMS_IN_ANY_ORDER)
def _rescale(columns: Array, w: Array, centre: bool, offset: Array, scale: Array) -> None:
    n = columns.shape[1]
    for j in range(len(columns)):
        x = columns[j]
        total = size = 0.0
        for i in range(n):
            total += w[i] * x[i]
            size += w[i] * abs(x[i])
        if size == 0:
            continue
        mean, shrink = total / n * centre, n / size  # shrinking first keeps squares in range
        drift = square = 0.0
        for i in range(n):
            x[i] -= mean
        for i in range(n):
            x[i] *= shrink
            drift += w[i] * x[i]
            square += w[i] * x[i] * x[i]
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
