import functools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from doe import Integer, Real, cross, full_factorial, grow, maximin_lhs, sobol

FACTORS = {"n": Integer(10, 1000), "p": Integer(10, 1000), "rho": Real(0, 1)}
quick_lhs = functools.partial(maximin_lhs, rng=0, effort=0.005)


@pytest.mark.parametrize("make", [quick_lhs, functools.partial(sobol, rng=0)])
@pytest.mark.parametrize("size", [1, 2, 60])
@pytest.mark.parametrize(
    "where",
    [
        lambda n, p: p > n,
        lambda n, p: p > 20 * n,
        lambda n: n % 10 == 0,
        lambda n, p, rho: n > 50 and p * rho < n,
        lambda n, p: n + p > 25,
    ],
)
def test_every_point_is_feasible(make, size, where):
    design = make(FACTORS, size, where=where)
    assert design.shape == (size, 3)
    assert design.index.equals(pd.RangeIndex(size))
    assert len(cross(design, where=where)) == size


def test_the_feasible_region_is_covered_evenly_and_the_rest_stays_latin(cube, is_latin):
    design = quick_lhs(cube(3), 200, effort=0.1, where=lambda x0, x1: x1 > x0)
    assert (design["x1"] > design["x0"]).all()
    assert is_latin(design[["x2"]])
    # Half of the distance that independent points exceed one time in twenty.
    assert stats.kstest(design["x1"], lambda x: x**2).statistic < 0.68 / math.sqrt(200)
    assert (
        pdist(design).min()
        > 2 * pdist(sobol(cube(3), 200, rng=0, where=lambda x0, x1: x1 > x0)).min()
    )


def test_a_constraint_that_never_binds_leaves_a_latin_hypercube(cube, is_latin):
    assert is_latin(quick_lhs(cube(3), 30, where=lambda x0, x1: x0 + x1 < 3))


def test_growth_under_a_constraint(cube):
    rules = {"where": lambda x0, x1: x1 > x0, "derived": {"gap": lambda x0, x1: x1 - x0}}
    old = quick_lhs(cube(2), 30, **rules)
    design = grow(old, cube(2), 60, rng=1, effort=0.005, **rules)
    pd.testing.assert_frame_equal(design[:30], old)
    assert len(design) == 60
    assert (design["gap"] > 0).all()
    assert pdist(design[["x0", "x1"]]).min() > 0.25 * pdist(old[["x0", "x1"]]).min()


@pytest.mark.parametrize("make", [quick_lhs, functools.partial(sobol, rng=0), full_factorial])
def test_derived_factors_chain_and_can_be_constrained(make):
    design = make(
        {"n": Integer(10, 100), "ratio": Real(0.5, 4), "rho": [0.1, 0.9]},
        8,
        derived={"p": lambda ratio, n: round(ratio * n), "excess": lambda p, n: math.log(p - n)},
        where=[lambda n, p: p > n, lambda excess: excess < 5],
    )
    assert list(design) == ["n", "ratio", "rho", "p", "excess"]
    assert design["p"].dtype == np.int64
    assert design["p"].tolist() == (design["ratio"] * design["n"]).round().tolist()
    assert np.allclose(design["excess"], np.log(design["p"] - design["n"]))
    assert design["excess"].max() < 5


def test_a_derived_factor_moves_no_point():
    factors = {"a": Real(-1, 1), "b": Real(0, 1)}
    design = quick_lhs(factors, 10, derived={"inverse": lambda a: 1 / a})
    pd.testing.assert_frame_equal(design[["a", "b"]], quick_lhs(factors, 10))


def test_functions_may_have_defaults_or_take_every_factor():
    derived = {"b": lambda a, times=3: a * times, "c": lambda **point: sum(point.values())}
    assert full_factorial({"a": [2]}, derived=derived).iloc[0].tolist() == [2, 6, 8]


@pytest.mark.parametrize("make", [maximin_lhs, sobol, full_factorial])
@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"where": lambda n: n > 2000}, r"None of .* constraint on \['n'\]"),
        ({"where": lambda roh: roh > 0}, "Did you mean 'rho'"),
        ({"where": "p > n"}, "must be a function"),
        ({"where": lambda n, p: p - n}, "True or False"),
        ({"where": lambda: True}, "takes no factor"),
        ({"derived": {"q": "2 * n"}}, "must be a function"),
        ({"derived": {"p": lambda n: n}}, "both a factor and derived"),
        ({"derived": {"q": lambda n: n / 0}}, "'q' failed at {'n'"),
        ({"derived": {"q": lambda n: math.nan}}, "'q' gave nan"),
        ({"derived": lambda n: n}, "must be a dict"),
    ],
)
def test_bad_rules_are_refused(make, rules, message):
    with pytest.raises(ValueError, match=message):
        make(FACTORS, 5, **rules)


def test_too_thin_a_region_is_refused():
    with pytest.raises(ValueError, match=r"Only \d+ of .* derived"):
        sobol(FACTORS, 50_000, rng=0, where=lambda n, p: n == p)
