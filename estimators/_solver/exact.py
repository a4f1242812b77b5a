"""Fits to all the data along a path of penalties, in float64, for any loss."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .data import Array, Data
from .least_squares import LeastSquares, Solution
from .likelihood import Likelihood
from .penalty import Weights
from .spectral import Ridgeless

_RESOLUTION = 1e-13  # of a float64 gradient on the standardised scale
_LAST_RESOLVED = 1e-8  # the smallest L1 weight beside which that is small
_NEXT_TO_NO_RIDGE = 1e-6
_NEXT_TO_NULL = 1e4  # a ridge weight that leaves hardly any fit
Problem = LeastSquares | Likelihood


class NullModel(NamedTuple):
    """What the fit of the unpenalised features alone says of a grid."""

    gradient: Array
    curvature: float
    separated: bool

    def top(self, weights: Weights) -> float:
        """The smallest α at which that fit is optimal."""
        threshold = np.where(self.gradient > 0, weights.upper, weights.lower)
        enters = (threshold > 0) & (np.abs(self.gradient) > _RESOLUTION * self.curvature)
        ratios = np.abs(self.gradient[enters]) / np.maximum(threshold[enters], 1e-300)
        return float(ratios.max(initial=0.0))


def null_model(data: Data, weights: Weights) -> NullModel:
    if data.loss is None and np.all(weights.upper + weights.ridge > 0):  # spares a weighted copy
        gradient = data.features @ (data.weights * data.response) / len(data.response)
        return NullModel(gradient, 1.0, False)
    return _fit_free_features(problem_of(data), weights)


def problem_of(data: Data) -> Problem:
    if data.loss is not None:
        return Likelihood(data, data.loss)
    columns = data.columns
    if np.any(data.weights != 1):
        columns = columns * np.sqrt(data.weights)
    return LeastSquares(columns[:-1], columns[-1], np.zeros(len(data.features)))


def solve_path(
    data: Data, weights: Weights, alphas: Array, tol: float, max_sweeps: int
) -> Iterator[Solution]:
    """The solution at each of the decreasing `alphas`."""
    problem, is_ridge = problem_of(data), weights.is_ridge
    wide = 2 * len(data.features) > len(data.response)
    level = 0.0
    if not is_ridge and (wide or data.loss is None):
        level = _fit_free_features(problem, weights).top(weights)
    sizes = (weights.upper + weights.ridge)[~weights.barred] / problem.curvature
    typical = float(np.min(sizes[sizes > 0], initial=np.inf))
    level = min(level, _NEXT_TO_NULL / typical)
    ridgeless = None
    for alpha in alphas:
        faint = is_ridge and (alpha == 0 or alpha * typical < _NEXT_TO_NO_RIDGE)
        if faint and isinstance(problem, LeastSquares):
            ridgeless = ridgeless or Ridgeless(problem.features, problem.response, weights)
            problem.coef = ridgeless.at(alpha)  # Newton steps follow if the weights span very far
            yield problem.solve(weights.times(alpha), min(tol, 1e-11), max_sweeps)
            continue
        # Halving the penalty on the way down keeps the working set near the final support.
        while wide and level / 2 > alpha and level * typical > _LAST_RESOLVED:
            level /= 2
            if level * typical > _LAST_RESOLVED:
                problem.solve(weights.times(level), 0.02 * level * typical, max_sweeps, rough=True)
            else:  # any fit that interpolates passes below this, so find the right one here
                problem.solve(weights.times(level), _RESOLUTION, max_sweeps)
        # A tolerance above the penalty itself would accept any fit that interpolates.
        size = alpha * typical if alpha else 0.0
        needed = min(tol, size * min(1e-4, size))
        yield problem.solve(weights.times(alpha), max(needed, _RESOLUTION), max_sweeps)
        level = min(level, alpha)


def _fit_free_features(problem: Problem, weights: Weights) -> NullModel:
    free = (weights.upper == 0) & (weights.ridge == 0)
    separated = False
    if free.any() or isinstance(problem, Likelihood):  # an offset leaves an intercept to find
        upper, lower = np.where(free, weights[:2], np.inf)
        fit = problem.solve(Weights(upper, lower, weights.ridge), _RESOLUTION, 10_000)
        separated = fit.separated
    return NullModel(problem.gradient(), problem.curvature, separated)
