"""Held-out errors of every penalty in every fold: deal the problems into lanes and run them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from _simdoe.limits import check_limit

from .collinear import is_collinear, solved_errors
from .data import Array, Data, Moments
from .fold_by_fold import exact_errors
from .folds import Folds, condense
from .kernels import BLOCK, Curved, Design, Features, Rows, Work, bidiagonalize, descend
from .lanes import LANES, aligned_zeros
from .likelihood import Likelihood
from .loss import on_lanes
from .penalty import Penalty

# float32 serves only while the tolerance, every variance and error relative to that of the whole
# column, and the grid's last penalty over its first, stay above these.
_SINGLE_TOLERANCE = 1e-9
_SINGLE_VARIANCE = 1e-3
_SINGLE_ERROR = 1e-4
_SINGLE_FALL = 1e-13
_SINGLE_CURVATURE = 300  # and while a loss's mean curvature, such as the mean count, is below this
# The tolerance is set for grids on which a penalty is about this share of the one before.
_USUAL_STEP = 0.9
_SMALL = 250_000  # values in X
_RIDGE_SPREAD = 1e4
_SATURATED = 0.05  # training error over held-out error
_CLOSE_CALL = 1.005
_SECOND_LOOK = 15
_WIDE = 2  # features for each row, from which many are far from entering
_FEW_FEATURES, _ROWS_FOR_EACH = 96, 3  # within which a loss keeps the whole Gram matrix
_NEAR_RIDGE = 0.05  # so much ridge keeps even a saturated fit well conditioned
_MOST_RIDGE_VALUES = 50_000_000  # penalties times rows, each held twice in every lane
Deal = Callable[[], tuple[Rows, Features]]


def held_out_errors(
    data: Data,
    folds: Folds,
    penalties: Sequence[Penalty],
    grids: Array,
    tol: float,
    max_sweeps: int,
) -> tuple[Array, bool]:
    """Errors by penalty, level and fold, for each unit of weight; and whether all converged.

    Squared errors are on the solver's scale, where the response has a mean square of one.
    """
    if data.loss is None:
        data, folds = condense(data, folds)
    moments = data.moments(folds.train)
    sweeps = any(penalty.l1_ratio > 0 or penalty.positive for penalty in penalties)
    if sweeps and data.loss is None and is_collinear(data, folds):
        return solved_errors(data, folds, moments, penalties, grids, max_sweeps)
    tolerances = tol * _leeway(data, grids[0])
    faint = (moments.variance > 0) & (moments.variance < _SINGLE_VARIANCE)
    fall = np.min(grids[:, -1] / grids[:, 0])
    single = tol >= _SINGLE_TOLERANCE and fall > _SINGLE_FALL and not faint.any()
    if data.loss is not None:
        single = single and Likelihood(data, data.loss).curvature < _SINGLE_CURVATURE
    for dtype in (np.float32, np.float64) if single else (np.float64,):
        batch = _Batch(data, folds, moments, dtype)
        (errors, fitted), converged = batch.run(penalties, grids, tolerances, max_sweeps)
        converged = converged and bool(np.isfinite(errors).all())
        if converged and errors.mean(axis=2).min() > _SINGLE_ERROR:
            break
    if not converged and data.loss is not None:
        return exact_errors(data, folds, penalties, grids, tol, max_sweeps)

    # Near saturation the errors are too rough to settle a close call, so solve that path again.
    sizes = folds.test.sum(axis=1)
    means = errors @ sizes
    best = int(means.min(axis=1).argmin())
    rough = fitted[best] @ sizes < _SATURATED * means[best]
    close = np.flatnonzero(rough & (means[best] < _CLOSE_CALL * means.min()))
    if len(close) and tol >= _SINGLE_TOLERANCE and penalties[best].l1_ratio > _NEAR_RIDGE:
        span = slice(max(close[0] - 3, 0), close[-1] + 1)
        tolerances[span] = np.minimum(tolerances[span] / 2, tol / _SECOND_LOOK)
        again, settled = batch.run([penalties[best]], grids[[best]], tolerances, max_sweeps)
        errors[best], converged = again[0, 0], converged and settled
    return errors, converged


def _leeway(data: Data, grid: Array) -> Array:
    """The tolerance at each penalty, over `tol`."""
    # A long step starts far from its solution, where small changes promise less. Small data is
    # cheap to solve well, and has few held-out rows to average errors away.
    p, n = data.features.shape
    ratios = np.append(1e-9, grid[1:] / grid[:-1])
    if data.loss is None:
        return min(max(p * n / _SMALL, 0.1), 1) / np.where(ratios < _USUAL_STEP, 10, 1)
    steps = np.clip(np.log(ratios) / np.log(0.954 if n < p else 0.91), 1, 3)  # in usual steps
    share, small = (0.25, _SMALL / 40) if _has_few_features(data) else (1, _SMALL / 8)
    return data.loss.leeway * share * min(max(p * n / small, 0.1), 1) / steps**4


def _has_few_features(data: Data) -> bool:
    p, n = data.features.shape
    return data.loss is not None and p <= min(_FEW_FEATURES, n / _ROWS_FOR_EACH)


class _Batch:
    """The features in panels of one precision, and the problems that run on them."""

    def __init__(self, data: Data, folds: Folds, moments: Moments, dtype: Any) -> None:
        self.data, self.folds, self.moments, self.dtype = data, folds, moments, dtype
        p, n = data.features.shape
        whole, rest = divmod(p, BLOCK)
        panels = aligned_zeros((whole + bool(rest), n, BLOCK), dtype)
        by_column = panels.transpose(0, 2, 1)
        by_column[:whole] = data.features[: p - rest].reshape(whole, BLOCK, n)
        by_column[whole:, :rest] = data.features[p - rest :]
        self.design = Design(panels, np.arange(len(panels) * BLOCK))
        slots = len(panels) * BLOCK
        few = _has_few_features(data)
        gram, sums = self._zeros(slots, slots if few else BLOCK), self._zeros(2, slots * few)
        self.work = Work(self._zeros(BLOCK), gram, sums, np.arange(len(panels)))

    def run(
        self, penalties: Sequence[Penalty], grids: Array, tolerances: Array, max_sweeps: int
    ) -> tuple[Array, bool]:
        """The held-out and the training errors, and whether every solve converged."""
        count = len(self.folds.train)
        errors = np.empty((len(penalties), count, 2, grids.shape[1]))
        converged = True
        linear = np.array([self._is_plain_ridge(penalty) for penalty in penalties])
        for is_linear in (True, False):
            # Neighbouring lanes share a penalty, and so most of their working set.
            problems = np.argwhere(np.repeat(linear[:, None] == is_linear, count, axis=1))
            for start in range(0, len(problems), LANES):
                which, fold = np.resize(problems[start : start + LANES], (LANES, 2)).T
                levels = np.ascontiguousarray((grids / grids[:, :1])[which].T, self.dtype)
                found = self._zeros(2, len(levels))
                deal = functools.partial(self._deal, penalties, grids[:, 0], which, fold)
                solve = self._bidiagonalize if is_linear else self._descend
                converged &= solve(deal, levels, tolerances, max_sweeps, found)
                errors[which, fold] = found.transpose(2, 0, 1)
        return errors.transpose(2, 0, 3, 1), converged

    def _descend(
        self, deal: Deal, levels: Array, tolerances: Array, max_sweeps: int, found: Array
    ) -> bool:
        p, n = self.data.features.shape
        worth_screening = p > _WIDE * n and tolerances.max() >= _SINGLE_TOLERANCE
        for screen in (bool(worth_screening), False):
            self.work.visits.sort()
            rows, features = deal()
            state = rows, features, self._curved(rows)
            finished, converged = descend(
                self.design, *state, levels, tolerances, max_sweeps, self.work, screen, found
            )
            if finished:
                break
        return converged

    def _bidiagonalize(
        self, deal: Deal, levels: Array, tolerances: Array, max_steps: int, found: Array
    ) -> bool:
        values = len(levels) * len(self.data.response)
        check_limit("For ridge, alphas × rows", values, _MOST_RIDGE_VALUES, "Use fewer alphas.")
        rows, features = deal()
        features.ridge[np.isinf(features.upper)] = np.inf
        state, paths = self._zeros(3, len(levels)), self._zeros(2, len(levels), len(rows.train))
        tol, block = max(10 * tolerances.max(), 1e-14), self.work.block
        return bidiagonalize(
            self.design, rows, features, levels, tol, max_steps, state, paths, block, found
        )

    def _is_plain_ridge(self, penalty: Penalty) -> bool:
        """Whether it is linear, with weights even enough for one Krylov space to resolve."""
        if penalty.l1_ratio > 0 or penalty.positive or self.data.loss is not None:
            return False
        ridge = penalty.factor / (1 if self.data.standardize else self.data.scale[:-1] ** 2)
        ridge = ridge[np.isfinite(ridge)]
        return bool(len(ridge) and ridge.max() < _RIDGE_SPREAD * ridge.min())

    def _curved(self, rows: Rows) -> Curved | None:
        """A loss's own state, at the null model."""
        if (loss := self.data.loss) is None:
            return None
        family: Any = type(loss)
        curved = Curved(
            *on_lanes(family, self.dtype),
            loss.table.astype(self.dtype),
            int(self.data.fit_intercept),
            int(loss.has_intercept),
            loss.tightening,
            self._zeros(len(self.design.order)),
            *self._zeros(4, len(rows.train)),
        )
        curved.weights[:] = rows.train
        rows.train[:] = 0
        shares = self.data.weights / len(rows.train)
        intercept = loss.first_intercept(shares) if self.data.fit_intercept else 0.0
        curved.target[:] = loss.offset[:, None] + intercept
        return curved

    def _zeros(self, *shape: int) -> Array:
        return aligned_zeros((*shape, LANES), self.dtype)

    def _deal(
        self, penalties: Sequence[Penalty], tops: Array, which: Array, fold: Array
    ) -> tuple[Rows, Features]:
        """The starting state of lanes that solve penalty `which` on `fold`."""
        p, n = self.data.features.shape
        rows = Rows(*self._zeros(len(Rows._fields), n))
        train, test = self.folds.train, self.folds.test
        rows.train[:] = (train / train.sum(axis=1, keepdims=True))[fold].T
        # A loss may pool the two sets, and so needs their weights on one scale.
        unit = (test if self.data.loss is None else train).sum(axis=1, keepdims=True)
        rows.test[:] = (test / unit)[fold].T
        rows.residual[:] = self.data.response[:, None] - self.moments.mean[fold, -1]
        features = Features(*self._zeros(len(Features._fields), len(self.design.order)))
        features.mean[:p] = self.moments.mean[fold, :-1].T
        features.variance[:p] = self.moments.variance[fold, :-1].T
        features.variance[features.variance == 0] = 1.0
        features.upper[p:] = features.lower[p:] = np.inf
        for index in np.unique(which).tolist():
            chosen = which == index
            weights = penalties[index].weights(self.data, self.moments).times(tops[index])
            for lanes, values in zip(features[-3:], weights, strict=True):
                lanes[:p, chosen] = values[fold[chosen]].T
        return rows, features
