"""Each family's deviance, and the regressions of the outcome on a fit's linear predictor."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

from ..models.quadrature import Vector, logistic_intercept
from .pairs import Pairs

_LEAST_COUNT, _LARGE_COUNT = 1e-12, 100


class _Cumulant(NamedTuple):
    """b(eta) in the log-likelihood y·eta − b(eta), and its two derivatives."""

    value: Vector
    mean: Vector
    variance: Vector


def _binomial(eta: Vector) -> _Cumulant:
    odds = np.exp(-np.abs(eta))  # of the less likely outcome
    likelier = 1 / (1 + odds)
    other = odds * likelier
    value = np.maximum(eta, 0) + np.log1p(odds)
    return _Cumulant(value, np.where(eta > 0, likelier, other), likelier * other)


def _poisson(eta: Vector) -> _Cumulant:
    mean = np.exp(np.minimum(eta, 700))
    return _Cumulant(mean, mean, mean)


def _gaussian(eta: Vector) -> _Cumulant:
    return _Cumulant(eta**2 / 2, eta, np.ones_like(eta))


_CUMULANTS: dict[str, Callable[[Vector], _Cumulant]] = {
    "binomial": _binomial,
    "poisson": _poisson,
    "gaussian": _gaussian,
}


def mean_deviance(pairs: Pairs, eta: Vector) -> float:
    y = pairs.y
    if pairs.family == "cox":
        risk_sets = _RiskSets(pairs)
        return 2 * (risk_sets.saturated - risk_sets.log_likelihood(eta)) / len(y)
    losses = _CUMULANTS[pairs.family](eta).value - y * eta
    if pairs.family == "poisson":
        losses += xlogy(y, y) - y + (_poisson_noise(y) if pairs.is_truth else 0)
    return 2 * float(pairs.weights @ losses)


def _poisson_noise(means: Vector) -> Vector:
    """E[y log y] − μ log μ, which is half the deviance that the true mean μ expects."""
    tabled = _noise_table()(np.log(np.clip(means, _LEAST_COUNT, _LARGE_COUNT)))
    inverse = 1 / np.maximum(means, _LARGE_COUNT)
    return np.where(means < _LARGE_COUNT, tabled, (1 + inverse * (1 + inverse) / 6) / 2)


@functools.cache
def _noise_table() -> Callable[[Vector], Vector]:
    from scipy.interpolate import CubicSpline

    logs = np.linspace(math.log(_LEAST_COUNT), math.log(_LARGE_COUNT), 800)
    y = np.arange(2.0 * _LARGE_COUNT)[:, None]
    chances = np.exp(y * logs - np.exp(logs) - gammaln(y + 1))
    return CubicSpline(logs, (chances * (xlogy(y, y) - y * logs)).sum(axis=0))


def intercept_on(pairs: Pairs, eta: Vector) -> float | None:
    """The intercept of a regression that has `eta` as its offset; None if there is none."""
    mean = float(pairs.weights @ pairs.y)
    if pairs.family == "gaussian":
        return mean - float(pairs.weights @ eta)
    if pairs.family == "cox" or not pairs.y.any():
        return None
    if pairs.family == "poisson":
        return math.log(mean) - float(logsumexp(eta, b=pairs.weights))
    return None if pairs.y.min() == 1 else logistic_intercept(eta, pairs.weights, mean)


def slope_on(pairs: Pairs, eta: Vector) -> float | None:
    """The slope of a regression on `eta` less the offset; None where that has no finite one."""
    x = eta - pairs.offset
    if not np.ptp(x) > 1e-12 * np.abs(eta).max():
        return None
    x -= pairs.weights @ x
    sd = math.sqrt(pairs.weights @ x**2)
    x /= sd
    slope = _cox_slope(pairs, x) if pairs.family == "cox" else _newton_slope(pairs, x)
    return None if slope is None else slope / sd


def _is_separated(pairs: Pairs, x: Vector) -> bool:
    """Whether x orders the rows so well that the likelihood rises for ever."""
    if pairs.family == "gaussian":
        return False
    cases = x[pairs.y > 0]
    others = x[pairs.y < 1] if pairs.family == "binomial" else x
    if not len(cases) or not len(others):
        return True
    return bool(cases.min() >= others.max() or cases.max() <= others.min())


def _newton_slope(pairs: Pairs, x: Vector) -> float | None:
    start = intercept_on(pairs, pairs.offset + np.zeros(len(x)))
    if start is None or _is_separated(pairs, x):
        return None
    powers = pairs.weights * np.array([np.ones(len(x)), x, x * x])
    observed = powers[:2] @ pairs.y
    line = np.array([start, 0.0])
    step = np.zeros(2)
    best = math.inf
    for _ in range(200):
        trial = line + step
        cumulant = _CUMULANTS[pairs.family](trial[1] * x + (trial[0] + pairs.offset))
        loss = pairs.weights @ cumulant.value - trial @ observed
        if not loss <= best + 1e-12 * abs(best):
            step /= 2
            continue
        line = trial
        best = loss
        level, tilt = observed - powers[:2] @ cumulant.mean
        a, b, c = powers @ cumulant.variance
        step = np.array([c * level - b * tilt, a * tilt - b * level]) / (a * c - b * b)
        # Newton's method leaves an error of about the last step's square.
        if pairs.family == "gaussian" or np.abs(step).max() < 1e-5:
            return float(line[1] + step[1])
    raise ValueError("The regression for the calibration slope did not converge.")


class _RiskSets:
    """Breslow's partial likelihood, with the rows in order from the longest time down."""

    def __init__(self, pairs: Pairs) -> None:
        self.order = np.argsort(-pairs.y)
        earliness = -pairs.y[self.order]
        self.events = np.flatnonzero(np.asarray(pairs.event)[self.order])
        # Each event's risk set runs to the last row that ties with it.
        self.ends = np.searchsorted(earliness, earliness[self.events], side="right") - 1
        ties = np.bincount(self.ends)
        self.saturated = -float(xlogy(ties, ties).sum())

    def log_totals(self, logs: Vector) -> Vector:
        """For each event, the logarithm of the sum of exp(logs) over its risk set."""
        top = logs.max()
        if top - logs[self.order[0]] > 600:  # the first totals would underflow
            return np.logaddexp.accumulate(logs[self.order])[self.ends]
        return top + np.log(np.cumsum(np.exp(logs[self.order] - top))[self.ends])

    def log_likelihood(self, eta: Vector) -> float:
        return float(np.sum(eta[self.order[self.events]] - self.log_totals(eta)))


def _cox_slope(pairs: Pairs, x: Vector) -> float | None:
    from scipy.optimize import brentq

    sets = _RiskSets(pairs)
    failed = x[sets.order[sets.events]]
    for extreme in (np.maximum, np.minimum):
        if (failed == extreme.accumulate(x[sets.order])[sets.ends]).all():
            return None  # each event has its risk set's extreme, so the likelihood has no peak
    floor = x.min() - 1
    logs = np.log(x - floor)

    @functools.cache
    def score(slope: float) -> float:
        eta = slope * x + pairs.offset
        means = floor + np.exp(sets.log_totals(eta + logs) - sets.log_totals(eta))
        return float(np.sum(failed - means))

    far = math.copysign(1, score(0.0))
    while score(far) * far > 0:
        far *= 2
    return brentq(score, 0.0, far, xtol=1e-10)
