import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats

from estimators import (
    AsymmetricLasso,
    Lasso,
    asymmetric_bound,
    asymmetric_penalty,
    compatibility_constant,
    event_probability,
    oracle_bound,
    oracle_probability,
    theoretical_penalty,
)
from studies.models import linear_regression


@st.composite
def problems(draw, rows=(5, 40), least=0):
    """A centred design with squared column norms n, coefficients of any size, and noise."""
    data = linear_regression(
        draw(st.integers(0, 10**6)),
        n=draw(st.integers(*rows)),
        p=draw(st.integers(4, 50)),
        rho=draw(st.floats(-0.9, 0.9)),
        s=draw(st.integers(least, 4)),
        theta=10 ** draw(st.floats(-3, 1)),
    )
    return stats.zscore(data.X), data.beta, data.noise


def noise_level(X, noise):
    return np.abs(noise @ X).max() / len(X)


def asymmetric_loss(X, beta, noise, alpha, tau):
    fit = AsymmetricLasso(alpha, tau, standardize=False).fit(X, X @ beta + noise)
    return np.mean((X @ (fit.coef_ - beta)) ** 2) / 2


@settings(max_examples=150)
@given(problems(), st.floats(0.02, 0.98), st.floats(1, 3))
def test_the_corrected_asymmetric_bound_holds_on_its_event(problem, tau, excess):
    X, beta, noise = problem
    alpha = excess * noise_level(X, noise) / (1 - abs(2 * tau - 1))
    assert asymmetric_loss(X, beta, noise, alpha, tau) <= asymmetric_bound(alpha, beta) + 1e-12


def test_the_printed_asymmetric_bound_has_a_counterexample():
    X, noise, beta = np.array([[1.0], [-1.0]]), np.array([1.0, -1.0]), np.zeros(1)
    tau, alpha = 0.05, 1.0
    widening = 1 + abs(2 * tau - 1)
    assert noise_level(X, noise) <= alpha * widening
    printed = 2 * alpha * widening * np.abs(beta).sum()
    assert asymmetric_loss(X, beta, noise, alpha, tau) == pytest.approx(0.9**2 / 2)
    assert printed < 0.9**2 / 2
    assert noise_level(X, noise) > alpha * (1 - abs(2 * tau - 1))


@settings(max_examples=60)
@given(problems(rows=(30, 120), least=1), st.floats(1, 3))
def test_the_oracle_inequality_and_its_middle_step_hold_on_the_event(problem, excess):
    X, beta, noise = problem
    alpha, support = excess * 2 * noise_level(X, noise), beta != 0
    error = Lasso(alpha, standardize=False).fit(X, 5 + X @ beta + noise).coef_ - beta
    prediction, sizes = np.mean((X @ error) ** 2), alpha * np.abs(error)
    assert prediction + sizes[~support].sum() <= 3 * sizes[support].sum()
    constant = compatibility_constant(X, support).lower
    assert prediction + sizes.sum() <= oracle_bound(alpha, support.sum(), constant)


@pytest.mark.parametrize("A", [2, 2.5, 3, 3.5])
def test_the_events_frequency_is_exact_when_orthogonal_and_higher_when_correlated(A):
    n, p, sigma, draws = 32, 20, 3.0, 20_000
    noise = sigma * np.random.default_rng(1).standard_normal((draws, n))
    alpha = theoretical_penalty(n, p, sigma=sigma, A=A)
    orthogonal, correlated = (
        int((2 * np.abs(noise @ X).max(axis=1) / n <= alpha).sum())
        for X in (
            linalg.hadamard(n)[:, 1 : p + 1],
            stats.zscore(linear_regression(1, n, p, s=1, rho=0.9).X),
        )
    )
    assert stats.binomtest(orthogonal, draws, event_probability(p, A)).pvalue > 0.001
    assert correlated / draws > event_probability(p, A) > oracle_probability(p, A)


@given(st.integers(2, 10**6), st.floats(0.1, 10))
def test_the_theorems_probability_is_its_formula_and_the_weaker_bound(p, A):
    assert oracle_probability(p, A) == pytest.approx(max(0, 1 - p ** -(A**2 / 8 - 1)), abs=1e-12)
    assert oracle_probability(p, A) <= event_probability(p, A) + 1e-9


@given(st.floats(0.01, 0.99))
def test_the_asymmetric_penalty_has_the_lassos_event(tau):
    cheaper_sign = asymmetric_penalty(50, 9, sigma=2, A=3, tau=tau) * 2 * min(tau, 1 - tau)
    assert cheaper_sign == pytest.approx(theoretical_penalty(50, 9, sigma=2, A=3) / 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theoretical_penalty(10, 1, sigma=1, A=3), "p of at least 2"),
        (lambda: theoretical_penalty(10, 5, sigma=np.nan, A=3), "sigma must be"),
        (lambda: oracle_probability(10, -4), "A must be"),
        (lambda: oracle_bound(1, 2, compatibility=-0.1), "0 or more"),
        (lambda: asymmetric_penalty(10, 5, sigma=1, A=3, tau=1), "tau must lie"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
