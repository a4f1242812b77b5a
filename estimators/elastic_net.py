"""Ridge, the lasso and the elastic net.

All minimise (1/2n)‖y − b₀ − Xβ‖² + α Σ w_j [r |β_j| + (1 − r)/2 β_j²], with r the `l1_ratio`
and w the `penalty_factor`. docs/estimators.md lists the arguments and attributes they share.
"""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from . import _checks
from ._base import Fixed
from ._gaussian import Gaussian
from ._solver.data import Array, Data
from ._solver.penalty import Penalty
from ._tuning import CrossValidated


@dataclass(kw_only=True, eq=False, repr=False)
class _Lasso(Gaussian):
    positive: bool = False

    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        return Penalty(factor, positive=_checks.flag("positive", self.positive))


class _ElasticNet(_Lasso):
    _shape = "l1_ratio"

    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        return replace(super()._penalty(data, factor, shape), l1_ratio=shape)


class _Ridge(_Lasso):
    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        penalty = super()._penalty(data, factor, shape)
        return replace(penalty, l1_ratio=0.0, summed_loss=not data.standardize)


@dataclass(eq=False, repr=False)
class Ridge(_Ridge, Fixed):
    """Ridge regression: the penalty is α/2 Σ w_j β_j², on standardised X and y.

    With `standardize=False` it minimises ‖y − b₀ − Xβ‖² + α Σ w_j β_j², as scikit-learn's does.

    >>> Ridge(alpha=2.0).fit([[-1.0], [1.0]], [-2.0, 2.0]).coef_.round(6)
    array([1.])
    """


@dataclass(eq=False, repr=False)
class RidgeCV(_Ridge, CrossValidated):
    """`Ridge` with α chosen by K-fold cross-validation, from sd(y) times 1e4 down to 1e-4.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(RidgeCV(random_state=0).fit(X, y).score(X, y), 1)
    0.5
    """


@dataclass(eq=False, repr=False)
class Lasso(_Lasso, Fixed):
    """The lasso (Tibshirani, 1996): the penalty is α Σ w_j |β_j|, on standardised features.

    >>> Lasso(alpha=0.5).fit([[-1.0], [1.0]], [-2.0, 2.0]).coef_.round(6)
    array([1.5])
    """


@dataclass(eq=False, repr=False)
class LassoCV(_Lasso, CrossValidated):
    """`Lasso` with α chosen by K-fold cross-validation.

    >>> from sklearn.datasets import load_diabetes
    >>> model = LassoCV(rule="1se", random_state=0).fit(*load_diabetes(return_X_y=True))
    >>> model.mse_path_.shape, model.alpha_ > model.curve_.alpha_min
    ((100, 10), True)
    """


@dataclass(eq=False, repr=False)
class ElasticNet(_ElasticNet, Fixed):
    """The elastic net (Zou and Hastie, 2005): α Σ w_j [r |β_j| + (1 − r)/2 β_j²].

    X and y are standardised as in glmnet, and r is `l1_ratio`.

    >>> ElasticNet(alpha=1.0, l1_ratio=0.5).fit([[-1.0], [1.0]], [-2.0, 2.0]).coef_.round(6)
    array([1.2])
    """

    _: KW_ONLY
    l1_ratio: float = 0.5


@dataclass(kw_only=True, eq=False, repr=False)
class ElasticNetCV(_ElasticNet, CrossValidated):
    """`ElasticNet` with α and `l1_ratio` chosen together, each ratio on its own grid of α.

    >>> from sklearn.datasets import load_diabetes
    >>> model = ElasticNetCV(l1_ratio=[0.1, 0.9], cv=5, random_state=0)
    >>> model.fit(*load_diabetes(return_X_y=True)).mse_path_.shape
    (2, 100, 5)
    """

    l1_ratio: ArrayLike = (0.001, 0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
