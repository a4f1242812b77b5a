import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from studies.models import block_regression

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(2, 40), st.integers(1, 400), st.integers(2, 40))
def test_both_sets_are_standardised_on_their_own(seed, n, p, n_test):
    data = block_regression(seed, n, p, n_test=n_test)
    assert (data.X.shape, data.X_test.shape) == ((n, p), (n_test, p))
    for values in (data.X, data.y, data.X_test, data.y_test):
        np.testing.assert_allclose(values.mean(axis=0), 0, atol=1e-9)
        np.testing.assert_allclose(values.std(axis=0, ddof=1), 1)


@given(seeds, st.floats(1e-8, 1e8))
def test_only_the_ratio_of_theta_and_sigma_matters(seed, scale):
    first = block_regression(seed, 20, 50, eta=2)
    second = block_regression(seed, 20, 50, theta=2 * scale, sigma=scale)
    for name in ("X", "y", "X_test", "y_test", "beta", "sigma", "intercept"):
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), atol=1e-12)


def test_the_truth_is_on_the_scale_of_the_data():
    assert np.abs(block_regression(1, 30, 100, sigma=0).noise).max() < 1e-12
    # Five rows make the scaling far from its limit, so a truth on another scale would show.
    sets = [block_regression(seed, 5, 3, eta=0.7) for seed in range(1000)]
    errors = np.concatenate([data.noise / data.sigma for data in sets])
    assert stats.kstest(errors, "norm").pvalue > 0.001


def test_eta_is_the_mean_absolute_coefficient_over_sigma():
    data = block_regression(1, 20_000, 30, phi=0.4, eta=3, n_test=2)
    assert np.abs(data.beta[data.support]).mean() / data.sigma == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("rho", [-0.6, 0, 0.9])
def test_correlation_decays_within_blocks_and_stops_between_them(rho):
    data = block_regression(2, 4000, 400, rho=rho)
    lags = np.abs(np.subtract.outer(range(400), range(400)))
    expected = float(rho) ** lags * np.equal.outer(data.groups, data.groups)
    for X in (data.X, data.X_test):
        assert np.abs(X.T @ X / 3999 - expected).max() < 5.5 / np.sqrt(4000)


def test_block_sizes_are_uniform_from_20_to_300():
    sizes = np.bincount(block_regression(3, 2, 600_000).groups)[:-1]
    assert (sizes.min(), sizes.max()) == (20, 300)
    assert stats.chisquare(np.bincount(sizes)[20:]).pvalue > 0.001


def test_no_copy_of_the_features_is_made():
    block_regression(0, 2, 1)
    tracemalloc.start()
    data = block_regression(1, 200, 10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 2 * data.X.nbytes < peak < 2.1 * data.X.nbytes


def test_whole_numbers_may_come_as_floats():
    assert np.array_equal(
        block_regression(1, 10.0, np.float64(30)).y, block_regression(1, 10, 30).y
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rho": 1.5}, "rho must lie in"),
        ({"rho": np.nan}, "rho must lie in"),
        ({"phi": 0}, "phi must lie in"),
        ({"phi": "0.5"}, "phi must lie in"),
        ({"n": 10.5}, "n must be a whole number"),
        ({"n": np.inf}, "n is inf, and the limit"),
        ({"p": 0}, "p must be a whole number"),
        ({"n_test": 1}, "n_test must be a whole number"),
        ({"eta": 0}, "eta must lie in"),
        ({"sigma": -1}, "sigma must lie in"),
        ({"eta": 1, "sigma": 2}, "either eta, or theta and sigma"),
    ],
)
def test_bad_values_are_refused_by_the_check_and_by_the_model(change, message):
    point = {"n": 10, "p": 5} | change
    with pytest.raises(ValueError, match=message):
        block_regression.check(**point)
    with pytest.raises(ValueError, match=message):
        block_regression(1, **point)
