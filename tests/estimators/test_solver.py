"""Optimality and cross-validated errors, on ordinary data and on hard data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

import estimators as est
from benchmarks.regression import HARD, hard_data

pytestmark = pytest.mark.filterwarnings("error")


def violation(model, X, y):
    """The optimality conditions on the standardised scale, from public attributes alone."""
    settings = model.get_params() | {
        name[:-1]: v for name, v in vars(model).items() if name[-1] == "_"
    }
    ratio = settings.get("l1_ratio", float("Ridge" not in type(model).__name__))
    tau, level = settings.get("tau", 0.5), settings["alpha"] / y.std()
    varies = X.std(axis=0) > 0
    weights = np.broadcast_to(getattr(model, "weights_", 1.0), varies.shape)[varies]
    Z = (X - X.mean(axis=0))[:, varies] / X.std(axis=0)[varies]
    b = (model.coef_ * X.std(axis=0))[varies] / y.std()
    gradient = Z.T @ (y - model.predict(X)) / len(y) / y.std() - level * (1 - ratio) * b
    upper, lower = (2 * level * ratio * weights * side for side in (tau, 1 - tau))
    if "NonNegative" in type(model).__name__:
        lower = np.inf
    low, high = np.where(b > 0, upper, -lower), np.where(b < 0, -lower, upper)
    return np.abs(gradient - np.clip(gradient, low, high)).max()


def refitted_errors(model, X, y, splits):
    """Held-out errors from the final-fit solver, which shares no code with the folds' kernels."""
    fixed = getattr(est, type(model).__name__[:-2])(tol=1e-11)
    shared = set(fixed.get_params()) - {"tol", "alpha"}
    fixed.set_params(alpha=model.alpha_, **{name: getattr(model, name) for name in shared})
    errors = []
    for train, test in splits:
        path = fixed.fit(X[train], y[train]).coefficient_path(X[train], y[train], model.alphas_)
        predictions = X[test] @ path.coefs.T + path.intercepts
        errors.append(np.mean((y[test, None] - predictions) ** 2, axis=0))
    return np.transpose(errors)


NAMES = ["Ridge", "Lasso", "ElasticNet", "AdaptiveLasso", "AsymmetricLasso", "NonNegativeLasso"]


@pytest.mark.parametrize("name", NAMES)
@given(n=st.integers(3, 40), p=st.integers(1, 70), power=st.floats(-6, 1), seed=st.integers(0, 99))
def test_fixed_fits_are_optimal(name, n, p, power, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + seed % 3 * rng.normal(size=(n, 1))
    y = X[:, 0] + rng.normal(size=n)
    assert violation(getattr(est, name)(10**power).fit(X, y), X, y) < 1e-6


@pytest.mark.parametrize("shape", [(60, 120), (150, 20)])
@pytest.mark.parametrize("kind", HARD)
def test_hard_data(kind, shape):
    X, y = hard_data(kind, np.random.default_rng(2), *shape)
    cv = KFold(5, shuffle=True, random_state=0)
    for name in NAMES:
        options = {"ElasticNet": {"l1_ratio": 0.3}, "AsymmetricLasso": {"tau": 0.2}}.get(name, {})
        model = getattr(est, f"{name}CV")(cv=cv, **options).fit(X, y)
        assert violation(model, X, y) < 1e-6
        # Rare ones can be equal in a fold's training rows alone, and then the lasso has many
        # solutions, with different held-out errors.
        if name in NAMES[:3] and (name, kind) != ("Lasso", "rare ones"):
            truth = refitted_errors(model, X, y, cv.split(X)).mean(axis=1)
            # On its grid, default glmnet is off by 2% to 4% on ordinary wide data.
            assert_allclose(model.curve_.mean[:100], truth[:100], rtol=0.04)
            assert truth[model.curve_.mean.argmin()] <= 1.003 * truth.min()


@pytest.mark.parametrize(
    "model",
    [
        est.RidgeCV(standardize=False),
        est.RidgeCV(positive=True, eps=1e-5),
        est.RidgeCV(penalty_factor=[0, 1, 2, np.inf, 1]),
        est.LassoCV(penalty_factor=[0, 1, 2, np.inf, 1], fit_intercept=False),
        est.AsymmetricLassoCV(tau=0.1, standardize=False),
        est.AdaptiveLassoCV(),
        est.AdaptiveLassoCV(gamma=2, initial="ols"),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    ("n", "cv"),
    [
        (19, LeaveOneOut()),
        (400, KFold(3)),
        (400, ShuffleSplit(2, test_size=0.3, train_size=0.5, random_state=0)),
        (90, TimeSeriesSplit(3)),
    ],
)
def test_any_splitter_gives_the_errors_of_separate_fits(model, n, cv):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(n, 5)) * [1, 10, 0.1, 1, 1] + 1
    y = X @ [1, 0.1, -5, 1, 0] + rng.normal(size=n)
    model.set_params(cv=cv, alphas=8, tol=1e-20).fit(X, y)
    assert_allclose(model.mse_path_, refitted_errors(model, X, y, cv.split(X)), 1e-5, 1e-8)


def test_equal_correlations_need_few_sweeps():
    X, y = hard_data("equal correlations", np.random.default_rng(4), 300, 150)
    assert est.LassoCV(cv=5, max_iter=300, random_state=0).fit(X, y).converged_


@pytest.mark.parametrize("sets", [40, pytest.param(400, marks=pytest.mark.calibration)])
def test_adaptive_cv_error_is_not_optimistic_on_noise(sets):
    rng = np.random.default_rng(5)
    honest, leaky = [], []
    for _ in range(sets):
        X, y = rng.normal(size=(1060, 100)), rng.normal(size=1060)
        model = est.AdaptiveLassoCV(cv=KFold(5), alphas=20).fit(X[:60], y[:60])
        path = model.coefficient_path(X[:60], y[:60])
        fresh = np.mean((y[60:, None] - X[60:] @ path.coefs.T - path.intercepts) ** 2)
        leak = est.LassoCV(cv=KFold(5), alphas=20, penalty_factor=model.weights_)
        honest.append(model.curve_.mean.mean() - fresh)
        leaky.append(leak.fit(X[:60], y[:60]).curve_.mean.mean() - fresh)
    error = np.std(honest) / np.sqrt(sets)
    assert np.mean(honest) > -3 * error
    assert np.mean(leaky) < -3 * error  # weights from all the rows fail the same check


@pytest.mark.parametrize("shape", [(50, 90), (600, 20)])
@pytest.mark.parametrize("kind", ["wild scales", "heavy tails", "no noise"])
@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV"])
def test_hard_data_without_standardising(name, kind, shape):
    X, y = hard_data(kind, np.random.default_rng(7), *shape)
    model = getattr(est, name)(cv=KFold(5), standardize=False).fit(X, y)
    truth = refitted_errors(model, X, y, KFold(5).split(X)).mean(axis=1)
    assert_allclose(model.curve_.mean, truth, rtol=0.04)
