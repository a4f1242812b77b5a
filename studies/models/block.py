"""The data model of Chaibub Neto, Bare and Margolin (2014), PLOS ONE 9(10): e107957."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import MAX_FEATURES, checked_by, count, number, row_counts
from .coefficients import random_coefficients
from .data import RegressionData, regression_data, standardized
from .features import GaussianFeatures

_SMALLEST_BLOCK, _LARGEST_BLOCK = 20, 300


def _check(
    *, n: Any, p: Any, phi: Any, rho: Any, eta: Any, theta: Any, sigma: Any, n_test: Any
) -> None:
    row_counts(n, n_test, count("p", p, 1, MAX_FEATURES))
    number("phi", phi, 0, 1, "(]")
    number("rho", rho, -1, 1)
    _signal_and_noise(eta, theta, sigma)


@checked_by(_check)
def block_regression(
    rng: np.random.Generator | int | None,
    n: int,
    p: int,
    phi: float = 0.5,
    rho: float = 0.5,
    eta: float | None = None,
    theta: float | None = None,
    sigma: float | None = None,
    n_test: int | None = None,
) -> RegressionData:
    """A sparse linear model on blocks of correlated features, standardised.

    Blocks are independent and hold 20 to 300 features (the last is cut off at `p`), with
    correlation rho^|i − j| inside. Each coefficient is non-zero with probability `phi`, and the
    non-zero ones are normal, scaled to a mean absolute value of `theta`. The noise has SD
    `sigma`. Give `theta` and `sigma`, or their ratio `eta`; each is 1 by default.

    X and y are standardised (divisor n − 1) separately in the training set and in the test set,
    which has `n_test` rows, by default `n`. So the null model's test MSE is about 1.

    >>> data = block_regression(1, n=100, p=300, phi=0.1, rho=0.8, eta=2)
    >>> data.X.shape, round(float(data.y.std(ddof=1)), 9)
    ((100, 300), 1.0)
    """
    _check(n=n, p=p, phi=phi, rho=rho, eta=eta, theta=theta, sigma=sigma, n_test=n_test)
    rng = np.random.default_rng(rng)
    theta, sigma = _signal_and_noise(eta, theta, sigma)
    features = GaussianFeatures(_block_sizes(rng, int(p)), rho)
    beta = random_coefficients(rng, int(p), phi=phi, theta=theta)
    X, X_test = (features.draw(rng, rows) for rows in row_counts(n, n_test, int(p)))
    return standardized(regression_data(rng, X, X_test, beta, sigma, groups=features.groups))


def _signal_and_noise(eta: Any, theta: Any, sigma: Any) -> tuple[float, float]:
    if eta is None:
        return (
            number("theta", 1 if theta is None else theta, 0),
            number("sigma", 1 if sigma is None else sigma, 0, ends="[)"),
        )
    if theta is not None or sigma is not None:
        raise ValueError("eta is theta/sigma: give either eta, or theta and sigma.")
    return number("eta", eta, 0), 1.0


def _block_sizes(rng: np.random.Generator, p: int) -> NDArray[np.intp]:
    ends = rng.integers(_SMALLEST_BLOCK, _LARGEST_BLOCK + 1, p // _SMALLEST_BLOCK + 1).cumsum()
    return np.diff(ends[ends < p], prepend=0, append=p)
