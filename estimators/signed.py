"""Lassos that treat the two signs differently."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ._base import Fixed
from ._gaussian import Gaussian
from ._solver.data import Array, Data
from ._solver.penalty import Penalty
from ._tuning import CrossValidated


class _Asymmetric(Gaussian):
    _shape = "tau"

    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        return Penalty(factor, tau=shape)


class _NonNegative(Gaussian):
    def _penalty(self, data: Data, factor: Array, shape: Any) -> Penalty:
        return Penalty(factor, positive=True)


@dataclass(eq=False, repr=False)
class AsymmetricLasso(_Asymmetric, Fixed):
    """The lasso with the penalty α Σ w_j (|β_j| + (2τ − 1) β_j).

    A positive coefficient costs 2τ and a negative one 2(1 − τ), so τ below 0.5 favours
    positive coefficients, and τ = 0.5 is the lasso.

    >>> AsymmetricLasso(alpha=1.0, tau=0.1).fit([[-1.0], [1.0]], [-2.0, 2.0]).coef_.round(6)
    array([1.8])
    """

    tau: float = 0.5


@dataclass(kw_only=True, eq=False, repr=False)
class AsymmetricLassoCV(_Asymmetric, CrossValidated):
    """`AsymmetricLasso` with α and τ chosen together; by default τ is 0.05, 0.1, …, 0.95.

    >>> from sklearn.datasets import load_diabetes
    >>> model = AsymmetricLassoCV(cv=5, random_state=0)
    >>> model.fit(*load_diabetes(return_X_y=True)).mse_path_.shape
    (19, 100, 5)
    """

    tau: ArrayLike = tuple(step / 20 for step in range(1, 20))


@dataclass(eq=False, repr=False)
class NonNegativeLasso(_NonNegative, Fixed):
    """The lasso under the constraint β ≥ 0; the same as `Lasso(positive=True)`.

    >>> NonNegativeLasso(alpha=0.5).fit([[-1.0], [1.0]], [2.0, -2.0]).coef_
    array([0.])
    """


@dataclass(eq=False, repr=False)
class NonNegativeLassoCV(_NonNegative, CrossValidated):
    """`NonNegativeLasso` with α chosen by K-fold cross-validation.

    >>> from sklearn.datasets import load_diabetes
    >>> float(NonNegativeLassoCV(random_state=0).fit(*load_diabetes(return_X_y=True)).coef_.min())
    0.0
    """
