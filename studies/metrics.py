"""Metrics of a fitted regression, each called as `metric(fitted, data)`."""

from typing import Any

import numpy as np

from .models import RegressionData


def mse(fitted: Any, data: RegressionData) -> float:
    """The mean squared error of prediction on the test set."""
    predicted = np.reshape(fitted.predict(data.X_test), np.shape(data.y_test))
    return float(np.mean((data.y_test - predicted) ** 2))
