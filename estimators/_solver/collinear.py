"""Held-out errors on few, nearly dependent features, where coordinate descent crawls."""

from collections.abc import Sequence

import numpy as np

from _simdoe.kernels import kernel

from .data import Array, Data, Moments
from .folds import Folds
from .penalty import Penalty

_MOST_FEATURES = 100
_CONDITION = 1e4  # of the features' Gram matrix
_RESOLUTION = 1e-12  # of a gradient, for coefficients of ordinary size


def is_collinear(data: Data, folds: Folds) -> bool:
    """Whether there are few features, fewer than training rows, and they are nearly dependent."""
    if not 1 < len(data.features) <= min(_MOST_FEATURES, folds.train.sum(axis=1).min() - 2):
        return False
    gram = data.features @ data.features.T
    varies = gram.diagonal() > 0
    spectrum = np.linalg.eigvalsh(gram[np.ix_(varies, varies)])
    # Exact dependence, as among a factor's indicators, slows nothing down.
    real = spectrum[spectrum > 1e-15 * len(gram) * spectrum.max(initial=0)]
    return bool(len(real) and real[-1] > _CONDITION * real[0])


def solved_errors(
    data: Data,
    folds: Folds,
    moments: Moments,
    penalties: Sequence[Penalty],
    grids: Array,
    max_steps: int,
) -> tuple[Array, bool]:
    """As `held_out_errors`, from direct solves with each training set's Gram matrix."""
    errors, converged = np.empty((*grids.shape, len(folds.train))), True
    weights = [np.array(penalty.weights(data, moments)) for penalty in penalties]
    coefs = np.empty((grids.shape[1], len(data.features)))
    for fold, (train, test) in enumerate(zip(folds.train, folds.test, strict=True)):
        centred = data.columns - moments.mean[fold, :, None]
        gram, held_out = centred * (train / train.sum()) @ centred.T, centred[:, test > 0]
        for at, grid in enumerate(grids):
            own = np.ascontiguousarray(weights[at][:, fold])
            converged &= _path(gram, own, np.ascontiguousarray(grid), max_steps, coefs)
            errors[at, :, fold] = (
                (held_out[-1] - coefs @ held_out[:-1]) ** 2 @ test[test > 0] / test.sum()
            )
    return errors, converged


@kernel(error_model="numpy")
def _path(gram: Array, weights: Array, alphas: Array, max_steps: int, coefs: Array) -> bool:
    """An active-set method: the worst offender enters, and Newton steps settle the support.

    `gram` has the response last, and `weights` has the three rows of `Weights`.
    """
    p, converged = len(gram) - 1, True
    coef, signs, slack = np.zeros(p), np.zeros(p), np.zeros(p)
    support, factor, step = np.zeros(p, np.int64), np.zeros((p, p)), np.zeros(p)
    for level, alpha in enumerate(alphas):
        for _ in range(max_steps):
            size, worst, entering, total, unsettled = 0, 0.0, -1, 1.0, 0.0
            for j in range(p):
                gradient = gram[p, j] - alpha * weights[2, j] * coef[j]
                for k in range(p):
                    gradient -= gram[j, k] * coef[k]
                if coef[j] == 0:
                    signs[j] = 1.0 if gradient > 0 else -1.0
                slack[j] = gradient - signs[j] * alpha * weights[0 if signs[j] > 0 else 1, j]
                if coef[j] != 0:
                    support[size], size, total = j, size + 1, total + abs(coef[j])
                    unsettled = max(unsettled, abs(slack[j]))
                elif signs[j] * slack[j] > worst:
                    worst, entering = signs[j] * slack[j], j
            if unsettled <= _RESOLUTION * total:
                if worst <= _RESOLUTION * total:
                    break
                support[size], size = entering, size + 1
            _newton_step(gram, weights[2], alpha, support[:size], slack, factor, step)
            share, leaving = 1.0, -1
            for at, j in enumerate(support[:size]):
                kinked = weights[0, j] + weights[1, j] > 0 and coef[j] != 0
                if kinked and signs[j] * (coef[j] + share * step[at]) < 0:
                    share, leaving = -coef[j] / step[at], j
            for at, j in enumerate(support[:size]):
                coef[j] = 0.0 if j == leaving else coef[j] + share * step[at]
        else:
            converged = False
        for j in range(p):
            coefs[level, j] = coef[j]
    return converged


@kernel(error_model="numpy")
def _newton_step(
    gram: Array,
    ridge: Array,
    alpha: float,
    support: Array,
    slack: Array,
    factor: Array,
    step: Array,
) -> None:
    """Solve for `step` by Cholesky's method. The floor on a pivot only damps a dependent column."""
    for a, j in enumerate(support):
        step[a] = slack[j]
        for b in range(a + 1):
            value = gram[j, support[b]] + (alpha * ridge[j] if a == b else 0.0)
            for k in range(b):
                value -= factor[a, k] * factor[b, k]
            factor[a, b] = np.sqrt(max(value, 1e-14)) if a == b else value / factor[b, b]
            step[a] -= factor[a, b] * step[b] if b < a else 0.0
        step[a] /= factor[a, a]
    for a in range(len(support) - 1, -1, -1):
        for b in range(a + 1, len(support)):
            step[a] -= factor[b, a] * step[b]
        step[a] /= factor[a, a]
