"""Firth's logistic regression, by the `firthmodels` package."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ._solver.least_squares import Solution
from .logistic import Binary


class FirthLogistic(Binary):
    """Logistic regression with Firth's (1993) correction of bias, finite under separation too.

    It maximises the log-likelihood plus half the log determinant of the Fisher information.
    Weights count as frequencies, so their scale matters. A constant feature gets a coefficient
    of zero, and the others must be linearly independent.

    >>> model = FirthLogistic().fit([[0], [0], [1], [1]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[1]]).round(3)  # half a case is added to each cell
    array([[0.167, 0.833]])
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """`sample_weight` says how often each row counts, and `offset` is added to its log odds."""
        from firthmodels import FirthLogisticRegression

        sample = self._sample(X, y, sample_weight, offset)
        data = self._data(sample)
        varies = data.features.any(axis=1)
        columns = np.vstack(
            [data.features[varies], np.ones((int(self.fit_intercept), len(data.rows)))]
        )
        if not 0 < len(columns) <= len(data.rows):
            raise ValueError(
                "Firth's estimate needs at least one coefficient and a row for each, but there are "
                f"{len(columns)} and {len(data.rows)} rows. Drop some features, or use LogisticNet."
            )
        solver = FirthLogisticRegression(
            backend="numpy",  # the other compiles for ten seconds, with no lock between workers
            fit_intercept=False,
            max_iter=self.max_iter,
            gtol=self.tol,
            xtol=self.tol,
        )
        offset = np.zeros(len(data.rows)) if sample.offset is None else sample.offset[data.rows]
        level = offset.mean() * self.fit_intercept  # the solver starts from an intercept of zero
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                solver.fit(
                    columns.T, sample.y[data.rows], sample.weights[data.rows], offset - level
                )
        except np.linalg.LinAlgError:
            raise ValueError(
                f"The {varies.sum()} features are linearly dependent in these {len(data.rows)} "
                "rows, so Firth's estimate is not defined. Drop some, or use LogisticNet."
            ) from None
        coef = np.zeros(len(data.features))
        coef[varies] = solver.coef_[: varies.sum()]
        intercept = solver.coef_[-1] * self.fit_intercept - level
        # It also stops where no step, however short, gains more than rounding error.
        converged = solver.n_iter_ < self.max_iter
        self._keep(data, Solution(coef, np.nan, solver.n_iter_, converged, intercept))
        return self
