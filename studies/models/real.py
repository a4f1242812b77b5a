"""A user's own feature matrix, as the population from which a model samples rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .checks import Rows, count, row_counts


@dataclass(frozen=True, eq=False)
class RealFeatures:
    """A checked matrix and its columns' groups, as `real_features` makes them."""

    X: NDArray[np.float64]
    groups: NDArray[np.intp] | None = None

    def row_counts(self, n: Any, n_test: Any, n_val: Any) -> Rows:
        """The sizes of the three sets. By default the test set has all the rows that are left."""
        available, p = self.X.shape
        if n_test is None:
            n_test = max(available - count("n", n, 2) - count("n_val", n_val or 0, 0), 2)
        rows = row_counts(n, n_test, n_val, p)
        if sum(rows) > available:
            validation = f", {rows.validation} validation" if rows.validation else ""
            raise ValueError(
                f"{rows.training} training{validation} and {rows.test} test rows are more than "
                f"the features' {available}."
            )
        return rows

    def sets(self, rng: np.random.Generator, rows: Rows) -> Iterator[NDArray[np.float64]]:
        """The training, test and validation matrices, which share no row."""
        chosen = np.split(rng.permutation(len(self.X)), np.cumsum(rows))
        return (self.X[each] for each in chosen[:-1])

    def variance(self, beta: ArrayLike) -> float:
        """The variance of x·beta over all rows."""
        return float(np.var(self.X @ np.asarray(beta)))


def real_features(
    features: ArrayLike, *, scale: bool = True, groups: ArrayLike | None = None
) -> RealFeatures:
    """Your own matrix, for the `features` of a binary, count or survival model.

    Parameters
    ----------
    features
        An array or a DataFrame of numbers, without missing values or constant columns.
    scale
        Standardise the columns over the whole matrix, so that none counts for more by its units.
    groups
        A label for each column.

    Returns
    -------
    RealFeatures
        Each data set takes random rows of it, without replacement.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from studies.models import logistic_regression
    >>> features = real_features(load_diabetes().data)
    >>> logistic_regression(1, n=100, auc=0.8, features=features).X_test.shape
    (342, 10)
    """
    try:
        X = np.array(features, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"The features must all be numbers: {error}") from None
    if X.ndim != 2 or len(X) < 4 or not X.size:
        raise ValueError(f"The features must be a table of 4 rows or more, not of shape {X.shape}.")
    names = list(getattr(features, "columns", range(X.shape[1])))
    for faulty, fault in (
        (~np.isfinite(X).all(axis=0), "has a missing or infinite value. Drop or fill it"),
        (X.min(axis=0) == X.max(axis=0), "is constant, so it can carry no signal. Drop it"),
    ):
        if faulty.any():
            raise ValueError(f"Feature {names[faulty.argmax()]!r} {fault}.")
    if scale:
        X -= X.mean(axis=0)
        X /= X.std(axis=0, ddof=1)
    if groups is None:
        return RealFeatures(X)
    if np.shape(groups) != (len(names),):
        raise ValueError(f"groups must have one label for each of the {len(names)} features.")
    return RealFeatures(X, np.unique(groups, return_inverse=True)[1])
