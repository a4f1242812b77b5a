"""What all estimators share. A subclass only says which penalties it stands for."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, check_cv
from sklearn.utils.validation import check_is_fitted, validate_data

from _simdoe.limits import check_limit, length, limited_list

from . import _checks
from ._solver.data import Array, Data
from ._solver.exact import null_model, solve_path
from ._solver.folds import Folds, most_splits
from ._solver.penalty import Penalty, Weights
from ._solver.validation import held_out_errors
from .results import CoefficientPath, CVCurve

_RIDGE_TOP, _RIDGE_EPS = 1e4, 1e-8
# Errors this close are a tie: single precision can't tell them apart.
_TIE = 1e-6
_MOST_FITS = 50_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class Penalized(RegressorMixin, BaseEstimator):
    fit_intercept: bool = True
    standardize: bool = True
    penalty_factor: ArrayLike | None = None
    tol: float = 1e-7
    max_iter: int = 10_000

    # The argument that shapes the penalty, which cross-validation can tune beside α.
    _shape: ClassVar[str | None] = None

    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        """The penalty when the argument named by `_shape` is `shape`."""
        raise NotImplementedError

    def _penalties(self, data: Data, shapes: Any, folds: Folds | None = None) -> list[Penalty]:
        """A penalty for each shape, for all the data or for the training sets of `folds`."""
        factor = _checks.penalty_factor(self.penalty_factor, len(data.features))
        return [self._penalty(data, factor, shape) for shape in shapes]

    def predict(self, X: ArrayLike) -> Array:
        """The fitted values at the rows of `X`."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def coefficient_path(
        self, X: ArrayLike, y: ArrayLike, alphas: ArrayLike | None = None
    ) -> CoefficientPath:
        """Fits to the training data along a grid of penalties, each as exact as `coef_`.

        The path keeps the fitted `l1_ratio`, `tau` or adaptive weights. By default it follows
        the grid that cross-validation used, or would use.

        >>> from estimators import Lasso
        >>> X, y = [[-1.0], [1.0]], [-2.0, 2.0]
        >>> Lasso().fit(X, y).coefficient_path(X, y, alphas=[2, 1, 0.5]).coefs.ravel().round(6)
        array([0. , 1. , 1.5])
        """
        check_is_fitted(self)
        data = self._data(X, y, reset=False)
        weights = self._fitted_penalty.weights(data)
        if alphas is None:
            alphas = self.curve_.alphas if hasattr(self, "curve_") else 100
        grid = _grid(data, weights, alphas, None)
        values = len(grid) * len(data.features)
        check_limit("alphas × features", values, _checks.MOST_VALUES, "Use fewer alphas.")
        solutions = list(solve_path(data, weights, grid, self.tol, self.max_iter))
        if not all(solution.converged for solution in solutions):
            self._warn("at some penalties of the path")
        return CoefficientPath(grid, *data.original_scale(np.array([s.coef for s in solutions])))

    def _data(self, X: Any, y: Any, *, reset: bool = True) -> Data:
        _checks.number("tol", self.tol)
        _checks.count("max_iter", self.max_iter)
        X, y = validate_data(self, X, y, y_numeric=True, reset=reset)
        return Data.of(
            X,
            y,
            fit_intercept=_checks.flag("fit_intercept", self.fit_intercept),
            standardize=_checks.flag("standardize", self.standardize),
        )

    def _finish(self, data: Data, penalty: Penalty, alpha: float) -> Array:
        """Fit all the data, and give the coefficients on the solver's scale."""
        path = solve_path(data, penalty.weights(data), np.array([alpha]), self.tol, self.max_iter)
        coef, self.optimality_, sweeps, self.converged_ = next(path)
        self.coef_, intercept = data.original_scale(coef)
        self.intercept_, self.n_iter_ = float(intercept), max(sweeps, 1)
        self._fitted_penalty = penalty
        if not self.converged_:
            self._warn(f"(its optimality conditions are off by {self.optimality_:.1e})")
        return coef

    def _warn(self, where: str) -> None:
        message = f"{type(self).__name__} did not converge {where}. Raise max_iter or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


@dataclass(eq=False, repr=False)
class Fixed(Penalized):
    alpha: float = 1.0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit at the penalty `alpha`."""
        alpha = _checks.number("alpha", self.alpha)
        shape = self._shape and _checks.number(self._shape, getattr(self, self._shape))
        data = self._data(X, y)
        self._finish(data, self._penalties(data, [shape])[0], alpha)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # alpha=1 is the null model for a standardised y
        return tags


@dataclass(eq=False, repr=False)
class CrossValidated(Penalized):
    _: KW_ONLY
    alphas: int | ArrayLike = 100
    eps: float | None = None
    cv: Any = 10
    rule: str = "min"
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the penalty by cross-validation, then fit all the data with it.

        `groups` goes to a splitter that needs it, such as `GroupKFold`.
        """
        rule = _checks.choice("rule", self.rule, "min", "1se")
        given = getattr(self, self._shape) if self._shape else None
        shapes: Any = _checks.numbers(self._shape, given) if self._shape else [None]
        _checks.size("alphas", self.alphas)
        data = self._data(X, y)
        folds = self._folds(data, X, y, groups, len(shapes))
        penalties = self._penalties(data, shapes)
        grids = np.array([_grid(data, p.weights(data), self.alphas, self.eps) for p in penalties])
        errors, converged = held_out_errors(
            data, folds, self._penalties(data, shapes, folds), grids, self.tol, self.max_iter
        )
        errors *= data.scale[-1] ** 2
        best, self.curve_ = _choose(grids, errors, folds.test.sum(axis=1))
        self.alpha_ = self.curve_.alpha_min if rule == "min" else self.curve_.alpha_1se
        self.alphas_: Array = grids if len(grids) > 1 else grids[0]
        self.mse_path_: Array = errors if len(grids) > 1 else errors[0]
        if self._shape:
            setattr(self, f"{self._shape}_", float(shapes[best]))

        coef = self._finish(data, penalties[best], self.alpha_)
        top, bottom = grids[best, [0, -1]]
        # No larger penalty could change a model whose penalised coefficients are all zero.
        open_above = self.alpha_ == top and coef[penalties[best].factor > 0].any()
        self.at_grid_end_ = bool(top > bottom and (self.alpha_ == bottom or open_above))
        if not converged:
            self.converged_ = False
            self._warn("in some folds")
        return self

    def _folds(self, data: Data, X: Any, y: Any, groups: Any, shapes: int) -> Folds:
        n = len(data.response)
        if not isinstance(self.cv, Integral):
            cv = self.cv
            if isinstance(cv, Iterable) and not (isinstance(cv, str) or hasattr(cv, "split")):
                cv = limited_list("cv", cv, most_splits(n), "Give fewer splits.")
            cv = check_cv(cv)
            if hasattr(cv, "get_n_splits"):
                self._check_splits(data, int(cv.get_n_splits(X, y, groups)), shapes)
            return Folds.of(cv.split(X, y, groups), n)
        if groups is not None:
            raise ValueError("An integer cv would split the groups: pass cv=GroupKFold(...).")
        if _checks.count("cv", self.cv, least=2) > n:
            raise ValueError(f"cv={self.cv} asks for more folds than rows (n_samples={n}).")
        self._check_splits(data, int(self.cv), shapes)
        splitter = KFold(self.cv, shuffle=True, random_state=self.random_state)
        return Folds.of(splitter.split(data.response), n)

    def _check_splits(self, data: Data, splits: int, shapes: int) -> None:
        (p, n), mend = data.features.shape, "Give fewer splits."
        check_limit(f"The number of cv splits of {n:,} rows", splits, most_splits(n), mend)
        check_limit("cv splits × features", splits * p, _checks.MOST_VALUES, mend)
        alphas = int(self.alphas) if isinstance(self.alphas, Integral) else length(self.alphas)
        what = "cv splits × alphas" + (f" × values of {self._shape}" if self._shape else "")
        check_limit(what, splits * alphas * shapes, _MOST_FITS, "Use fewer of any.")


def _grid(data: Data, weights: Weights, alphas: Any, eps: Any) -> Array:
    """Decreasing penalties: those given, or that many from the null model down."""
    _checks.size("alphas", alphas)
    if not isinstance(alphas, Integral):
        if np.ndim(alphas) == 0:
            raise ValueError(f"alphas must be a count or a list of penalties, not {alphas!r}.")
        return np.sort(_checks.numbers("alphas", alphas))[::-1]
    p, n = data.features.shape
    ridge = weights.ridge[~weights.barred & (weights.ridge > 0)]
    if len(ridge) and not np.any(weights.upper[~weights.barred]):
        # No finite ridge penalty gives the null model, so span every feature's own range.
        top, fall = _RIDGE_TOP / ridge.min(), _RIDGE_EPS * ridge.min() / ridge.max()
    else:
        # Where no feature can enter, any grid gives the same fits.
        top, fall = null_model(data, weights)[1] or data.scale[-1], 0.01 if n < p else 1e-4
    if eps is not None:
        fall = _checks.number("eps", eps)
    return top * fall ** np.linspace(0, 1, _checks.count("alphas", alphas))


def _choose(grids: Array, errors: Array, sizes: Array) -> tuple[int, CVCurve]:
    """Which grid holds the least error, and its curve. Folds count by their size."""
    shares = sizes / sizes.sum()
    means = errors @ shares
    tied = means <= means.min() * (1 + _TIE)
    best, step = np.unravel_index(np.where(tied, grids, 0).argmax(), grids.shape)
    alphas, mean = grids[best], means[best]
    se = np.sqrt((errors[best] - mean[:, None]) ** 2 @ shares / max(len(sizes) - 1, 1))
    within = np.argmax(mean <= mean[step] + se[step])
    return int(best), CVCurve(alphas, mean, se, float(alphas[step]), float(alphas[within]))
