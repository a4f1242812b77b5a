"""A regression data set that knows its truth, and the step from features to a response."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_CACHED_VALUES = 2**15


@dataclass(frozen=True, eq=False)
class RegressionData:
    """A training set and a test set, with y = intercept + X·beta + noise of SD `sigma`.

    The truth is on the scale of `X` and `y` as they are here. `groups` numbers each feature's
    group from 0, where the model has groups.
    """

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    X_test: NDArray[np.float64]
    y_test: NDArray[np.float64]
    beta: NDArray[np.float64]
    sigma: float
    intercept: float = 0.0
    groups: NDArray[np.intp] | None = None

    @property
    def support(self) -> NDArray[np.bool_]:
        """Which features have a non-zero coefficient."""
        return self.beta != 0

    @property
    def noise(self) -> NDArray[np.float64]:
        """The errors that were drawn for the training set."""
        return self.y - self.intercept - self.X @ self.beta


def regression_data(
    rng: np.random.Generator,
    X: NDArray[np.float64],
    X_test: NDArray[np.float64],
    beta: ArrayLike,
    sigma: float,
    *,
    intercept: float = 0.0,
    groups: NDArray[np.intp] | None = None,
) -> RegressionData:
    """Add the response y = intercept + X·beta + N(0, sigma²) to two feature matrices.

    >>> X = np.array([[1.0, 0.0], [0.0, 1.0]])
    >>> regression_data(np.random.default_rng(1), X, X, [2, 3], sigma=0, intercept=1).y
    array([3., 4.])
    """
    beta = np.asarray(beta, dtype=float)
    y, y_test = (
        intercept + part @ beta + sigma * rng.standard_normal(len(part)) for part in (X, X_test)
    )
    return RegressionData(X, y, X_test, y_test, beta, float(sigma), float(intercept), groups)


def standardized(data: RegressionData) -> RegressionData:
    """Standardise each set by its own moments, in place; the truth follows the training set."""
    x_mean, x_sd = _standardize(data.X)
    (y_mean,), (y_sd,) = _standardize(data.y[:, None])
    _standardize(data.X_test)
    _standardize(data.y_test[:, None])
    beta = data.beta * x_sd / y_sd
    intercept = float((data.intercept + x_mean @ data.beta - y_mean) / y_sd)
    sigma = float(data.sigma / y_sd)
    return RegressionData(
        data.X, data.y, data.X_test, data.y_test, beta, sigma, intercept, data.groups
    )


def _standardize(X: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Centre and scale columns in place, a few at a time so that all passes stay in cache."""
    n, p = X.shape
    mean, sd = np.empty(p), np.empty(p)
    width = max(1, _CACHED_VALUES // n)
    ones = np.ones(n)
    for start in range(0, p, width):
        columns = slice(start, start + width)
        panel = X.T[columns]
        mean[columns] = panel @ ones / n
        panel -= mean[columns, None]
        sd[columns] = np.sqrt(np.vecdot(panel, panel) / (n - 1))
        panel *= 1 / sd[columns, None]
    return mean, sd
