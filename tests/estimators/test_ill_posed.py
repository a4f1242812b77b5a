"""Fits that are barely pinned down: next to no penalty, or collinear features."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures

import estimators


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 120)) / np.arange(1, 121) ** 0.5
    return X, X @ rng.normal(size=120) + rng.normal(size=40)


def gap(fit, exact):
    assert fit.converged_
    return np.linalg.norm(fit.coef_ - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("alpha", [1e-3, 1e-5, 1e-8, 1e-12, 1e-20, 0])
def test_ridge_tends_to_the_minimum_norm_fit(wide, alpha):
    X, y = wide
    Z = X - X.mean(axis=0)
    left, values, right = np.linalg.svd(Z, full_matrices=False)
    exact = (y @ left * values / (values**2 + alpha))[:-1] @ right[:-1]  # centring costs one rank
    assert gap(estimators.Ridge(alpha, standardize=False).fit(X, y), exact) < 1e-6


@given(seed=st.integers(0, 999), p=st.integers(3, 30))
def test_no_ridge_leaves_the_least_penalised_of_the_best_fits(seed, p):
    rng = np.random.default_rng(seed)
    X, y, factor = rng.normal(size=(12, p)), rng.normal(size=12), rng.uniform(0.1, 9, p)
    X[:, 2], factor[0] = X[:, 1], 0
    fit = estimators.Ridge(0, standardize=False, penalty_factor=factor).fit(X, y)
    design = np.column_stack([X, np.ones(12)])
    np.testing.assert_allclose(fit.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-8)
    null_space = np.eye(p + 1) - np.linalg.pinv(design) @ design
    np.testing.assert_allclose(null_space @ np.append(factor * fit.coef_, 0), 0, atol=1e-7)


@pytest.mark.parametrize("alpha", [1e-9, 1e-13])
def test_the_lasso_tends_to_the_end_of_its_path(wide, alpha):
    X, y = wide
    end = linear_model.lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso")[2][:, -1]
    assert gap(estimators.Lasso(alpha, standardize=False).fit(X, y), end) < 1e-5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Lasso", {}),
        ("Lasso", {"positive": True}),
        ("Ridge", {"positive": True}),
        ("ElasticNet", {"l1_ratio": 0.9, "fit_intercept": False}),
        ("AsymmetricLasso", {"tau": 0.2}),
        ("AdaptiveLasso", {}),
    ],
)
@pytest.mark.parametrize(("variables", "degree"), [(1, 8), (3, 3)])
def test_the_cv_curve_on_polynomials_is_that_of_exact_fits(name, options, variables, degree):
    rng, folds = np.random.default_rng(1), KFold(3)
    u = rng.uniform(1, 10, (120, variables))
    X, y = PolynomialFeatures(degree).fit_transform(u), np.sin(u[:, 0]) + rng.normal(0, 0.1, 120)
    with warnings.catch_warnings(action="error"):
        model = getattr(estimators, f"{name}CV")(cv=folds, **options).fit(X, y)
    for at in (10, 60, 99):
        fixed = getattr(estimators, name)(alpha=model.alphas_[at], tol=1e-12, **options)
        errors = [
            np.mean((y[test] - fixed.fit(X[train], y[train]).predict(X[test])) ** 2)
            for train, test in folds.split(X)
        ]
        np.testing.assert_allclose(model.mse_path_[at], errors, rtol=1e-5)
