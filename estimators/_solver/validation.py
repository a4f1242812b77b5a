"""Held-out errors of every penalty in every fold: deal the problems into lanes and run them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .data import Array, Data, Moments
from .folds import Folds, condense
from .kernels import BLOCK, Features, Rows, bidiagonalize, descend
from .lanes import LANES, aligned_zeros
from .penalty import Penalty

# float32 serves only while the tolerance, and every variance and error relative to that of the
# whole column, stay above these.
_SINGLE_TOLERANCE = 1e-9
_SINGLE_VARIANCE = 1e-3
KNOBS = np.array([1, 1, 1, 1, 0, 0, 1.0])
STATS = np.zeros(4)


def held_out_errors(
    data: Data,
    folds: Folds,
    penalties: Sequence[Penalty],
    grids: Array,
    tol: float,
    max_sweeps: int,
) -> tuple[Array, bool]:
    """Mean squared errors by penalty, level and fold, and whether every solve converged.

    The errors are on the solver's scale, where the response has a mean square of one.
    """
    data, folds = condense(data, folds)
    moments = data.moments(folds.train)
    faint = (moments.variance > 0) & (moments.variance < _SINGLE_VARIANCE)
    if tol >= _SINGLE_TOLERANCE and not faint.any():
        errors, converged = _Batch(data, folds, moments, np.float32).run(
            penalties, grids, tol, max_sweeps
        )
        if converged and errors.mean(axis=2).min() > _SINGLE_VARIANCE:
            return errors, converged
    return _Batch(data, folds, moments, np.float64).run(penalties, grids, tol, max_sweeps)


class _Batch:
    """The features in panels of one precision, and the problems that run on them."""

    def __init__(self, data: Data, folds: Folds, moments: Moments, dtype: Any) -> None:
        self.data, self.folds, self.moments, self.dtype = data, folds, moments, dtype
        p, n = data.features.shape
        whole, rest = divmod(p, BLOCK)
        self.panels = aligned_zeros((whole + bool(rest), n, BLOCK), dtype)
        by_column = self.panels.transpose(0, 2, 1)
        by_column[:whole] = data.features[: p - rest].reshape(whole, BLOCK, n)
        by_column[whole:, :rest] = data.features[p - rest :]
        self.order = np.arange(len(self.panels) * BLOCK)

    def run(
        self, penalties: Sequence[Penalty], grids: Array, tol: float, max_sweeps: int
    ) -> tuple[Array, bool]:
        count = len(self.folds.train)
        errors = np.empty((len(penalties), count, grids.shape[1]))
        converged = True
        linear = np.array([_is_plain_ridge(penalty) for penalty in penalties])
        for is_linear in (True, False):
            # Neighbouring lanes share a penalty, and so most of their working set.
            problems = np.argwhere(np.repeat(linear[:, None] == is_linear, count, axis=1))
            for start in range(0, len(problems), LANES):
                which, fold = np.resize(problems[start : start + LANES], (LANES, 2)).T
                rows, features = self._deal(penalties, grids[:, 0], which, fold)
                levels = np.ascontiguousarray((grids / grids[:, :1])[which].T, self.dtype)
                found = self._zeros(len(levels))
                shared = (self.panels, self.order, rows, features, levels)
                if is_linear:
                    features.ridge[np.isinf(features.upper)] = np.inf
                    state = self._zeros(3, len(levels))
                    paths = self._zeros(2, len(levels), len(rows.train))
                    converged &= bidiagonalize(
                        *shared, tol * 10, max_sweeps, state, paths, self._zeros(BLOCK), found
                    )
                else:
                    gram = self._zeros(len(self.order), BLOCK)
                    converged &= descend(
                        *shared, tol, max_sweeps, gram, self._zeros(BLOCK), found, KNOBS, STATS
                    )
                errors[which, fold] = found.T
        return errors.transpose(0, 2, 1), converged

    def _zeros(self, *shape: int) -> Array:
        return aligned_zeros((*shape, LANES), self.dtype)

    def _deal(
        self, penalties: Sequence[Penalty], tops: Array, which: Array, fold: Array
    ) -> tuple[Rows, Features]:
        """The starting state of lanes that solve penalty `which` on `fold`."""
        p, n = self.data.features.shape
        rows = Rows(*self._zeros(len(Rows._fields), n))
        for lanes, counts in ((rows.train, self.folds.train), (rows.test, self.folds.test)):
            lanes[:] = (counts / counts.sum(axis=1, keepdims=True))[fold].T
        rows.residual[:] = self.data.response[:, None] - self.moments.mean[fold, -1]
        features = Features(*self._zeros(len(Features._fields), len(self.order)))
        features.mean[:p] = self.moments.mean[fold, :-1].T
        features.variance[:p] = self.moments.variance[fold, :-1].T
        features.variance[features.variance == 0] = 1.0
        features.upper[p:] = features.lower[p:] = np.inf
        for index in np.unique(which):
            chosen = which == index
            weights = penalties[index].weights(self.data, self.moments).times(tops[index])
            for lanes, values in zip(features[-3:], weights, strict=True):
                lanes[:p, chosen] = np.minimum(values[fold[chosen]].T, np.inf)
        return rows, features


def _is_plain_ridge(penalty: Penalty) -> bool:
    return penalty.l1_ratio == 0 and not penalty.positive and bool(np.all(penalty.factor > 0))
