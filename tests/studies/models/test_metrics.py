from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, mean_squared_error
from sklearn.pipeline import make_pipeline

from studies import metrics
from studies.models import OracleFit, block_regression, linear_regression, oracle, real_regression
from studies.tasks.evaluation import _reads_only

OF_COEFFICIENTS = [
    metrics.false_positives,
    metrics.false_negatives,
    metrics.tpr,
    metrics.fpr,
    metrics.inclusion,
    metrics.bias,
    metrics.sign_recovery,
    metrics.estimation_error,
]


@pytest.fixture
def data():
    return linear_regression(1, 30, beta=[3, 0, -4, 0], rho=0.5, intercept=2)


def test_mse_matches_scikit_learn_for_flat_and_column_predictions(data):
    for y in (data.y, data.y[:, None]):
        fitted = LinearRegression().fit(data.X, y)
        expected = mean_squared_error(data.y_test, fitted.predict(data.X_test))
        assert metrics.mse(fitted, data) == pytest.approx(expected)


@given(st.lists(st.sampled_from([-1.0, 0.0, 1e-12]), min_size=8, max_size=8), st.integers(1, 7))
def test_selection_counts_match_the_confusion_matrix(coefficients, s):
    data = linear_regression(s, 5, 8, s=s)
    fitted = OracleFit(np.array(coefficients), 0)
    (tn, fp), (fn, tp) = confusion_matrix(data.beta != 0, fitted.coef_ != 0)
    assert metrics.false_positives(fitted, data) == fp
    assert metrics.false_negatives(fitted, data) == fn
    assert metrics.tpr(fitted, data) == pytest.approx(tp / s)
    assert metrics.fpr(fitted, data) == pytest.approx(fp / (fp + tn))
    assert metrics.inclusion(fitted, data).sum() == tp + fp


@pytest.mark.parametrize(
    ("coefficients", "recovered"),
    [([1, 0, -1, 0], 1), ([1, 0, 1, 0], 0), ([1, 0.1, -1, 0], 0), ([0, 0, -1, 0], 0)],
)
def test_sign_recovery_needs_every_sign(data, coefficients, recovered):
    assert metrics.sign_recovery(OracleFit(np.array(coefficients), 0), data) == recovered


def test_errors_of_the_empty_model(data):
    empty = OracleFit(np.zeros(4), 0)
    assert metrics.estimation_error(empty, data) == 5
    assert metrics.bias(empty, data).tolist() == [-3, 0, 4, 0]


def test_the_oracle_is_least_squares_on_the_support(data):
    expected = LinearRegression().fit(data.X[:, [0, 2]], data.y)
    predicted = expected.predict(data.X_test[:, [0, 2]])
    np.testing.assert_allclose(oracle(data).predict(data.X_test), predicted)
    null = DummyRegressor().fit(data.X, data.y)
    ratio = metrics.mse(null, data) / mean_squared_error(data.y_test, predicted)
    assert metrics.relative_mse(null, data) == pytest.approx(ratio)


def test_the_oracle_ignores_units(data):
    units = np.array([1e-9, 1, 1e9, 1])
    rescaled = oracle(replace(data, X=data.X * units))
    np.testing.assert_allclose(rescaled.coef_ * units, oracle(data).coef_)


def test_the_oracle_of_pure_noise_is_the_mean():
    data = linear_regression(1, 10, 3, s=0)
    assert oracle(data).predict(data.X_test) == pytest.approx(data.y.mean())


def test_undefined_metrics_are_none(data):
    null = DummyRegressor().fit(data.X, data.y)
    assert [metric(null, data) for metric in OF_COEFFICIENTS] == [None] * 8
    fitted = OracleFit(np.ones(4), 0)
    assert metrics.tpr(fitted, linear_regression(1, 4, 4, s=0)) is None
    saturated = linear_regression(1, 4, 4, s=4)
    assert metrics.fpr(fitted, saturated) is None
    assert metrics.relative_mse(fitted, saturated) is None
    with pytest.raises(ValueError, match="needs more than 4 rows"):
        oracle(saturated)


@pytest.mark.parametrize("metric", OF_COEFFICIENTS)
@pytest.mark.parametrize("coefficients", [[1.0], [np.nan, 0, 0, 0]])
def test_broken_coefficients_are_not_scored(data, metric, coefficients):
    with pytest.raises(ValueError, match="The fit has"):
        metric(OracleFit(np.array(coefficients), 0), data)


def test_every_metric_knows_its_direction_and_needs_no_copy_of_the_data():
    for name in metrics.__all__:
        assert hasattr(getattr(metrics, name), "better") or name == "inclusion"
        assert _reads_only(getattr(metrics, name))


def test_exact_metrics_use_the_populations_covariance():
    signs = np.array([1, -1, 1, 1])
    X = np.random.default_rng(1).exponential([1, 2, 3, 4], size=(30, 4))
    ar1 = linalg.toeplitz(0.6 ** np.arange(4))
    fitted = OracleFit(np.array([1, 0.5, 0, -2]), 0)
    for data, covariance in (
        (linear_regression(1, 9, 4, s=3, rho=0.6, negate=[1]), ar1 * np.outer(signs, signs)),
        (real_regression(X, scale=False)(1, 9, s=3, negate=[1]), np.cov((X * signs).T, ddof=0)),
    ):
        error = fitted.coef_ - data.beta
        missed = error @ covariance @ error
        signal = data.beta @ covariance @ data.beta
        assert metrics.relative_risk(fitted, data) == pytest.approx(missed / signal)
        explained = 1 - (missed + 1) / (signal + 1)
        assert metrics.variance_explained(fitted, data) == pytest.approx(explained)
    assert metrics.relative_risk(fitted, linear_regression(1, 9, 4, s=0)) is None


def test_the_block_models_population_undoes_its_scaling():
    # With one feature, var(x·beta)/sigma² is eta² whatever the training set's SDs were.
    data = block_regression(1, 4, 1, eta=2)
    assert metrics.variance_explained(OracleFit(data.beta, 0), data) == pytest.approx(0.8)


def best(k):
    return SelectKBest(f_regression, k=k)


def columns(*chosen):
    return make_column_transformer((preprocessing.MaxAbsScaler(), list(chosen)))


@pytest.mark.parametrize(
    ("steps", "size"),
    [
        ([], 4),
        ([SimpleImputer(), preprocessing.StandardScaler(copy=False)], 4),
        ([preprocessing.MinMaxScaler(), best(2), "passthrough"], 2),
        ([make_pipeline(best(3), preprocessing.RobustScaler()), PCA(2, whiten=True)], 3),
        ([columns(2, 1, 0, 3)], 4),
        ([columns(3, 0)], 2),
    ],
)
@pytest.mark.parametrize("table", [np.array, lambda X: pd.DataFrame(X, columns=list("abcd"))])
def test_a_pipelines_coefficients_are_on_the_scale_of_the_data(data, steps, size, table):
    units = np.array([1e-2, 1, 1e3, 5])
    X = (data.X + 100) * units
    fitted = make_pipeline(*steps, LinearRegression(tol=0)).fit(table(X), data.y)
    data = replace(data, X=table(X), beta=data.beta / units)
    expected = LinearRegression().fit(X / units, fitted.predict(table(X))).coef_
    found = metrics.bias(fitted, data) + data.beta
    np.testing.assert_allclose(found * units, expected, atol=1e-7)
    assert metrics.model_size(fitted, {"X_test": table(X)}) == size
    assert np.array_equal(data.X, X)


@pytest.mark.parametrize(
    "step",
    [
        preprocessing.PolynomialFeatures(interaction_only=True),
        preprocessing.FunctionTransformer(np.tanh),
        preprocessing.Normalizer(),
        preprocessing.OneHotEncoder(),
    ],
)
def test_coefficients_behind_a_curved_step_are_none(data, step):
    fitted = make_pipeline(step, LinearRegression()).fit(data.X, data.y)
    for metric in (*OF_COEFFICIENTS, metrics.model_size, metrics.relative_risk):
        assert metric(fitted, data) is None
