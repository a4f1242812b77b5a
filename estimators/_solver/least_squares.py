"""Penalised least squares in float64, to a stated violation of the optimality conditions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from _simdoe.kernels import kernel

from .data import SUMS_IN_ANY_ORDER, Array
from .penalty import Weights


class Solution(NamedTuple):
    coef: Array
    violation: float
    sweeps: int
    converged: bool
    intercept: float = 0.0
    separated: bool = False  # the likelihood rises for ever in some direction


def combined(features: Array, coef: Array) -> Array:
    """`coef @ features`, reading only the features that matter."""
    support = coef.nonzero()[0]
    return coef[support] @ features[support] if 4 * len(support) < len(coef) else coef @ features


@kernel()
def violations(gradient: Array, upper: Array, lower: Array, ridge: Array, coef: Array) -> Array:
    """How far each coefficient is from optimal, given the log-likelihood's `gradient`."""
    found = np.empty(len(coef))
    for j in range(len(coef)):
        slope = gradient[j] - ridge[j] * coef[j]
        low = upper[j] if coef[j] > 0 else -lower[j]
        high = -lower[j] if coef[j] < 0 else upper[j]
        found[j] = abs(slope - min(max(slope, low), high))
    return found


class LeastSquares:
    """The present fit of `response` on `features`, each of which has a mean square of one."""

    curvature = 1.0

    def __init__(self, features: Array, response: Array, coef: Array) -> None:
        self.features = features
        self.response = response
        self.coef = coef

    def residual(self) -> Array:
        return self.response - combined(self.features, self.coef)

    def gradient(self) -> Array:
        return self.features @ self.residual() / len(self.response)

    def solve(self, weights: Weights, tol: float, max_sweeps: int, rough: bool = False) -> Solution:
        """Coordinate descent, and a direct solve wherever that is slow. `rough` takes one round."""
        features, coef = self.features, self.coef
        n, linear, sweeps = len(self.response), weights.is_ridge, 0
        while True:
            residual = self.residual()
            off = violations(features @ residual / n, *weights, coef)
            worst = float(off.max())
            goal = max(tol, 1e-15 * np.abs(coef).sum())  # what rounding leaves of huge coefficients
            if worst <= goal or sweeps >= max_sweeps:
                return Solution(coef.copy(), worst, sweeps, worst <= goal)
            if linear:
                sweeps += 1
                _newton(features, weights, coef, residual, np.flatnonzero(~weights.barred))
                continue
            working = np.flatnonzero((coef != 0) | (off > 0))
            # Sweep for a good part of the time that a direct solve would take.
            budget = min(4 + min(n, len(working)) // 16, max_sweeps - sweeps)
            used = _sweeps(features, working, *weights, coef, residual, tol / 2, budget)
            sweeps += used
            if rough:
                return Solution(coef, worst, sweeps, False)
            if used == budget and sweeps < max_sweeps and coef.any():
                _newton(features, weights, coef, residual, np.flatnonzero(coef))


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


def _newton(
    features: Array, weights: Weights, coef: Array, residual: Array, support: Array
) -> None:
    """Move to the best fit with the present signs, dropping coefficients that reach zero."""
    upper, lower, ridge = (each[support] for each in weights)
    now = coef[support]
    columns = _Columns(features, support)
    solve = _factorize(columns, ridge)
    slope = np.where(now < 0, -lower, upper) + ridge * now
    direction = solve(columns.times(residual) / len(residual) - slope)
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


class _Columns:
    """Some features as the rows of Z. Where they are most of them, they are not copied."""

    def __init__(self, features: Array, support: Array) -> None:
        few = 3 * len(support) < len(features)
        self._held = features[support] if few else features
        self._at = np.arange(len(support)) if few else support
        self.shape = len(support), features.shape[1]

    def part(self, which: slice) -> Array:
        return self._held[which if len(self._at) == len(self._held) else self._at[which]]

    def times(self, values: Array) -> Array:
        return (self._held @ values)[self._at]

    def combined(self, coef: Array) -> Array:
        return np.bincount(self._at, coef, len(self._held)) @ self._held


def _factorize(columns: _Columns, ridge: Array) -> Callable[[Array], Array]:
    """A solver for (ZZᵀ/n + diag(ridge)) x = b, through the smaller of its two Gram matrices.

    The floor on the ridge only damps a step along dependent columns; it moves no solution.
    """
    size, n = columns.shape
    if size <= 1.2 * n:
        whole = columns.part(slice(None))
        hessian = whole @ whole.T / n
        hessian.flat[:: size + 1] += np.maximum(ridge, 1e-14 * (size + 100))
        factor = dpotrf(hessian.T, lower=True, overwrite_a=True, clean=False)[0]
        return lambda b: dpotrs(factor, b, lower=True)[0]
    inverse = 1 / np.maximum(ridge, 1e-9)
    outer = n * np.eye(n)
    for start in range(0, size, 2048):
        which = slice(start, start + 2048)
        part = columns.part(which) * np.sqrt(inverse[which, None])
        outer += part.T @ part
    factor = dpotrf(outer.T, lower=True, overwrite_a=True, clean=False)[0]

    def solve(b: Array) -> Array:
        dual = dpotrs(factor, columns.combined(inverse * b), lower=True)[0]
        return inverse * (b - columns.times(dual))

    return solve
