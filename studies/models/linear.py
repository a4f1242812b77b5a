"""The general linear model, on simulated features or on a user's own."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .checks import MAX_FEATURES, check_lengths, checked_by, count, number, row_counts
from .coefficients import fixed_coefficients, random_coefficients
from .data import RegressionData, regression_data
from .features import GaussianFeatures


@dataclass(frozen=True)
class _Response:
    """The arguments that say how y follows from the features, checked on creation."""

    p: int
    beta: ArrayLike | None
    phi: float | None
    s: int | None
    theta: float | None
    sigma: float | None
    snr: float | None
    intercept: float
    negate: Sequence[int]

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in (self.beta, self.phi, self.s)) != 1:
            raise ValueError(
                "Give exactly one of beta (fixed coefficients), phi (the share of random non-zero "
                "coefficients) and s (their number)."
            )
        if self.beta is not None:
            fixed_coefficients(self.beta, self.p)
            if self.theta is not None:
                raise ValueError("theta scales random coefficients; with beta given, leave it out.")
        if self.phi is not None:
            number("phi", self.phi, 0, 1, "(]")
        if self.s is not None and count("s", self.s, 0) > self.p:
            raise ValueError(f"s = {self.s} non-zero coefficients don't fit in p = {self.p}.")
        if self.theta is not None:
            number("theta", self.theta, 0)
        if self.sigma is not None:
            number("sigma", self.sigma, 0, ends="[)")
        if self.snr is not None:
            number("snr", self.snr, 0)
            if self.sigma is not None:
                raise ValueError("Give the noise either as sigma or as snr, not both.")
            if self.s == 0 or (self.beta is not None and not np.any(self.beta)):
                raise ValueError("With no signal, snr can't set the noise. Give sigma instead.")
        number("intercept", self.intercept, -math.inf)
        check_lengths(negate=self.negate)
        for column in np.ravel(self.negate).tolist():
            if count("A column in negate", column, 0) >= self.p:
                raise ValueError(f"Can't negate column {column}: they run from 0 to {self.p - 1}.")

    def simulate(
        self,
        rng: np.random.Generator,
        X: NDArray[np.float64],
        X_test: NDArray[np.float64],
        variance: Callable[[NDArray[np.float64]], float],
        groups: NDArray[np.intp] | None,
    ) -> RegressionData:
        if self.beta is None:
            beta = random_coefficients(rng, self.p, phi=self.phi, s=self.s, theta=self.theta or 1)
        else:
            beta = fixed_coefficients(self.beta, self.p)
        if self.snr is None:
            sigma = 1.0 if self.sigma is None else self.sigma
        else:
            sigma = math.sqrt(variance(beta) / self.snr)
        data = regression_data(rng, X, X_test, beta, sigma, intercept=self.intercept, groups=groups)
        negated = np.ravel(self.negate).astype(int)
        for values in (data.X, data.X_test, data.beta):
            values[..., negated] *= -1
        return data


def _linear_parts(
    *, n: Any, p: Any, n_test: Any, correlation: Any, rho: Any, group_size: Any, **response: Any
) -> tuple[tuple[int, int], GaussianFeatures, _Response]:
    check_lengths(group_size=group_size, beta=response["beta"])
    if p is None and np.ndim(group_size) == 1:
        p = sum(group_size)
    elif p is None and response["beta"] is not None:
        p = np.size(response["beta"])
    p = count("p", p, 1, MAX_FEATURES)
    rows = row_counts(n, n_test, p)
    features = GaussianFeatures(_group_sizes(group_size, p), rho, correlation)
    return rows, features, _Response(p, **response)


def _group_sizes(group_size: Any, p: int) -> list[int]:
    if np.ndim(group_size) == 0:
        size = count("group_size", p if group_size is None else group_size, 1)
        return [min(size, p - start) for start in range(0, p, size)]
    if sum(group_size) != p:
        raise ValueError(f"The group sizes add up to {sum(group_size)}, not to p = {p}.")
    return list(group_size)


@checked_by(_linear_parts)
def linear_regression(
    rng: np.random.Generator | int | None,
    n: int,
    p: int | None = None,
    *,
    correlation: str = "ar1",
    rho: float | Sequence[float] = 0.0,
    group_size: int | Sequence[int] | None = None,
    beta: ArrayLike | None = None,
    phi: float | None = None,
    s: int | None = None,
    theta: float | None = None,
    sigma: float | None = None,
    snr: float | None = None,
    intercept: float = 0.0,
    negate: Sequence[int] = (),
    n_test: int | None = None,
) -> RegressionData:
    """y = intercept + X·beta + noise on standard normal features; nothing is rescaled.

    Features are independent by default. With `rho` they have correlation rho^|i − j|
    (`correlation="ar1"`) or rho (`"equal"`). `group_size`, one size or a list, confines that to
    independent groups, and `rho` may then have a value for each.

    Coefficients are `beta`, padded with zeros to length `p`, or are drawn by
    `random_coefficients` from `phi` or `s`, and `theta`. The noise has SD `sigma`, by default 1,
    or the SD that makes var(x·beta)/sigma² equal `snr`.

    The columns in `negate`, counted from 0, change sign along with their coefficients, which
    leaves y as it was. The test set has `n_test` rows, by default `n`.

    >>> data = linear_regression(1, n=50, p=8, beta=[3, 4], snr=25)
    >>> data.X.shape, data.sigma
    ((50, 8), 1.0)
    """
    rows, features, response = _linear_parts(
        n=n, p=p, n_test=n_test, correlation=correlation, rho=rho, group_size=group_size,
        beta=beta, phi=phi, s=s, theta=theta, sigma=sigma, snr=snr, intercept=intercept,
        negate=negate,
    )  # fmt: skip
    rng = np.random.default_rng(rng)
    X, X_test = (features.draw(rng, size) for size in rows)
    return response.simulate(rng, X, X_test, features.variance, features.groups)


def real_regression(
    features: ArrayLike, *, scale: bool = True, groups: ArrayLike | None = None
) -> Callable[..., RegressionData]:
    """A data model that puts a simulated response on rows of a real feature matrix.

    The model is `simulate(rng, n, *, n_test, beta, phi, s, theta, sigma, snr, intercept,
    negate)`, with the arguments of `linear_regression`. Each data set takes `n` random rows for
    training and `n_test` others, by default all the rest, for testing. With `scale`, columns are
    first standardised over the whole matrix, so that no feature counts for more by its units.
    `groups` gives each column a label.

    >>> from sklearn.datasets import load_diabetes
    >>> simulate = real_regression(load_diabetes().data)
    >>> simulate(1, n=100, s=3, snr=2).X_test.shape
    (342, 10)
    """
    try:
        X = np.array(features, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"The features must all be numbers: {error}") from None
    if X.ndim != 2 or len(X) < 4 or not X.size:
        raise ValueError(f"The features must be a table of 4 rows or more, not of shape {X.shape}.")
    names = list(getattr(features, "columns", range(X.shape[1])))
    for faulty, fault in (
        (~np.isfinite(X).all(axis=0), "has a missing or infinite value. Drop or fill it"),
        (X.min(axis=0) == X.max(axis=0), "is constant, so it can carry no signal. Drop it"),
    ):
        if faulty.any():
            raise ValueError(f"Feature {names[faulty.argmax()]!r} {fault}.")
    if scale:
        X -= X.mean(axis=0)
        X /= X.std(axis=0, ddof=1)
    if groups is not None:
        if np.shape(groups) != (len(names),):
            raise ValueError(f"groups must have one label for each of the {len(names)} features.")
        groups = np.unique(groups, return_inverse=True)[1]
    return functools.partial(_real_regression, features=X, groups=groups)


def _real_parts(
    *, features: NDArray[np.float64], groups: Any, n: Any, n_test: Any, **response: Any
) -> tuple[tuple[int, int], _Response]:
    available, p = features.shape
    rest = max(available - count("n", n, 2), 2)
    rows = row_counts(n, rest if n_test is None else n_test, p)
    if sum(rows) > available:
        raise ValueError(
            f"{rows[0]} training and {rows[1]} test rows are more than the features' {available}."
        )
    return rows, _Response(p, **response)


@checked_by(_real_parts)
def _real_regression(
    rng: np.random.Generator | int | None,
    n: int,
    *,
    features: NDArray[np.float64],
    groups: NDArray[np.intp] | None,
    n_test: int | None = None,
    beta: ArrayLike | None = None,
    phi: float | None = None,
    s: int | None = None,
    theta: float | None = None,
    sigma: float | None = None,
    snr: float | None = None,
    intercept: float = 0.0,
    negate: Sequence[int] = (),
) -> RegressionData:
    (n, n_test), response = _real_parts(
        features=features, groups=groups, n=n, n_test=n_test, beta=beta, phi=phi, s=s,
        theta=theta, sigma=sigma, snr=snr, intercept=intercept, negate=negate,
    )  # fmt: skip
    rng = np.random.default_rng(rng)
    rows = rng.permutation(len(features))
    X, X_test = features[rows[:n]], features[rows[n : n + n_test]]
    return response.simulate(rng, X, X_test, lambda b: float(np.var(features @ b)), groups)
