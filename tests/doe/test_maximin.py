import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from doe import Integer, Real, grow, maximin_lhs, quality, sobol
from doe.search import annealing
from doe.search.layout import Layout
from doe.search.neighbours import close_pairs

MIXED = {
    "n": Integer(100, 500),
    "eta": Real(0.1, 10, quantiles={0.5: 1}),
    "k": Integer(1, 4),
    "noise": ["normal", "t", "laplace"],
    "fixed": 0.5,
}


@given(width=st.integers(1, 6), size=st.integers(1, 60), seed=st.integers(0, 99))
def test_each_stratum_holds_one_point(cube, is_latin, width, size, seed):
    design = maximin_lhs(cube(width), size, rng=seed, effort=0.0002)
    assert design.shape == (size, width)
    assert is_latin(design)


@pytest.mark.parametrize("width", [1, 2, 3, 7])
@pytest.mark.parametrize("size", [1, 2, 3, 5, 251, 2001])
def test_every_search_keeps_the_strata(cube, is_latin, width, size):
    assert is_latin(maximin_lhs(cube(width), size, rng=0, effort=1e-6))


@pytest.mark.parametrize("size", [24, 600, 2400])
def test_mixed_factors_are_balanced_and_far_apart(size):
    design = maximin_lhs(MIXED, size, rng=0, effort=0.1)
    assert design["n"].dtype == design["k"].dtype == np.int64
    assert (design["eta"] < 1).sum() == size / 2
    assert design["k"].value_counts().tolist() == [size / 4] * 4
    assert design["noise"].value_counts().tolist() == [size / 3] * 3
    ours, plain = quality({"a": design, "b": sobol(MIXED, size, rng=0)}, MIXED)["min_distance"]
    assert ours > 1.5 * plain


def test_points_that_round_alike_stay_apart_as_rows():
    design = maximin_lhs({"k": Integer(1, 5)}, 1000, rng=0)
    assert design["k"].value_counts().to_dict() == dict.fromkeys(range(1, 6), 200)


@pytest.mark.parametrize("repeats", [1, 2, 3, 10])
def test_discrete_factors_fill_their_cells_evenly(repeats):
    factors = {"a": list("xyz"), "b": [True, False], "c": Integer(1, 4)}
    design = maximin_lhs(factors, 24 * repeats, rng=0, effort=0.05)
    assert design.value_counts().tolist() == [repeats] * 24


@pytest.mark.parametrize(("width", "size"), [(2, 7), (3, 5), (4, 4)])
def test_tiny_designs_are_optimal(cube, width, size):
    first = [np.arange(size)]
    others = itertools.product(itertools.permutations(range(size)), repeat=width - 1)
    optimum = max(pdist(np.transpose([*first, *rest])).min() for rest in others)
    assert pdist(maximin_lhs(cube(width), size, rng=0)).min() * size == pytest.approx(optimum)


# Squared distances on the integer grid, of the designs at spacefillingdesigns.nl.
@pytest.mark.parametrize(
    ("width", "size", "square"), [(2, 100, 109), (4, 50, 480), (5, 50, 834), (10, 20, 645)]
)
def test_a_fifth_of_the_effort_comes_near_the_best_known(cube, width, size, square):
    design = maximin_lhs(cube(width), size, rng=0, effort=0.2)
    assert pdist(design).min() * size > 0.98 * math.sqrt(square)


def test_a_thousand_points_are_far_apart_and_uncorrelated(cube):
    design = maximin_lhs(cube(5), 1000, rng=0, effort=0.2)
    assert pdist(design).min() > 0.28
    assert np.abs(design.corr() - np.eye(5)).max().max() < 0.05


def test_effort_buys_distance(cube):
    low, high = (pdist(maximin_lhs(cube(6), 80, rng=0, effort=e)).min() for e in (0.0005, 0.05))
    assert high > 1.02 * low


def test_memory_is_linear_in_the_points(cube):
    def peak(size):
        tracemalloc.start()
        maximin_lhs(cube(5), size, rng=0, effort=0.01)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2100)  # loads the kernels
    assert peak(21_000) < 12 * peak(2100)


@pytest.mark.parametrize("size", [30, 500])
def test_a_seed_fixes_the_design(size):
    first, again, other = (maximin_lhs(MIXED, size, rng=seed, effort=0.01) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(other)


def test_rows_come_in_random_order(cube):
    design = maximin_lhs(cube(2), 300, rng=0, effort=0.01)
    assert design.corrwith(design.index.to_series()).abs().max() < 4 / math.sqrt(300)


@pytest.mark.parametrize("kept", [0, 5])
def test_annealing_returns_the_best_design_that_it_saw(monkeypatch, kept):
    rng, swap, seen = np.random.default_rng(0), annealing._swap, []
    slots = np.tile((np.arange(8) + 0.5) / 8, (3, 1))
    layout = Layout(slots, rng.random((3, kept)), np.ones(3), np.ones(3, bool))

    def separation(points):
        return (squareform(pdist(points.T)) + 9 * np.eye(layout.total))[:8].min()

    def watched(points, caps, squares, order, *rest):
        record = swap(points, caps, squares, order, *rest)
        seen.append(separation(layout.points(np.argsort(order, axis=1))))
        return record

    # With one move at each stage, every design that the search visits is seen here.
    monkeypatch.setattr(annealing, "_swap", watched)
    monkeypatch.setattr(annealing, "STAGES", 400)
    monkeypatch.setattr(annealing, "COLD", 2.0)
    _, ranks = annealing.anneal(layout, layout.ranks(rng.random((3, 8))), 400, rng)
    assert seen[-1] < max(seen) - 0.01
    assert separation(layout.points(ranks)) == pytest.approx(max(seen), abs=1e-3)


@pytest.mark.parametrize(("width", "movable"), [(2, 700), (6, 700), (4, 50)])
def test_the_neighbour_list_misses_no_close_pair(width, movable):
    rng = np.random.default_rng(0)
    points = rng.random((width, 700))
    pairs, distances = close_pairs(points, movable, np.ones(width), rng)
    truth = squareform(pdist(points.T))
    assert np.allclose(distances, truth[pairs[:, 0], pairs[:, 1]], atol=1e-6)
    assert len(np.unique(np.sort(pairs), axis=0)) == len(pairs) > movable
    assert np.triu(truth < distances.max() - 1e-6, 1)[:movable].sum() <= len(pairs)


@given(width=st.integers(1, 4), size=st.integers(1, 30), added=st.integers(0, 40))
def test_growth_keeps_old_rows_and_stays_latin(cube, is_latin, width, size, added):
    old = maximin_lhs(cube(width), size, rng=0, effort=1e-5)
    design = grow(old, cube(width), size + added, rng=1, effort=1e-4)
    pd.testing.assert_frame_equal(design[:size], old, check_exact=True)
    assert len(design) == size + added
    assert is_latin(design)


@pytest.mark.parametrize(("size", "total"), [(40, 80), (600, 620), (1500, 3000)])
def test_new_points_keep_away_from_old_ones(cube, size, total):
    old = maximin_lhs(cube(4), size, rng=0, effort=0.03)
    grown = grow(old, cube(4), total, rng=1, effort=0.1)
    afresh = maximin_lhs(cube(4), total, rng=1, effort=0.03)
    assert pdist(grown).min() > 0.6 * pdist(afresh).min()


def test_growth_balances_levels_and_fills_a_widened_range():
    old = maximin_lhs(MIXED, 10, rng=0, effort=0.01)
    design = grow(old, {**MIXED, "k": Integer(1, 8)}, 48, rng=1, effort=0.01)
    assert design["k"].value_counts().tolist() == [6] * 8
    assert design["noise"].value_counts().tolist() == [16] * 3
    assert design.dtypes.equals(old.dtypes)


def test_sobol_is_a_net_and_extends(cube, is_latin):
    design = sobol(cube(2), 64, rng=3)
    assert is_latin(design)
    assert (np.histogram2d(design["x0"], design["x1"], 8, [[0, 1]] * 2)[0] == 1).all()
    pd.testing.assert_frame_equal(sobol(cube(2), 100, rng=3)[:64], design)


RHO, OLD = {"rho": Real(0, 1)}, pd.DataFrame({"rho": [0.25, 0.75]})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: maximin_lhs(RHO, 0), "size must be"),
        (lambda: maximin_lhs(RHO, 2.5), "size must be"),
        (lambda: sobol(RHO, 10**9), "limit"),
        (lambda: maximin_lhs(RHO, 5, effort=0), "effort"),
        (lambda: maximin_lhs(RHO, 5, effort=math.nan), "effort"),
        (lambda: grow(OLD, RHO, 1), "new total"),
        (lambda: grow(OLD, {"roh": Real(0, 1)}, 4), "Did you mean 'rho'"),
        (lambda: grow(OLD.assign(p=1), RHO, 4), r"need values of \['p'\]"),
        (lambda: grow(OLD, {"rho": Real(0, 0.5)}, 4), "Row 1 has rho = 0.75"),
        (lambda: grow(OLD.assign(rho=math.nan), RHO, 4), "Row 0 has rho = nan"),
        (lambda: grow(OLD.assign(rho="high"), RHO, 4), "must hold numbers"),
    ],
)
def test_bad_requests_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
