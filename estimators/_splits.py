"""From the `cv` argument to folds."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_random_state

from _simdoe.limits import limited_list

from . import _checks
from ._solver.data import Array, Sample
from ._solver.folds import Folds, most_splits

_VALIDATION_PARTS = 10  # their spread gives the standard error


def folds_for(
    sample: Sample, cv: Any, groups: Any, random_state: Any, check: Callable[[int], None]
) -> Folds:
    """`check` hears the number of splits before any is made."""
    n = len(sample.X)
    if not isinstance(cv, Integral):
        if isinstance(cv, Iterable) and not (isinstance(cv, str) or hasattr(cv, "split")):
            cv = limited_list("cv", cv, most_splits(n), "Give fewer splits.")
        cv = check_cv(cv)
        labels = sample.y[:, -1] if sample.y.ndim > 1 else sample.y
        if hasattr(cv, "get_n_splits"):
            check(int(cv.get_n_splits(sample.X, labels, groups)))
        return Folds.of(cv.split(sample.X, labels, groups), n)
    if groups is not None:
        raise ValueError(
            "An integer cv would split the groups: pass cv=GroupKFold(...). "
            "For weights, write sample_weight=."
        )
    if (count := _checks.count("cv", cv, least=2)) > n:
        raise ValueError(f"cv={cv} asks for more folds than rows (n_samples={n}).")
    check(count)
    if sample.family is None:
        return Folds.of(KFold(count, shuffle=True, random_state=random_state).split(sample.y), n)
    test = _dealt(sample, check_random_state(random_state).permutation(n), count)
    return Folds(1 - test, test)


def validation_folds(training: Sample, validation: Sample) -> Folds:
    """On the two samples in turn: one training set, tested on each part of the validation set."""
    n, rows = len(training.X), np.arange(len(validation.X))
    train, test = np.zeros((2, min(_VALIDATION_PARTS, len(rows)), n + len(rows)))
    train[:, :n] = 1
    test[:, n:] = _dealt(validation, rows, len(test))
    return Folds(train, test)


def _dealt(sample: Sample, rows: Array, count: int) -> Array:
    """Test sets from dealing out `rows` like cards, one stratum after another."""
    if sample.family is not None:
        strata = np.where(sample.weights > 0, sample.family.strata(sample.y), -1)
        rows = rows[np.argsort(strata[rows], kind="stable")]
    test = np.zeros((count, len(rows)))
    test[np.arange(len(rows)) % count, rows] = 1
    return test
