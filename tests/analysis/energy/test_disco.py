from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from analysis import disco, energy_distances
from analysis.energy.dispersion import shuffles
from analysis.energy.library import load_dcor

DATA = Path(__file__).parent / "data"
# One for each way of computing the dispersion: by sorting, by tiles, by sums of squares.
ROUTES = [(1, 1.0), (1, 0.5), (3, 1.0), (1, 2.0), (3, 2.0)]


def by_definition(values, groups, exponent=1.0):
    values, groups = np.reshape(values, (len(groups), -1)), np.asarray(groups)
    distances = cdist(values, values) ** exponent
    within = sum(
        distances[np.ix_(groups == k, groups == k)].sum() / (2 * np.sum(groups == k))
        for k in set(groups)
    )
    return distances.sum() / (2 * len(values)), within


@pytest.mark.parametrize("case", list(pd.read_csv(DATA / "disco_answers.csv").itertuples()))
def test_matches_r_energy(case):
    data = pd.read_csv(DATA / "disco_data.csv")
    result = disco(data[list(case.columns)], data["group"], exponent=case.exponent, rng=0)
    assert (result.between, result.within, result.statistic) == pytest.approx(
        (case.between, case.within, case.statistic), rel=1e-10
    )


@pytest.mark.parametrize(("width", "exponent"), ROUTES)
def test_matches_the_definition_across_tile_edges(width, exponent):
    rng = np.random.default_rng(0)
    values, groups = rng.lognormal(size=(701, width)), rng.integers(7, size=701)
    result = disco(values, groups, exponent=exponent, permutations=3)
    assert (result.total, result.within) == pytest.approx(by_definition(values, groups, exponent))


@given(
    st.lists(st.integers(-20, 20), min_size=6, max_size=30),
    st.sampled_from([0.5, 1.0, 2.0]),
    st.sampled_from([1e-8, 1.0, -3.0, 1e8]),
)
def test_units_and_offsets_change_nothing(values, exponent, scale):
    values, groups = np.array(values, dtype=float), np.arange(len(values)) % 3
    plain = disco(values, groups, exponent=exponent, permutations=99, rng=0)
    assert (plain.total, plain.within) == pytest.approx(by_definition(values, groups, exponent))
    for moved in (values * scale, values + 1e9):
        other = disco(moved, groups, exponent=exponent, permutations=99, rng=0)
        assert other.pvalue == plain.pvalue


def test_exponent_two_is_anova():
    rng = np.random.default_rng(1)
    samples = [rng.normal(mean, size=size) for mean, size in [(0, 8), (1, 15), (0.5, 4)]]
    result = disco(np.concatenate(samples), np.repeat([0, 1, 2], [8, 15, 4]), exponent=2)
    assert result.statistic == pytest.approx(stats.f_oneway(*samples).statistic)


def test_unequal_groups_give_the_exact_pvalue():
    values, groups = [1, 2, 4, 7, 3, 8, 9, 15, 5, 12, 20, 21], list("aabbbccccccc")
    result = disco(values, groups, permutations=99_999, rng=0)
    assert (result.total, result.between) == pytest.approx((43.25, 17.797619))
    assert result.pvalue == pytest.approx(0.0332, abs=0.002)
    assert "between" in str(result) and result.table.loc["within", "df"] == 9


@pytest.mark.parametrize(("width", "exponent"), ROUTES)
def test_blocked_pvalue_matches_full_enumeration(width, exponent):
    groups, blocks = np.repeat([0, 1, 2], 3), np.tile([0, 1, 2], 3)
    values = np.random.default_rng(2).normal(size=(9, width)) + (3 * blocks + groups)[:, None]
    within = [
        by_definition(values, np.transpose(orders).ravel(), exponent)[1]
        for orders in product(permutations(range(3)), repeat=3)
    ]
    exact = np.mean(np.array(within) <= within[0] + 1e-9)
    result = disco(values, groups, blocks=blocks, exponent=exponent, permutations=39_999, rng=0)
    assert result.pvalue == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 40_000))


def test_every_order_within_strata_is_equally_likely():
    strata = np.array([0, 0, 0, 0, 1, 2, 2])
    rows = np.vstack(list(shuffles(np.arange(7), strata, 48_000, np.random.default_rng(0), 5000)))
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert len(orders) == 48 and (strata[orders] == strata).all()
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(("width", "exponent"), ROUTES)
@pytest.mark.parametrize("values", [[1] + [0] * 11, [0.1] * 11 + [0.7], [0.1] * 12, [0] * 12])
def test_ties_count_against_significance(values, width, exponent):
    result = disco(np.outer(values, np.ones(width)), np.arange(12) % 3, exponent=exponent, rng=0)
    assert result.pvalue == 1 and np.isfinite(result.statistic)


@pytest.mark.parametrize(("width", "exponent"), ROUTES)
@pytest.mark.parametrize("noise", [0, 0.01])
def test_separated_groups_give_the_smallest_pvalue(width, exponent, noise):
    groups = np.arange(60) % 3
    values = groups[:, None] + noise * np.random.default_rng(0).normal(size=(60, width))
    assert disco(values, groups, exponent=exponent, permutations=199, rng=0).pvalue == 1 / 200


@pytest.mark.parametrize("function", [disco, energy_distances])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"values": [1, 2, np.nan, 4]}, r"values\[2\] is nan"),
        ({"values": [[1, 2], [3, np.inf], [5, 6], [7, 8]]}, r"values\[1, 1\] is inf"),
        ({"values": list("wxyz")}, "must be numbers"),
        ({"values": []}, "shape"),
        ({"groups": ["a", None, "b", "b"]}, r"groups\[1\] is missing"),
        ({"groups": [0, 1]}, "2 labels for 4 rows"),
        ({"groups": [0, 0, 0, 0]}, "at least two groups"),
        ({"groups": [0, 1, 2, 3]}, "more rows than groups"),
        ({"blocks": [0, 0, 1, 1]}, "nothing can be permuted"),
        ({"exponent": 0}, "exponent"),
        ({"exponent": 2.5}, "exponent"),
        ({"permutations": 0}, "permutations"),
    ],
)
def test_bad_input_is_named(function, changes, message):
    with pytest.raises(ValueError, match=message):
        function(**{"values": [1, 2, 3, 4], "groups": [0, 0, 1, 1]} | changes)


def test_too_many_distances_are_refused():
    with pytest.raises(ValueError, match="limit is 100,000"):
        disco(np.zeros((100_001, 2)), np.arange(100_001) % 2)


def test_matches_dcor_for_equal_groups():
    dcor = load_dcor()
    samples = np.random.default_rng(3).normal(size=(4, 15, 2))
    theirs = dcor.homogeneity.energy_test(*samples).statistic
    assert 4 * disco(samples.reshape(60, 2), np.arange(60) // 15).between == pytest.approx(theirs)


@pytest.mark.parametrize("size", [80, 2100])
def test_energy_distances_single_out_the_odd_group(size):
    rng = np.random.default_rng(4)
    samples = {"z": rng.normal(size=size), "y": rng.normal(size=size + 9)}
    samples["wide"] = rng.normal(0, 4, size)
    groups = np.repeat(list(samples), [len(sample) for sample in samples.values()])
    pairs = energy_distances(np.concatenate(list(samples.values())), groups, rng=0)
    for pair in pairs.itertuples():
        expected = stats.energy_distance(samples[pair.group_a], samples[pair.group_b]) ** 2
        assert pair.distance == pytest.approx(expected)
        assert (pair.pvalue_holm < 0.05) == (pair.group_b == "wide")


@pytest.mark.parametrize("trials", [300, pytest.param(5000, marks=pytest.mark.calibration)])
@pytest.mark.parametrize(("width", "blocked"), [(1, False), (1, True), (3, False)])
def test_holds_its_size(width, blocked, trials):
    rng = np.random.default_rng(5)
    groups, blocks = np.tile([0, 1, 1, 2, 2, 2], 8), np.arange(48) // 6
    rate = np.mean(
        [
            disco(
                rng.lognormal(size=(48, width)) + 3 * blocked * blocks[:, None],
                groups,
                blocks=blocks if blocked else None,
                permutations=99,
                rng=rng,
            ).pvalue
            <= 0.05
            for _ in range(trials)
        ]
    )
    print(f"\ndisco size: {width} columns, blocked {blocked}: {rate:.3f}")
    assert rate == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / trials))
