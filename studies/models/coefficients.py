"""True coefficients."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .checks import MAX_FEATURES, check_lengths, count


def fixed_coefficients(beta: ArrayLike, p: int) -> NDArray[np.float64]:
    """The given coefficients, then zeros up to length `p`.

    >>> fixed_coefficients([3, 0, 1.5], 5)
    array([3. , 0. , 1.5, 0. , 0. ])
    """
    p = count("p", p, 0, MAX_FEATURES)
    check_lengths(beta=beta)
    given = np.asarray(beta, dtype=float)
    if given.ndim != 1 or len(given) > p or not np.isfinite(given).all():
        raise ValueError(f"beta must be a list of at most p = {p} finite numbers.")
    return np.concatenate([given, np.zeros(p - len(given))])


def random_coefficients(
    rng: np.random.Generator,
    p: int,
    *,
    phi: float | None = None,
    s: int | None = None,
    theta: float = 1.0,
) -> NDArray[np.float64]:
    """Normal coefficients on a random support, scaled to a mean absolute value of `theta` there.

    The support has exactly `s` features, or holds each with probability `phi`, given that it
    is not empty.

    >>> beta = random_coefficients(np.random.default_rng(1), 10, s=4, theta=2)
    >>> int(np.count_nonzero(beta)), round(float(np.abs(beta).sum()), 9)
    (4, 8.0)
    """
    p = count("p", p, 0, MAX_FEATURES)
    if phi is not None and s is None:
        support = _bernoulli_support(rng, p, phi)
    elif s is not None and phi is None:
        support = rng.permutation(p) < s
    else:
        raise ValueError("Give either phi, the share of non-zero coefficients, or s, their number.")
    beta = np.where(support, rng.standard_normal(p), 0.0)
    if support.any():
        beta *= theta / np.abs(beta[support]).mean()
    return beta


def _bernoulli_support(rng: np.random.Generator, p: int, phi: float) -> NDArray[np.bool_]:
    """Draw the first member from its truncated geometric law; redrawing could take for ever."""
    log_miss = math.log1p(-phi) if phi < 1 else -math.inf
    first = min(int(math.log1p(rng.random() * math.expm1(p * log_miss)) / log_miss), p - 1)
    support = rng.random(p) < phi
    support[:first] = False
    support[first] = True
    return support
