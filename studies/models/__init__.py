"""Data models for regression studies, and the parts to build another from."""

from .block import block_regression
from .coefficients import fixed_coefficients, random_coefficients
from .data import RegressionData, regression_data
from .features import GaussianFeatures
from .known_support import OracleFit, oracle
from .linear import linear_regression, real_regression

__all__ = [
    "GaussianFeatures",
    "OracleFit",
    "RegressionData",
    "block_regression",
    "fixed_coefficients",
    "linear_regression",
    "oracle",
    "random_coefficients",
    "real_regression",
    "regression_data",
]
