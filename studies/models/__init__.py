"""Data models for regression studies, and the parts to build another from."""

from .block import block_regression
from .coefficients import fixed_coefficients, random_coefficients
from .data import OutcomeData, Population, RegressionData, regression_data
from .features import GaussianFeatures
from .known_support import OracleFit, oracle
from .linear import linear_regression, real_regression
from .outcomes import logistic_regression, poisson_regression, survival_regression
from .real import RealFeatures, real_features

__all__ = [
    "GaussianFeatures",
    "OracleFit",
    "OutcomeData",
    "Population",
    "RealFeatures",
    "RegressionData",
    "block_regression",
    "fixed_coefficients",
    "linear_regression",
    "logistic_regression",
    "oracle",
    "poisson_regression",
    "random_coefficients",
    "real_features",
    "real_regression",
    "regression_data",
    "survival_regression",
]
