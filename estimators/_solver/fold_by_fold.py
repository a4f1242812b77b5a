"""Held-out errors from an exact path for each training set: slow, but sure."""

from collections.abc import Iterator, Sequence

import numpy as np

from .data import Array, Data
from .exact import solve_path
from .folds import Folds
from .penalty import Penalty


def training_sets(data: Data, folds: Folds) -> Iterator[Data]:
    for train in folds.train:
        factors = np.zeros(len(data.sample.X))
        factors[data.rows] = train / data.weights
        yield Data.of(data.sample.reweighted(factors))


def linear_predictors(
    data: Data, rows: Array, fitted: Data, coefs: Array, intercept: float
) -> Array:
    """What fits to `fitted` predict at some `rows` of `data`, on its scale and without offsets."""
    shift = (data.centre[:-1] - fitted.centre[:-1]) / fitted.scale[:-1]
    level = intercept + coefs @ shift + (fitted.centre[-1] - data.centre[-1]) / fitted.scale[-1]
    used = np.flatnonzero(coefs.any(axis=0))
    slopes = coefs[:, used] * (data.scale[used] / fitted.scale[used])
    return (slopes @ data.features[np.ix_(used, rows)] + level[:, None]) * (
        fitted.scale[-1] / data.scale[-1]
    )


def exact_errors(
    data: Data,
    folds: Folds,
    penalties: Sequence[Penalty],
    grids: Array,
    tol: float,
    max_sweeps: int,
) -> tuple[Array, bool]:
    """As `held_out_errors`, for a `Loss`."""
    assert data.loss is not None
    errors, converged = np.empty((*grids.shape, len(folds.train))), True
    rows = np.arange(len(data.rows))
    for fold, part in enumerate(training_sets(data, folds)):
        train, test = folds.train[fold], folds.test[fold]
        for at, penalty in enumerate(penalties):
            path = solve_path(part, penalty.weights(part), grids[at], tol, max_sweeps)
            for level, fit in enumerate(path):
                (eta,) = linear_predictors(data, rows, part, fit.coef[None], fit.intercept)
                deviance = data.loss.deviance(train, test, eta + data.loss.offset)[0]
                errors[at, level, fold] = deviance / test.sum()
                converged = converged and fit.converged
    return errors, converged
