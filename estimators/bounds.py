"""Error bounds for the lasso and the asymmetric lasso, on this package's scale for `alpha`.

They assume y = β₀ + Xβ + ε with ε ~ N(0, σ²I), and centred columns of squared norm n. Fit with
`standardize=False`. The oracle inequality is Theorem 1 of R. Samworth's note "A theorem on the
estimation and prediction properties of the Lasso".
"""

import math

import numpy as np
from numpy.typing import ArrayLike


def theoretical_penalty(n: int, p: int, *, sigma: float, A: float) -> float:
    """The penalty α = A·σ·√(log(p)/n) of the oracle inequality.

    >>> round(theoretical_penalty(100, 1000, sigma=1, A=3), 4)
    0.7885
    """
    _require_positive(n=n, sigma=sigma)
    return sigma * _threshold(p, A) / math.sqrt(n)


def oracle_bound(alpha: float, s: int, compatibility: float) -> float:
    """The bound 16·α²·s/φ₀² on ‖X(β̂ − β)‖²/n + α‖β̂ − β‖₁, for s non-zero coefficients.

    It holds on the event Ω₀ that 2‖Xᵀε‖∞/n ≤ α. `compatibility` is φ₀² or anything below it,
    such as `compatibility_constant(X, support).lower`. At zero there is no bound.

    >>> oracle_bound(0.5, 3, compatibility=0.75), oracle_bound(0.5, 3, compatibility=0)
    (16.0, inf)
    """
    _require_positive(alpha=alpha)
    if not (s >= 0 and compatibility >= 0):
        raise ValueError(f"s and compatibility must be 0 or more, not {s} and {compatibility}.")
    return 16 * alpha**2 * s / compatibility if compatibility else math.inf


def oracle_probability(p: int, A: float) -> float:
    """The theorem's lower bound 1 − p^−(A²/8 − 1) on the chance of Ω₀; 0 unless A > 2√2.

    >>> oracle_probability(100, 4), oracle_probability(100, 2)
    (0.99, 0.0)
    """
    return max(0.0, 1 - p * math.exp(-(_threshold(p, A) ** 2) / 8))


def event_probability(p: int, A: float) -> float:
    """A sharper lower bound on the chance of Ω₀: (2Φ(A·√(log p)/2) − 1)^p.

    It is exact for orthogonal columns, and by Šidák's inequality correlation only adds to it.

    >>> round(event_probability(100, 3), 3), round(oracle_probability(100, 3), 3)
    (0.879, 0.438)
    """
    return math.erf(_threshold(p, A) / math.sqrt(8)) ** p


def asymmetric_penalty(n: int, p: int, *, sigma: float, A: float, tau: float) -> float:
    """The penalty at which `asymmetric_bound` holds on Ω₀, and so with `oracle_probability`.

    It is the theoretical penalty divided by 2(1 − |2τ − 1|).

    >>> round(asymmetric_penalty(100, 1000, sigma=1, A=3, tau=0.25), 4)
    0.7885
    """
    if not 0 < tau < 1:
        raise ValueError(f"tau must lie strictly between 0 and 1, not {tau}.")
    return theoretical_penalty(n, p, sigma=sigma, A=A) / (2 * (1 - abs(2 * tau - 1)))


def asymmetric_bound(alpha: float, beta: ArrayLike) -> float:
    """The bound 2α‖β‖₁ on the asymmetric lasso's ‖X(β̂ − β)‖²/(2n), for any design.

    It holds when ‖Xᵀε‖∞/n ≤ α(1 − |2τ − 1|): the noise must stay below the penalty on the
    cheaper sign. The supplement to "Sign-based shrinkage based on an asymmetric LASSO penalty"
    prints a version with 1 + |2τ − 1|, which is false at β = 0.

    >>> asymmetric_bound(0.5, [1, 0, -2])
    3.0
    """
    _require_positive(alpha=alpha)
    return 2 * alpha * float(np.abs(beta).sum())


def _threshold(p: int, A: float) -> float:
    """The theoretical penalty in standard errors of one coefficient."""
    _require_positive(A=A)
    if not p >= 2:
        raise ValueError(f"The theorem needs p of at least 2, not {p}.")
    return A * math.sqrt(math.log(p))


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be a positive number, not {value}.")
