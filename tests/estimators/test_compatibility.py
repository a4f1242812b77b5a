import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize

from estimators.compatibility import compatibility_constant
from studies.models import linear_regression


def ratio(X, s, b):
    """The quotient that φ₀² minimises, for each row of b, with the first s columns as S."""
    return s * ((b @ X.T) ** 2).mean(axis=-1) / np.abs(b[..., :s]).sum(axis=-1) ** 2


def by_quadratic_programmes(X, s):
    others = X.shape[1] - s
    best = np.inf
    for signs in itertools.product([1, -1], repeat=s):
        A = np.hstack([X[:, :s] * signs, X[:, s:], -X[:, s:]])
        gram = s * A.T @ A / len(X)
        inside = np.arange(s + 2 * others) < s
        found = optimize.minimize(
            lambda u, gram=gram: (u @ gram @ u, 2 * gram @ u),
            inside / s,
            jac=True,
            method="SLSQP",
            bounds=optimize.Bounds(0, np.inf),
            constraints=[
                optimize.LinearConstraint(inside, 1, 1),
                optimize.LinearConstraint(~inside, ub=3),
            ],
            options={"ftol": 1e-14, "maxiter": 1000},
        )
        best = min(best, found.fun)
    return best


@pytest.mark.parametrize("s", [1, 2, 5, 14, 31])
def test_an_orthogonal_design_gives_one(s):
    found = compatibility_constant(linalg.hadamard(32)[:, 1:], range(s), max_patterns=16)
    assert found.exact
    assert (found.lower, found.upper) == pytest.approx((1, 1))


@pytest.mark.parametrize("rho", [0.3, 0.9, 0.999])
def test_equicorrelation_gives_one_minus_rho(rho):
    X = np.sqrt(6) * linalg.cholesky(rho + (1 - rho) * np.eye(6))
    assert compatibility_constant(X, [1, 4]).lower == pytest.approx(1 - rho)


def test_a_grid_over_the_cone_agrees():
    X = linear_regression(1, 12, 3, s=1, rho=0.8).X
    first, third = np.meshgrid(np.linspace(-1, 1, 801), np.linspace(-3, 3, 801))
    on_grid = ratio(X, 2, np.stack([first, 1 - np.abs(first), third], axis=-1)).min()
    assert on_grid - 1e-4 < compatibility_constant(X, [0, 1]).lower <= on_grid


@pytest.mark.parametrize(("n", "p", "s"), [(30, 6, 3), (15, 12, 4), (24, 30, 1), (25, 28, 2)])
def test_a_general_solver_agrees(n, p, s):
    X = linear_regression(n, n, p, s=1, rho=0.6).X
    found = compatibility_constant(X, range(s))
    assert found.exact and found.lower > 1e-3
    assert found.lower == pytest.approx(by_quadratic_programmes(X, s), rel=1e-6)


@given(st.integers(0, 1000), st.integers(3, 60), st.integers(6, 40), st.floats(0, 0.99))
def test_a_partial_search_brackets_the_constant_and_has_a_witness(seed, n, p, rho):
    X = linear_regression(seed, n, p, s=1, rho=rho).X
    full = compatibility_constant(X, range(5))
    partial = compatibility_constant(X, range(5), max_patterns=2)
    assert full.exact
    assert partial.lower - 1e-9 <= full.lower <= partial.upper + 1e-9
    assert not partial.exact or partial.upper == pytest.approx(full.upper, abs=1e-8)
    for found in (full, partial):
        b = found.direction
        assert np.abs(b[5:]).sum() <= 3 * np.abs(b[:5]).sum() * (1 + 1e-9)
        assert ratio(X, 5, b) == pytest.approx(found.upper, abs=1e-12)


def test_a_wide_design_can_have_a_positive_lower_end():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((40, 60))
    X[:, :3] = np.sqrt(40) * np.eye(40, 3)
    X[:3, 3:] *= 0.2
    lower = compatibility_constant(X, range(3), max_patterns=1).lower
    assert 0.1 < lower <= compatibility_constant(X, range(3)).lower


@pytest.mark.parametrize("support", [[0], [0, 1], [0, 2]])
def test_a_duplicated_column_gives_zero(support):
    X = linear_regression(1, 20, 4, s=1).X[:, [0, 0, 1, 2, 3]]
    found = compatibility_constant(X, support)
    assert found.lower == 0 and found.upper < 1e-12 and found.exact


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_constant_scales_with_the_square_of_the_design(scale):
    X = linear_regression(1, 30, 8, s=1, rho=0.5).X
    scaled = compatibility_constant(scale * X, np.arange(8) < 3)
    assert scaled.lower / scale**2 == pytest.approx(compatibility_constant(X, [0, 1, 2]).lower)


@pytest.mark.parametrize("support", [[], [3], [-1], [0, 0], [0.5], [0.0, 1.0], [True, False]])
def test_a_bad_support_is_refused(support):
    with pytest.raises(ValueError, match="support must name"):
        compatibility_constant(np.eye(3), support)
