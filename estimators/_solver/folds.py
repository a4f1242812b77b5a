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
    """How often each row (last axis) counts in each fold's training set and test set."""

    train: Array
    test: Array

    @classmethod
    def of(cls, splits: Any, n: int) -> "Folds":
        rows = np.arange(n)
        splits = limited_list("cv", splits, most_splits(n), "Give fewer splits.")
        counts = [[np.bincount(rows[part], minlength=n) for part in split] for split in splits]
        if not counts or not np.sum(counts, axis=2).all():
            raise ValueError("cv must give at least one split, each with training and test rows.")
        train, test = np.array(counts, dtype=float).transpose(1, 0, 2).copy()
        return cls(train, test)


def condense(data: Data, folds: Folds) -> tuple[Data, Folds]:
    """Fewer, weighted rows with the same fits and errors in every fold, if there can be.

    Least squares sees only means and cross-products. So the rows that share a role in every
    fold can give way to p + 2 rows with the same mean and covariance.
    """
    width, n = data.columns.shape
    if n < 1.5 * len(folds.test) * (width + 1):
        return data, folds
    roles = np.vstack([folds.train, folds.test])
    order = np.lexsort(roles)
    cells = np.split(order, 1 + np.flatnonzero(np.diff(roles[:, order]).any(axis=0)))
    if n < 1.5 * len(cells) * (width + 1):
        return data, folds
    contrasts = helmert(width + 1) * np.sqrt(width + 1)
    parts = [_stand_in(data.columns.take(cell, axis=1), contrasts) for cell in cells]
    counts = np.transpose([roles[:, cell[0]] * len(cell) / (width + 1) for cell in cells])
    train, test = np.split(np.repeat(counts, width + 1, axis=1), 2)
    return replace(data, columns=np.hstack(parts)), Folds(train, test)


def _stand_in(columns: Array, contrasts: Array) -> Array:
    # Measuring from one row leaves a constant column exactly constant.
    origin = columns[:, :1].copy()
    columns -= origin
    mean = columns.mean(axis=1, keepdims=True)
    columns -= mean
    covariance = columns @ columns.T / columns.shape[1]
    spread = np.sqrt(covariance.diagonal())
    safe = np.where(spread > 0, spread, 1.0)
    factor, pivots, rank, _ = dpstrf(covariance / np.outer(safe, safe), lower=True)
    root = np.tril(factor)[np.argsort(pivots), :rank] * spread[:, None]
    return origin + mean + root @ contrasts[:rank]
