"""Folds as weights on the rows, and a short stand-in for tall data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import helmert
from scipy.linalg.lapack import dpstrf

from _simdoe.limits import limited_list

from .data import Array, Data

_MOST_WEIGHTS = 100_000_000  # splits times rows, at about 50 bytes each
_MOST_SPLITS = 100_000


def most_splits(n: int) -> int:
    """How many splits `n` rows allow."""
    return min(_MOST_SPLITS, _MOST_WEIGHTS // n)


@dataclass(frozen=True)
class Folds:
    """How much each row (last axis) counts in each fold's training set and test set."""

    train: Array
    test: Array

    @classmethod
    def of(cls, splits: Any, n: int) -> "Folds":
        rows = np.arange(n)
        splits = limited_list("cv", splits, most_splits(n), "Give fewer splits.")
        counts = np.empty((2, len(splits), n))
        for at, (train, test) in enumerate(splits):
            counts[0, at] = np.bincount(rows[train], minlength=n)
            counts[1, at] = np.bincount(rows[test], minlength=n)
        if not splits or not counts.any(axis=2).all():
            raise ValueError("cv must give at least one split, each with training and test rows.")
        return cls(*counts)

    def on(self, data: Data) -> "Folds":
        """Folds of a sample as weights on the rows of its `data`, less any that test nothing."""
        train, test = (each.take(data.rows, axis=1) * data.weights for each in vars(self).values())
        if not (train.any(axis=1).all() and test.any()):
            raise ValueError(
                "sample_weight is 0 in a whole training set, or in every test set. "
                "Drop the rows of weight 0."
            )
        tested = test.any(axis=1)
        return Folds(train, test) if tested.all() else Folds(train[tested], test[tested])


def condense(data: Data, folds: Folds) -> tuple[Data, Folds]:
    """Fewer, weighted rows with the same fits and errors in every fold, if there can be.

    Least squares sees only means and cross-products. So the rows that share a role in every
    fold can give way to p + 2 rows with the same mean and covariance.
    """
    width, n = data.columns.shape
    if n < 1.5 * len(folds.test) * (width + 1):
        return data, folds
    roles = np.rint(np.vstack([folds.train, folds.test]) / data.weights)
    order = np.lexsort(roles)
    cells = np.split(order, 1 + np.flatnonzero(np.diff(roles[:, order]).any(axis=0)))
    if n < 1.5 * len(cells) * (width + 1):
        return data, folds
    contrasts = helmert(width + 1) * np.sqrt(width + 1)
    parts = [_stand_in(data.columns.take(c, axis=1), data.weights[c], contrasts) for c in cells]
    counts = np.transpose([roles[:, c[0]] * data.weights[c].sum() / (width + 1) for c in cells])
    train, test = np.split(np.repeat(counts, width + 1, axis=1), 2)
    return replace(data, columns=np.hstack(parts)), Folds(train, test)


def _stand_in(columns: Array, weights: Array, contrasts: Array) -> Array:
    # Measuring from one row leaves a constant column exactly constant.
    origin = columns[:, :1].copy()
    columns -= origin
    mean = columns @ weights[:, None] / weights.sum()
    columns -= mean
    if np.any(weights != 1):
        columns *= np.sqrt(weights)
    covariance = columns @ columns.T / weights.sum()
    spread = np.sqrt(covariance.diagonal())
    safe = np.where(spread > 0, spread, 1.0)
    factor, pivots, rank, _ = dpstrf(covariance / np.outer(safe, safe), lower=True)
    root = np.tril(factor)[np.argsort(pivots), :rank] * spread[:, None]
    return origin + mean + root @ contrasts[:rank]
