"""Data sets that know their truth, and the step from features to a Gaussian response."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .features import GaussianFeatures
from .real import RealFeatures

_CACHED_VALUES = 2**15


@dataclass(frozen=True, eq=False)
class Population:
    """Where a data set's rows come from: `features`, with each column multiplied by `scale`.

    >>> Population(GaussianFeatures([2], rho=0.5), scale=np.array([1, -1])).variance([1, 1])
    1.0
    """

    features: GaussianFeatures | RealFeatures
    scale: NDArray[np.float64] | float = 1.0

    def variance(self, beta: ArrayLike) -> float:
        """The variance of x·beta, which is betaᵀΣ·beta."""
        return self.features.variance(np.multiply(beta, self.scale))

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # each method gets a copy of the data, and needs none of a whole real matrix


@dataclass(frozen=True, eq=False)
class _Sets:
    """What the data of every model have."""

    X: NDArray[np.float64]
    y: NDArray[Any]
    X_test: NDArray[np.float64]
    y_test: NDArray[Any]
    beta: NDArray[np.float64]
    _: KW_ONLY
    X_val: NDArray[np.float64] | None = None
    y_val: NDArray[Any] | None = None
    # It only describes the arrays, so a study that holds a data set is known by those alone.
    population: Population | None = field(default=None, metadata={"fingerprint": False})

    @property
    def support(self) -> NDArray[np.bool_]:
        """Which features have a non-zero coefficient."""
        return self.beta != 0


@dataclass(frozen=True, eq=False)
class OutcomeData(_Sets):
    """Data with a binary, count or survival outcome, which depends on intercept + X·beta + offset.

    `family` is "binomial", "poisson" or "cox". `mean_test` has each test row's true risk or
    expected count. The offsets are logarithms of exposures, where the model has any.
    """

    family: str
    intercept: float = 0.0
    groups: NDArray[np.intp] | None = None
    _: KW_ONLY
    mean_test: NDArray[np.float64] | None = None
    offset: NDArray[np.float64] | None = None
    offset_test: NDArray[np.float64] | None = None
    offset_val: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class RegressionData(_Sets):
    """A training set and a test set, with y = intercept + X·beta + noise of SD `sigma`.

    The truth is on the scale of `X` and `y` as they are here. `groups` numbers each feature's
    group from 0, where the model has groups. `X_val` and `y_val` are a validation set, or None.
    """

    family: ClassVar[str] = "gaussian"
    sigma: float
    intercept: float = 0.0
    groups: NDArray[np.intp] | None = None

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
    population: Population | None = None,
) -> RegressionData:
    """Add the response y = intercept + X·beta + N(0, sigma²) to two feature matrices.

    The exact metrics, such as `relative_risk`, need the features' `population`.

    >>> X = np.array([[1.0, 0.0], [0.0, 1.0]])
    >>> regression_data(np.random.default_rng(1), X, X, [2, 3], sigma=0, intercept=1).y
    array([3., 4.])
    """
    beta = np.asarray(beta, dtype=float)
    y = _response(rng, X, beta, sigma, intercept)
    y_test = _response(rng, X_test, beta, sigma, intercept)
    return RegressionData(
        X, y, X_test, y_test, beta, float(sigma), float(intercept), groups, population=population
    )


def with_validation(
    rng: np.random.Generator, data: RegressionData, X_val: NDArray[np.float64]
) -> RegressionData:
    """The data with a response drawn for the rows of `X_val`."""
    y_val = _response(rng, X_val, data.beta, data.sigma, data.intercept)
    return replace(data, X_val=X_val, y_val=y_val)


def _response(
    rng: np.random.Generator,
    X: NDArray[np.float64],
    beta: NDArray[np.float64],
    sigma: float,
    intercept: float,
) -> NDArray[np.float64]:
    return intercept + X @ beta + sigma * rng.standard_normal(len(X))


def standardized(data: RegressionData) -> RegressionData:
    """Standardise each set by its own moments, in place; the truth follows the training set."""
    x_mean, x_sd = _standardize(data.X)
    (y_mean,), (y_sd,) = _standardize(data.y[:, None])
    for values in (data.X_test, data.y_test, data.X_val, data.y_val):
        if values is not None:
            _standardize(values if values.ndim == 2 else values[:, None])
    population = data.population
    return replace(
        data,
        beta=data.beta * x_sd / y_sd,
        sigma=float(data.sigma / y_sd),
        intercept=float((data.intercept + x_mean @ data.beta - y_mean) / y_sd),
        population=population and replace(population, scale=population.scale / x_sd),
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
