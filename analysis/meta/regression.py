"""The meta-regression behind every pooled estimate, fitted by PyMARE."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from _simdoe.limits import check_limit

from ..core.columns import numbers
from ..core.groups import Floats

METHODS = ("REML", "ML", "DL", "FE", "EQUAL")

# Leave-one-out estimates τ² again for every study up to this many, and else for a few.
_REFIT_ALL = 100
_REFIT_MOST_INFLUENTIAL = 10
_MOST_LEVELS, _MOST_TERMS = 200, 1000


@dataclass(frozen=True)
class Fit:
    """τ², the coefficients, and their covariance before any small-sample correction."""

    tau2: float
    beta: Floats
    covariance: Floats
    weights: Floats
    residuals: Floats

    @property
    def df(self) -> int:
        return len(self.weights) - len(self.beta)

    @property
    def rss(self) -> float:
        return float(self.weights @ self.residuals**2)


def fit(y: Floats, v: Floats, X: Floats, method: str) -> Fit:
    """Fit y = Xβ + u + e, with var(u) = τ² and var(e) = v."""
    (tau2,), beta, covariance = _fit_columns(y[:, None], v[:, None], X, method)
    return Fit(float(tau2), beta[:, 0], covariance[:, :, 0], 1 / (v + tau2), y - X @ beta[:, 0])


def _fit_columns(y: Floats, v: Floats, X: Floats, method: str) -> tuple[Floats, Floats, Floats]:
    """τ², β and its covariance, with a last axis for the columns of `y` and `v`."""
    from pymare import estimators

    if method == "FE":
        estimator = estimators.WeightedLeastSquares()
    elif method in ("DL", "EQUAL"):
        estimator = estimators.DerSimonianLaird(small_sample_correction="wald")
    else:
        estimator = estimators.VarianceBasedLikelihoodEstimator(
            method, small_sample_correction="wald"
        )
    found = estimator.fit(y=y, v=v, X=X).params_
    # Despite its name, "inv_cov" holds the covariance.
    return np.zeros(y.shape[1]) + np.ravel(found["tau2"]), found["fe_params"], found["inv_cov"]


def tau2_interval(y: Floats, v: Floats, X: Floats, level: float) -> tuple[float, float]:
    """The Q-profile interval."""
    from pymare.stats import q_profile

    limits = q_profile(y[:, None], v[:, None], X, alpha=1 - level)
    return float(limits["ci_l"]), float(limits["ci_u"])


def leverages(model: Fit, X: Floats) -> Floats:
    """How much of each study's fitted value is its own effect."""
    return model.weights * np.sum(X @ model.covariance * X, axis=1)


def without_each(y: Floats, v: Floats, X: Floats, method: str, model: Fit) -> pd.DataFrame:
    """The intercept, its variance, the weighted RSS and τ², leaving out each study in turn."""
    remaining = 1 - leverages(model, X)
    remaining[remaining < 1e-12] = np.nan  # the study alone determines a coefficient
    reach, pull = X @ model.covariance[0], model.weights / remaining
    shift, drop = reach * pull * model.residuals, pull * model.residuals**2
    values = np.column_stack(
        [
            model.beta[0] - shift,
            model.covariance[0, 0] + reach**2 * pull,
            model.rss - drop,
            np.full(len(y), model.tau2),
        ]
    )
    refitted = np.full(len(y), len(y) <= _REFIT_ALL)
    for influence in (np.abs(shift), drop):
        refitted[np.argsort(-influence)[: _REFIT_MOST_INFLUENTIAL // 2]] = True
    chosen = np.flatnonzero(refitted & ~np.isnan(remaining))
    # Without moderators every refit has the same X, and PyMARE makes them side by side.
    for batch in [chosen] if X.shape[1] == 1 else chosen[:, None]:
        rest = np.arange(len(y) - 1)[:, None]
        rest = rest + (rest >= batch)
        X_rest = X[rest[:, 0]]
        tau2, beta, covariance = _fit_columns(y[rest], v[rest], X_rest, method)
        rss = np.sum((y[rest] - X_rest @ beta) ** 2 / (v[rest] + tau2), axis=0)
        values[batch] = np.column_stack([beta[0], covariance[0, 0], rss, tau2])
    frame = pd.DataFrame(values, columns=["intercept", "variance", "rss", "tau2"])
    return frame.assign(refitted=refitted | (method == "FE"))


def moderator_terms(moderators: pd.DataFrame) -> tuple[list[str], Floats]:
    """Names and columns: a number as it is, and each later level of a category as 0 or 1."""
    terms, columns = [], []
    for name, column in moderators.items():
        if column.nunique() < 2:
            raise ValueError(f"Moderator {name!r} has one value, so it explains nothing. Drop it.")
        if pd.api.types.is_numeric_dtype(column):
            terms.append(str(name))
            columns.append(numbers(moderators, name))
            continue
        numbered, levels = pd.factorize(column)
        what = f"The number of text levels of moderator {name!r}"
        check_limit(what, len(levels), _MOST_LEVELS, "Make it numeric, or merge levels.")
        terms += [f"{name} = {level}" for level in levels[1:]]
        columns += [numbered == level for level in range(1, len(levels))]
    check_limit("The number of the moderators' terms", len(terms), _MOST_TERMS, "Use fewer.")
    return terms, np.array(columns, dtype=float).reshape(len(terms), len(moderators)).T
