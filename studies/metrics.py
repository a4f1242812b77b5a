"""Metrics of a fitted regression, each called as `metric(fitted, data)`.

A feature counts as selected when its entry in `fitted.coef_` is not exactly zero. A metric is
None where it is not defined, as for a method with no `coef_`, such as a forest.

>>> from studies.models import OracleFit, linear_regression
>>> data = linear_regression(1, n=20, beta=[2, -1, 0, 0])
>>> fitted = OracleFit(coef_=np.array([1.5, 0, 0.5, 0]), intercept_=0)
>>> false_positives(fitted, data), tpr(fitted, data), bias(fitted, data)
(1, 0.5, array([-0.5,  1. ,  0.5,  0. ]))
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .models import RegressionData, oracle

Value = TypeVar("Value")
Vector = NDArray[np.float64]

READS_DATA_ONLY = True  # so the runner needn't copy the data for these


def _better(way: str | float) -> Callable[[Value], Value]:
    def declare(metric: Any) -> Any:
        metric.better = way
        return metric

    return declare


@_better("lower")
def mse(fitted: Any, data: RegressionData) -> float:
    """The mean squared error of prediction on the test set."""
    predicted = np.reshape(fitted.predict(data.X_test), np.shape(data.y_test))
    return float(np.mean((data.y_test - predicted) ** 2))


@_better("lower")
def relative_mse(fitted: Any, data: RegressionData) -> float | None:
    """The test MSE over the oracle's; None without noise, or with too few rows for the oracle."""
    if data.sigma == 0 or data.support.sum() >= len(data.y):
        return None
    return mse(fitted, data) / mse(oracle(data), data)


@_better("lower")
def false_positives(fitted: Any, data: RegressionData) -> int | None:
    """How many null features are selected."""
    return _of_coefficients(fitted, data, lambda b: int(np.sum(b[~data.support] != 0)))


@_better("lower")
def false_negatives(fitted: Any, data: RegressionData) -> int | None:
    """How many true features are left out."""
    return _of_coefficients(fitted, data, lambda b: int(np.sum(b[data.support] == 0)))


@_better("higher")
def tpr(fitted: Any, data: RegressionData) -> float | None:
    """The share of the true features that are selected; None if there are none."""
    return _of_coefficients(fitted, data, lambda b: _share_selected(b[data.support]))


@_better("lower")
def fpr(fitted: Any, data: RegressionData) -> float | None:
    """The share of the null features that are selected; None if there are none."""
    return _of_coefficients(fitted, data, lambda b: _share_selected(b[~data.support]))


def inclusion(fitted: Any, data: RegressionData) -> Vector | None:
    """1 for each selected feature, else 0; its mean over replicates is the inclusion rate."""
    return _of_coefficients(fitted, data, lambda b: (b != 0).astype(float))


@_better(0.0)
def bias(fitted: Any, data: RegressionData) -> Vector | None:
    """Each estimate minus its true value. Its mean over replicates is the bias."""
    return _of_coefficients(fitted, data, lambda b: b - data.beta)


@_better("higher")
def sign_recovery(fitted: Any, data: RegressionData) -> int | None:
    """1 if every estimate has its true sign, with zeros at zero, else 0."""
    return _of_coefficients(fitted, data, lambda b: int(all(np.sign(b) == np.sign(data.beta))))


@_better("lower")
def estimation_error(fitted: Any, data: RegressionData) -> float | None:
    """The Euclidean distance ‖β̂ − β‖₂."""
    return _of_coefficients(fitted, data, lambda b: float(np.linalg.norm(b - data.beta)))


def _share_selected(coefficients: Vector) -> float | None:
    return float(np.mean(coefficients != 0)) if len(coefficients) else None


def _of_coefficients(
    fitted: Any, data: RegressionData, measure: Callable[[Vector], Value]
) -> Value | None:
    if not hasattr(fitted, "coef_"):
        return None
    coefficients = np.ravel(fitted.coef_).astype(float)
    if len(coefficients) != len(data.beta):
        raise ValueError(
            f"The fit has {len(coefficients)} coefficients, but the data {len(data.beta)} features."
        )
    if not np.isfinite(coefficients).all():
        raise ValueError("The fit has a coefficient that is not a finite number.")
    return measure(coefficients)
