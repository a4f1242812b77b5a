"""A binary outcome: the binomial loss, and its ridge, lasso and elastic net."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from _simdoe.kernels import kernel

from ._base import Fixed, Linear
from ._nets import Net, NetCV
from ._solver.data import Array
from ._solver.lanes import ON_LANES, absolute, exp, get, log, maximum, minimum, put, zeros_like
from ._solver.loss import Loss

# As in glmnet, a held-out risk counts as no nearer to 0 or 1 than 1e-5.
_LEAST_LOSS, _MOST_LOSS = -math.log1p(-1e-5), -math.log(1e-5)


@kernel(**ON_LANES)
def _slopes(signs: Array, weights: Array, eta: Array, gradient: Array, curvature: Array) -> None:
    for i in range(len(signs)):
        odds = exp(signs[i, 0] * get(eta, i))  # of the outcome that was seen
        miss = 1 / (1 + odds)
        put(gradient, i, get(weights, i) * miss * signs[i, 0])
        put(curvature, i, get(weights, i) * miss * (miss * odds))


@kernel(**ON_LANES)
def _deviances(signs: Array, train: Array, test: Array, eta: Array, out: Array) -> None:
    held_out = fitted = zeros_like(out)
    for i in range(len(signs)):
        margin = signs[i, 0] * get(eta, i)
        loss = log(1 + exp(0 - absolute(margin))) - minimum(margin, 0)
        held_out += get(test, i) * minimum(maximum(loss, _LEAST_LOSS), _MOST_LOSS)
        fitted += get(train, i) * loss
    put(out, 0, 2 * held_out)
    put(out, 1, 2 * fitted)


class Binomial(Loss):
    slopes = _slopes
    deviances = _deviances
    leeway = 3.0
    tightening = 0.8

    def tabulate(self, y: Array) -> Array:
        return 2 * y[:, None] - 1

    def lacks(self, weights: Array) -> str | None:
        both = (weights @ self.y).all() and (weights @ (1 - self.y)).all()
        return None if both else "only one class"

    def gains(self, changes: Array) -> Array:
        return self.table * changes

    def first_intercept(self, weights: Array) -> float:
        odds = (weights @ self.y) / (weights @ (1 - self.y))
        return math.log(odds) - float(weights @ self.offset)


class Binary(ClassifierMixin, Linear):
    """Any two labels. The model is for the odds of the later one, `classes_[1]`."""

    _family = Binomial

    def _read(self, X: Any, y: Any, reset: bool) -> tuple[Array, Array]:
        X, y = validate_data(self, X, y, reset=reset)
        if reset:
            classes = np.unique(y)
            if len(classes) > 2:
                check_classification_targets(y)
                raise ValueError(
                    f"Only binary classification is supported, but y has {len(classes)} labels. "
                    "Recode it as two."
                )
            self.classes_ = classes
        elif not np.isin(y, self.classes_).all():
            raise ValueError(f"y has a label other than the fitted {self.classes_.tolist()}.")
        return X, (y == self.classes_[-1]).astype(float)

    def decision_function(self, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
        """The log odds of `classes_[1]` at the rows of `X`."""
        return self._linear_predictor(X, offset)

    def predict_proba(self, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
        """The probability of each of `classes_`, in two columns."""
        eta = self._linear_predictor(X, offset)
        return np.column_stack([expit(-eta), expit(eta)])

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
        """The more probable label."""
        later = self._linear_predictor(X, offset) > 0
        return self.classes_[later.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = isinstance(self, Fixed)  # alpha=1 is the null model
        return tags


class LogisticNet(Binary, Net):
    """Logistic regression under the elastic net's penalty (Friedman, Hastie and Tibshirani, 2010).

    It minimises the mean negative log-likelihood plus α Σ w_j [r |β_j| + (1 − r)/2 β_j²], on
    standardised features. r is `l1_ratio`: 1 is the lasso and 0 is ridge. `alpha=0` is maximum
    likelihood; on separated data it warns, and sets `separated_`. docs/estimators.md lists the
    arguments and attributes.

    >>> X, y = [[0], [0], [0], [1], [1], [1]], ["no", "no", "yes", "no", "yes", "yes"]
    >>> LogisticNet(alpha=0).fit(X, y).predict_proba([[1]]).round(3)
    array([[0.333, 0.667]])
    """


class LogisticNetCV(Binary, NetCV):
    """`LogisticNet` with α, and `l1_ratio` if it is a list, chosen by the held-out deviance.

    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> LogisticNetCV(random_state=0).fit(X[:, :5], y).deviance_path_.shape
    (100, 10)
    """
