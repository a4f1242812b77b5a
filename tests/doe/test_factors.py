import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doe import Integer, Levels, Real, constant_ratio, full_factorial, maximin_lhs, sobol


def test_scales_match_their_closed_forms():
    u = np.linspace(0, 1, 41)
    assert np.allclose(Real(-2, 6).from_unit(u), -2 + 8 * u)
    assert np.allclose(Real(0.1, 10, log=True).from_unit(u), 10 ** (2 * u - 1))
    broken = np.where(u < 0.5, 0.1 + 1.8 * u, 18 * u - 8)
    assert np.allclose(Real(0.1, 10, quantiles={0.5: 1}).from_unit(u), broken)
    both = Real(1, 1000, log=True, quantiles={0.5: 10}).from_unit([0.25, 0.75])
    assert np.allclose(both, [math.sqrt(10), 100])


@given(st.floats(1e-6, 1e6), st.floats(1.1, 1e4), st.booleans(), st.floats(0.05, 0.95))
def test_to_unit_undoes_from_unit(low, multiple, log, share):
    factor = Real(low, low * multiple, log=log, quantiles={share: low * math.sqrt(multiple)})
    u = np.linspace(0, 1, 11)
    assert np.allclose(factor.to_unit(factor.from_unit(u)), u, atol=1e-8)


@given(st.integers(1, 50), st.integers(1, 300), st.booleans())
def test_every_integer_comes_back_from_its_position(low, span, log):
    factor, values = Integer(low, low + span, log=log), list(range(low, low + span + 1))
    assert factor.from_unit(factor.to_unit(values)).tolist() == values
    assert factor.from_unit([0, 1]).tolist() == [low, low + span]


@given(st.integers(-9, 9), st.integers(2, 12), st.integers(1, 200))
def test_levels_are_as_balanced_as_the_size_allows(low, levels, size):
    for factor in Integer(low, low + levels - 1), Levels(list("abcdefghijkl"[:levels])):
        counts = factor.from_unit((np.arange(size) + 0.5) / size).value_counts()
        assert counts.max() - counts.min() <= 1


@pytest.mark.parametrize(
    "design",
    [
        lambda f: maximin_lhs(f, 300, rng=0, effort=0.001, derived={"c": lambda a, b: a / b}),
        lambda f: sobol(f, 2000, rng=0),
        lambda f: full_factorial({**f, "c": np.linspace(0.1, 0.9, 7)}, 14),
        lambda f: constant_ratio({"a": 0.1, "b": math.e}, np.geomspace(1, 9, 50)),
    ],
)
def test_values_survive_being_written_with_15_digits(design):
    made = design({"a": Real(-1, math.pi), "b": Real(1e-5, 1e5, log=True)})
    text = io.StringIO(made.to_csv(index=False, float_format="%.15g"))
    pd.testing.assert_frame_equal(pd.read_csv(text), made, check_exact=True)


@given(st.lists(st.floats(-1e300, 1e300, allow_subnormal=False), min_size=20, max_size=20))
def test_any_float_is_kept_to_12_digits(values):
    for value in values:
        (kept,) = Levels([value]).values
        assert kept == float(f"{kept:.12g}")
        assert kept == pytest.approx(value, rel=5.1e-12, abs=0)


def test_grids_hold_the_decimals_that_were_meant():
    assert Levels(np.linspace(0.1, 0.5, 5)).values == (0.1, 0.2, 0.3, 0.4, 0.5)
    assert Real(-0.1, 0.2).grid(4).tolist() == [-0.1, 0, 0.1, 0.2]
    assert Real(0.001, 10, log=True).grid(5).tolist() == [0.001, 0.01, 0.1, 1, 10]


def test_levels_keep_their_types():
    factors = {"depth": [None, 3], "flag": [True, False], "shape": [(1, 2), (2, 1)], "k": "one"}
    for design in full_factorial(factors), maximin_lhs(factors, 8, rng=0, effort=0.01):
        assert {repr(value) for value in design["depth"]} == {"None", "3"}
        assert design["flag"].dtype == bool
        assert set(design["shape"]) == {(1, 2), (2, 1)}
        assert set(design["k"]) == {"one"}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(1, 1), "empty range"),
        (lambda: Integer(5, 1), "empty range"),
        (lambda: Real(0, math.nan), "finite"),
        (lambda: Integer(0, math.inf), "finite"),
        (lambda: Real("0", 1), "finite"),
        (lambda: Real(0, 1, log=True), "above 0"),
        (lambda: Real(1e12, 1e12 + 1), "too narrow"),
        (lambda: Integer(0.5, 3), "whole numbers"),
        (lambda: Integer(0, 10**18), "digits"),
        (lambda: Real(0, 1, quantiles={0.5: 2}), "quantiles"),
        (lambda: Real(0, 1, quantiles={0.3: 0.6, 0.6: 0.3}), "quantiles"),
        (lambda: Real(0, 1, quantiles={0.5: math.nan}), "quantiles"),
        (lambda: Levels([]), "at least one"),
        (lambda: Levels([1, math.nan]), "NaN"),
        (lambda: Levels(["a", math.nan]), "NaN"),
        (lambda: Levels([0.3, 0.1 + 0.2]), "twice"),
        (lambda: Levels("abc"), "list of values"),
        (lambda: Levels({"a", "b"}), "list of values"),
        (lambda: Levels([[1], [2]]), "one value"),
        (lambda: full_factorial({"rho": math.nan}), "'rho'.*NaN"),
        (lambda: maximin_lhs({"rho": (0.1, 0.9)}, 5), "range or two levels"),
        (lambda: maximin_lhs({}, 5), "not empty"),
        (lambda: maximin_lhs({1: Real(0, 1)}, 5), "text"),
    ],
)
def test_bad_factors_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
