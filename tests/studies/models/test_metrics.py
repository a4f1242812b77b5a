from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, mean_squared_error

from studies import metrics
from studies.models import OracleFit, linear_regression, oracle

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
