import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doe import Integer, Real, cross, fractional_factorial, full_factorial


def rows(design):
    return list(design.itertuples(index=False, name=None))


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_full_factorial_is_the_cartesian_product(sizes):
    factors = {f"x{j}": range(size) for j, size in enumerate(sizes)}
    assert rows(full_factorial(factors)) == list(itertools.product(*factors.values()))


def test_ranges_give_grids_with_both_ends():
    factors = {
        "n": Integer(100, 1000),
        "eta": Real(0.1, 10, quantiles={0.5: 1}),
        "k": Integer(1, 2),
    }
    design = full_factorial(factors, 3)
    assert rows(design) == list(itertools.product([100, 550, 1000], [0.1, 1, 10], [1, 2]))
    assert design["n"].dtype == np.int64
    assert len(full_factorial(factors, {"eta": 4})) == 901 * 4 * 2


def test_cross_pairs_all_rows_and_keeps_types():
    left = pd.DataFrame({"n": [1, 1], "s": ["a", "b"]}, index=[7, 7])
    design = cross(left, pd.DataFrame({"x": [0.5, 0.5]}), pd.DataFrame({"k": [3]}))
    assert rows(design) == [(1, "a", 0.5, 3)] * 2 + [(1, "b", 0.5, 3)] * 2
    assert design["n"].dtype == np.int64
    assert rows(cross(left, derived={"t": lambda s: s * 2})) == [(1, "a", "aa"), (1, "b", "bb")]
    assert list(left) == ["n", "s"]


def shortest_word(design):
    signs = design.to_numpy()
    for length in range(1, signs.shape[1] + 1):
        for word in itertools.combinations(range(signs.shape[1]), length):
            if signs[:, word].prod(axis=1).sum():
                return length
    return math.inf


# The run sizes are the standard ones for regular two-level fractions.
@pytest.mark.parametrize(
    ("width", "resolution", "runs"),
    [(1, 3, 2), (2, 3, 4), (3, 3, 4), (7, 3, 8), (8, 3, 16), (15, 3, 16), (31, 3, 32), (3, 4, 8),
     (4, 4, 8), (8, 4, 16), (9, 4, 32), (5, 5, 16), (6, 5, 32), (8, 5, 64), (11, 5, 128),
     (6, 6, 32), (9, 6, 128)],
)  # fmt: skip
def test_fractions_have_their_resolution_in_the_fewest_runs(width, resolution, runs):
    design = fractional_factorial({f"x{j}": [-1, 1] for j in range(width)}, resolution=resolution)
    assert len(design) == runs
    assert shortest_word(design) >= resolution


def test_a_fraction_takes_ends_categories_and_fixed_values():
    factors = {"n": Integer(10, 50), "fixed": 7, "rho": Real(0.1, 0.9), "noise": ["t", "normal"]}
    design = fractional_factorial(factors, resolution=3, derived={"p": lambda n: 2 * n})
    assert len(design) == 4
    expected = [{10, 50}, {7}, {0.1, 0.9}, {"t", "normal"}, {20, 100}]
    assert [set(design[name]) for name in design] == expected


def test_a_fraction_of_too_low_a_resolution_is_caught(monkeypatch):
    import pydoe

    monkeypatch.setattr(pydoe, "fracfact_by_res", lambda *_: pydoe.fracfact("a b c ab"))
    with pytest.raises(ValueError, match="resolution 3 where 4"):
        fractional_factorial(dict.fromkeys("abcd", (0, 1)), resolution=4)


WIDE = pd.DataFrame({"a": range(10_000)})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: full_factorial({"rho": Real(0, 1)}), "'rho' is a range"),
        (lambda: full_factorial({"rho": Real(0, 1)}, 1), "at least 2"),
        (lambda: full_factorial({"rho": Real(0, 1)}, 2.5), "integer"),
        (lambda: full_factorial({"rho": Real(0, 1)}, {"roh": 3}), "Did you mean 'rho'"),
        (lambda: full_factorial({f"x{j}": range(10) for j in range(30)}), "limit"),
        (lambda: full_factorial({"n": Integer(1, 10**11)}), "limit"),
        (lambda: full_factorial(dict.fromkeys("abcde", Real(0, 1)), 10**7), "limit"),
        (lambda: cross(WIDE, WIDE.add_prefix("b")), "limit"),
        (lambda: cross(WIDE, WIDE), "share the columns"),
        (lambda: cross(WIDE, {"b": [1]}), "DataFrames"),
        (lambda: fractional_factorial({"a": [1, 2, 3]}, resolution=3), "3 levels"),
        (lambda: fractional_factorial({"a": [1, 2]}, resolution=2), "at least 3"),
        (
            lambda: fractional_factorial({f"x{j}": [0, 1] for j in range(40)}, resolution=30),
            "limit",
        ),
    ],
)
def test_bad_factorials_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
