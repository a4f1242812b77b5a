"""Metrics of a fitted model, each called as `metric(fitted, data)`.

A feature counts as selected when its coefficient is not exactly zero. A metric is None where it is
not defined, as for a method with no `coef_`, such as a forest, or for a fit to separated data.

>>> import numpy as np
>>> from studies.models import OracleFit, linear_regression
>>> data = linear_regression(1, n=20, beta=[2, -1, 0, 0])
>>> fitted = OracleFit(coef_=np.array([1.5, 0, 0.5, 0]), intercept_=0)
>>> false_positives(fitted, data), tpr(fitted, data), bias(fitted, data)
(1, 0.5, array([-0.5,  1. ,  0.5,  0. ]))
"""

from .coefficients import (
    bias,
    estimation_error,
    false_negatives,
    false_positives,
    fpr,
    inclusion,
    model_size,
    relative_risk,
    sign_recovery,
    tpr,
    variance_explained,
)
from .predictions import (
    auc,
    brier,
    calibration_intercept,
    calibration_slope,
    concordance,
    deviance,
    mape,
    mse,
    relative_mse,
)

__all__ = [
    "auc",
    "bias",
    "brier",
    "calibration_intercept",
    "calibration_slope",
    "concordance",
    "deviance",
    "estimation_error",
    "false_negatives",
    "false_positives",
    "fpr",
    "inclusion",
    "mape",
    "model_size",
    "mse",
    "relative_mse",
    "relative_risk",
    "sign_recovery",
    "tpr",
    "variance_explained",
]
