"""The variance that each factor causes, from a surrogate and its held-out residuals.

With orthonormal terms, a partial variance is a sum of squared coefficients. A sparse surrogate's
own would leave out the many terms that are each too small to select, and overstate those that
chance helped in. So every one of the likeliest terms, selected or not, is estimated again as
b = coefficient + mean(term × residual), and counts as b² − Var b. Any other selected term counts
as c² + 2c·mean(term × residual), over rows that its coefficient c never saw.
"""

from dataclasses import dataclass

import numpy as np

from ..core.groups import Codes, Floats
from ..core.splines import indicators
from ..surrogate.fitting import Surrogate
from ..surrogate.polynomials import products

_LIKELY_TERMS = 150


@dataclass(frozen=True)
class PartialVariances:
    """In each array: every main effect, then every factor with its interactions, then the whole."""

    values: Floats
    influence: Floats  # a row for each of the table's; a value errs by its column's mean
    lacking: Floats  # about how much the values leave out
    recovered: float  # the part of the whole that the surrogate's predictions miss


def partial_variances(surrogate: Surrogate, residuals: Floats) -> PartialVariances:
    """`residuals` are those of the held-out predictions."""
    points, fits = surrogate.points, surrogate.expansions
    likely = _likely_terms(surrogate)
    stacked = np.vstack([likely, *(fit.terms for fit in fits)])
    terms, position = np.unique(stacked, axis=0, return_inverse=True)
    is_likely, *by_fold = np.split(
        position, np.cumsum([len(likely), *(len(fit.terms) for fit in fits[:-1])])
    )
    coefficients = np.zeros((len(fits), len(terms)))
    for row, at, fit in zip(coefficients, by_fold, fits, strict=True):
        row[at] = fit.coefficients
    involved = terms > 0
    alone = involved & (involved.sum(axis=1, keepdims=True) == 1)
    groups = np.column_stack([alone, involved, involved.any(axis=1)]).astype(float)
    whole = surrogate.parts([groups[at, -1:] for at in by_fold])[:, 0]
    predicted = (
        np.mean(coefficients**2 @ groups[:, -1]) + 2 * points.by_point(whole * residuals).mean()
    )
    likely_groups = groups[is_likely]
    groups[is_likely] = 0

    columns, misses = products(surrogate.tables, likely), points.by_point(residuals)
    corrections = columns @ misses / len(points)
    estimates = coefficients.mean(axis=0)[is_likely] + corrections
    likely_parts = columns.T @ (estimates[:, None] * likely_groups)
    errors = points.noise() if points.on_grid else indicators(points.groups).T * misses
    sampling = np.array([np.sum((errors @ column) ** 2) for column in columns]) / len(points) ** 2

    other_parts = surrogate.parts([groups[at] for at in by_fold])
    cross = [points.by_point(2 * part * residuals).mean() for part in other_parts.T]
    values = (
        (estimates**2 - sampling) @ likely_groups
        + np.mean(coefficients**2, axis=0) @ groups
        + cross
    )
    # Small terms among the likely ones suggest as many again beyond them.
    unselected = ~coefficients[:, is_likely].any(axis=0)
    small = np.maximum((unselected * (corrections**2 - sampling)) @ likely_groups, 0)
    unsteady = len(fits) * coefficients.var(axis=0) @ groups
    influence = 2 * (likely_parts[points.index] + other_parts) * residuals[:, None]
    return PartialVariances(values, influence, small + unsteady, max(values[-1] - predicted, 0.0))


def _likely_terms(surrogate: Surrogate) -> Codes:
    """The terms of lowest degree in the fewest and most important factors."""
    points = surrogate.points
    size = _LIKELY_TERMS if points.on_grid else min(_LIKELY_TERMS, len(points) // 3)
    size = max(size, 3 * len(surrogate.bases))
    terms, costs = np.zeros((1, 0), dtype=np.intp), np.zeros(1)
    for basis, importance in zip(surrogate.bases, surrogate.importance, strict=True):
        count = len(basis.weights) - 1
        ranks = (
            np.full(count, np.sqrt(count)) if basis.scale.categorical else np.arange(1, count + 1)
        )
        extra = np.append(0, 2 * np.log(ranks) - np.log(0.1 + 0.6 * np.sqrt(importance)))
        summed = np.add.outer(costs, extra).ravel()
        kept = np.argsort(summed, kind="stable")[:size]
        parent, degree = np.divmod(kept, len(extra))
        terms, costs = np.column_stack([terms[parent], degree]), summed[kept]
    return terms
