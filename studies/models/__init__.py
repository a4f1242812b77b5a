"""Data models for regression studies, and the parts to build another from."""

from .block import block_regression
from .coefficients import random_coefficients
from .data import RegressionData, regression_data
from .features import GaussianFeatures

__all__ = [
    "GaussianFeatures",
    "RegressionData",
    "block_regression",
    "random_coefficients",
    "regression_data",
]
