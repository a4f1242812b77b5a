"""Fits to all the data, in float64, to a stated violation of the optimality conditions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from _simdoe.kernels import kernel

from .data import SUMS_IN_ANY_ORDER, Array, Data
from .penalty import Weights
from .spectral import Ridgeless

_RESOLUTION = 1e-13  # of a float64 gradient on the standardised scale
_LAST_RESOLVED = 1e-8  # the smallest L1 weight beside which that is small
_NEXT_TO_NO_RIDGE = 1e-6


class Solution(NamedTuple):
    coef: Array
    violation: float
    sweeps: int
    converged: bool


def null_model(data: Data, weights: Weights) -> tuple[Array, float]:
    """The fit of the unpenalised features alone, and the smallest α at which it is optimal."""
    coef = np.zeros(len(data.features))
    free = (weights.upper == 0) & (weights.ridge == 0)
    if free.any():
        upper, lower = np.where(free, weights[:2], np.inf)
        only_free = Weights(upper, lower, weights.ridge)
        _solve(data, only_free, coef, _RESOLUTION, 10_000)
    gradient = data.features @ _residual(data, coef) / len(data.response)
    threshold = np.where(gradient > 0, weights.upper, weights.lower)
    enters = (threshold > 0) & (np.abs(gradient) > _RESOLUTION)
    return coef, float(np.max(np.abs(gradient[enters]) / threshold[enters], initial=0.0))


def solve_path(
    data: Data, weights: Weights, alphas: Array, tol: float, max_sweeps: int
) -> Iterator[Solution]:
    """The solution at each of the decreasing `alphas`."""
    coef, level = (
        (np.zeros(len(data.features)), 0.0) if weights.is_ridge else null_model(data, weights)
    )
    sizes = (weights.upper + weights.ridge)[~weights.barred]
    typical = float(np.min(sizes[sizes > 0], initial=np.inf))
    wide = 2 * len(coef) > len(data.response)
    ridgeless = None
    for alpha in alphas:
        if weights.is_ridge and (alpha == 0 or alpha * typical < _NEXT_TO_NO_RIDGE):
            ridgeless = ridgeless or Ridgeless(data, weights)
            coef = ridgeless.at(alpha)  # Newton steps follow only if the weights span very far
            yield _solve(data, weights.times(alpha), coef, min(tol, 1e-11), max_sweeps)
            continue
        # Halving the penalty on the way down keeps the working set near the final support.
        while wide and level / 2 > alpha and level * typical > _LAST_RESOLVED:
            level /= 2
            if level * typical > _LAST_RESOLVED:
                _solve(
                    data, weights.times(level), coef, 0.02 * level * typical, max_sweeps, rounds=1
                )
            else:  # any fit that interpolates passes below this, so find the right one here
                _solve(data, weights.times(level), coef, _RESOLUTION, max_sweeps)
        # A tolerance above the penalty itself would accept any fit that interpolates.
        needed = min(tol, 1e-4 * alpha * typical) if alpha else 0.0
        yield _solve(data, weights.times(alpha), coef, max(needed, _RESOLUTION), max_sweeps)
        level = min(level, alpha)


def _residual(data: Data, coef: Array) -> Array:
    support = np.flatnonzero(coef)
    if 4 * len(support) < len(coef):
        return data.response - coef[support] @ data.features[support]
    return data.response - coef @ data.features


def _solve(
    data: Data, weights: Weights, coef: Array, tol: float, max_sweeps: int, rounds: int = -1
) -> Solution:
    """Improve `coef` in place: coordinate descent, and a direct solve wherever that is slow."""
    n, linear, sweeps = len(data.response), weights.is_ridge, 0
    while True:
        residual = _residual(data, coef)
        gradient = data.features @ residual / n - weights.ridge * coef
        low = np.where(coef > 0, weights.upper, -weights.lower)
        high = np.where(coef < 0, -weights.lower, weights.upper)
        violations = np.abs(gradient - np.clip(gradient, low, high))
        worst = float(violations.max())
        goal = max(tol, 1e-15 * np.abs(coef).sum())  # what rounding leaves of huge coefficients
        if worst <= goal or sweeps >= max_sweeps:
            return Solution(coef.copy(), worst, sweeps, worst <= goal)
        working = np.flatnonzero((coef != 0) | (violations > 0))
        if linear:
            sweeps += 1
            _newton(data, weights, coef, residual, np.flatnonzero(~weights.barred))
            continue
        # Sweep for a good part of the time that a direct solve would take.
        budget = min(4 + min(n, len(working)) // 16, max_sweeps - sweeps)
        used = _sweeps(data.features, working, *weights, coef, residual, tol / 2, budget)
        sweeps += used
        if rounds == 1:
            return Solution(coef, worst, sweeps, False)
        if used == budget and sweeps < max_sweeps and coef.any():
            _newton(data, weights, coef, residual, np.flatnonzero(coef))


@kernel(**SUMS_IN_ANY_ORDER)
def _sweeps(
    features: Array,
    working: Array,
    upper: Array,
    lower: Array,
    ridge: Array,
    coef: Array,
    residual: Array,
    tol: float,
    budget: int,
) -> int:
    n = len(residual)
    for sweep in range(budget):
        worst = 0.0
        for j in working:
            x, value = features[j], 0.0
            for i in range(n):
                value += x[i] * residual[i]
            value = value / n + coef[j]
            new = (max(value - upper[j], 0.0) + min(value + lower[j], 0.0)) / (1 + ridge[j])
            step, coef[j] = new - coef[j], new
            if step != 0:
                worst = max(worst, abs(step) * (1 + ridge[j]))
                for i in range(n):
                    residual[i] -= step * x[i]
        if worst <= tol:
            return sweep + 1
    return budget


def _newton(data: Data, weights: Weights, coef: Array, residual: Array, support: Array) -> None:
    """Move to the best fit with the present signs, dropping coefficients that reach zero."""
    upper, lower, ridge = (each[support] for each in weights)
    columns = data.features if len(support) == len(coef) else data.features[support]
    now = coef[support]
    solve = _factorize(columns, ridge)
    slope = np.where(now < 0, -lower, upper) + ridge * now
    direction = solve(columns @ residual / len(residual) - slope)
    kinked = upper + lower > 0
    dropped = np.empty((0, len(support)))
    while len(dropped) < 50:
        crossing = np.flatnonzero(kinked & (now * (now + direction) < 0))
        if not len(crossing):
            now += direction
            break
        shares = -now[crossing] / direction[crossing]
        j, share = crossing[shares.argmin()], shares.min()
        now += share * direction
        now[j] = 0.0
        # Holding j at zero changes the inverse Hessian by rank one, so the factors still serve.
        column = solve((np.arange(len(now)) == j).astype(float)) - dropped[:, j] @ dropped
        if column[j] <= 0:
            break
        direction = (1 - share) * (direction - column * (direction[j] / column[j]))
        direction[kinked & (now == 0)] = 0.0
        dropped = np.vstack([dropped, column / np.sqrt(column[j])])
    coef[support] = now


def _factorize(columns: Array, ridge: Array) -> Callable[[Array], Array]:
    """A solver for (ZᵀZ/n + diag(ridge)) x = b, through the smaller of its two Gram matrices.

    The floor on the ridge only damps a step along dependent columns; it moves no solution.
    """
    size, n = columns.shape
    if size <= 1.2 * n:
        hessian = columns @ columns.T / n
        hessian.flat[:: size + 1] += np.maximum(ridge, 1e-14 * (size + 100))
        factor = dpotrf(hessian.T, lower=True, overwrite_a=True, clean=False)[0]
        return lambda b: dpotrs(factor, b, lower=True)[0]
    inverse = 1 / np.maximum(ridge, 1e-9)
    outer = n * np.eye(n)
    for start in range(0, size, 2048):
        part = columns[start : start + 2048] * np.sqrt(inverse[start : start + 2048, None])
        outer += part.T @ part
    factor = dpotrf(outer.T, lower=True, overwrite_a=True, clean=False)[0]
    return lambda b: (
        inverse * (b - columns @ dpotrs(factor, (inverse * b) @ columns, lower=True)[0])
    )
