"""Maps, rules and recommendations."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import analysis

W = "lasso − ridge"
FACTORS = ["phi", "eta", "kind"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sample(rng):
    """The lasso wins by 1 where phi < 0.3, and loses by 1 where phi > 0.6."""
    table = pd.DataFrame({"phi": rng.random(1600), "eta": 0.1 * 100 ** rng.random(1600)})
    table["kind"] = rng.choice(list("uvw"), 1600)
    return table.assign(**{W: rng.normal(1.0 * (table["phi"] > 0.6) - (table["phi"] < 0.3), 0.3)})


@pytest.fixture
def factorial(rng):
    table = pd.DataFrame(product([10, 20, 30], "uv", range(30)), columns=["n", "kind", "replicate"])
    return table.assign(**{W: rng.normal(np.where(table["n"] > 10, 1, -1), 0.5)})


def long(table):
    return pd.concat(
        [table.assign(method="ridge", mse=5.0), table.assign(method="lasso", mse=5 + table[W])]
    )


def test_a_map_shows_both_winners_and_the_tie_between_them(sample):
    cells = analysis.winner_map(sample, W, FACTORS)
    assert len(cells) == 100
    for where, winner in [
        ("x_bin < 3", "lasso"),
        ("3 <= x_bin < 6", "undecided"),
        ("x_bin >= 6", "ridge"),
    ]:
        assert (cells.query(where)["winner"] == winner).mean() > 0.9


def test_the_direction_and_the_names_can_be_given(sample):
    options = {"higher_is_better": True, "methods": ("new", "old")}
    assert analysis.winner_map(sample, W, FACTORS, **options)["winner"][0] == "old"
    rules = analysis.winner_rules(sample, W, FACTORS, rng=0, **options)
    assert (rules["winner"] == np.where(rules["mean"] > 0, "new", "old")).all()


def test_a_few_equal_values_decide_nothing():
    table = pd.DataFrame(product([1, 2], [1, 2], range(3)), columns=["a", "b", "replicate"]).assign(
        **{W: 1.0}
    )
    assert not analysis.winner_map(table, W, ["a", "b"])["sign"].any()
    assert not analysis.recommend(long(table), "mse", ["a", "b"], {"a": 1, "b": 1}).decided


def test_rules_find_both_sides_and_leave_the_tie_out(sample):
    rules = analysis.winner_rules(sample, W, FACTORS, rng=0).set_index("winner")
    assert rules["conditions"]["lasso"] == (("phi", "≤", pytest.approx(0.3, abs=0.02)),)
    assert rules["conditions"]["ridge"] == (("phi", ">", pytest.approx(0.6, abs=0.02)),)
    assert rules["share"]["lasso"] == pytest.approx(0.3, abs=0.04)
    assert rules["points"]["lasso"] == pytest.approx(0.3 * 800, rel=0.15)


def test_rules_name_labels_and_inner_ranges(sample, rng):
    planted = sample["kind"].isin(["u", "w"]) & sample["eta"].between(0.5, 2)
    table = sample.assign(**{W: rng.normal(1 - 2.0 * planted, 0.2)})
    rules = analysis.winner_rules(table, W, FACTORS, rng=0)
    lower, upper, kinds = rules["conditions"][0]
    assert (lower[2], upper[2]) == pytest.approx((0.5, 2), rel=0.1)
    assert sorted(kinds[2]) == ["u", "w"]
    assert rules["rule"][0].startswith(
        f"lasso beats ridge where {lower[2]:g} < eta ≤ {upper[2]:g} and kind is"
    )
    assert rules["rule"][1:].tolist() == ["ridge beats lasso elsewhere"]


def test_a_uniform_winner_gets_one_rule_and_a_tie_gets_none(sample, rng):
    table = sample.assign(**{W: rng.normal(-1, 1, len(sample))})
    rules = analysis.winner_rules(table, W, FACTORS, rng=0)
    assert rules["rule"].tolist() == ["lasso beats ridge over the design as a whole"]
    assert analysis.winner_rules(sample.assign(**{W: 0.0}), W, FACTORS, rng=0).empty


@pytest.mark.parametrize(("phi", "best"), [(0.1, "lasso"), (0.9, "ridge")])
def test_a_recommendation_names_the_local_winner(phi, best, sample):
    advice = analysis.recommend(
        long(sample), "mse", FACTORS, {"phi": phi, "eta": 1, "kind": "u"}, rng=0
    )
    assert (advice.best, advice.decided, advice.outside) == (best, True, [])
    assert advice.table["low"][1] < 1 < advice.table["high"][1]
    assert advice.table.set_index("method")["predicted"]["ridge"] == pytest.approx(5, abs=0.2)


def test_a_tie_is_undecided(sample):
    advice = analysis.recommend(
        long(sample), "mse", FACTORS, {"phi": 0.45, "eta": 1, "kind": "u"}, rng=0
    )
    assert not advice.decided
    assert "can't be told from" in advice.text


def test_at_a_replicated_point_the_gap_is_the_paired_t_interval(factorial):
    advice = analysis.recommend(long(factorial), "mse", ["n", "kind"], {"n": 30, "kind": "v"})
    expected = stats.ttest_1samp(
        factorial.query("n == 30 and kind == 'v'")[W], 0
    ).confidence_interval()
    assert advice.table.loc[1, ["low", "high"]].tolist() == pytest.approx(list(expected))
    flipped = analysis.recommend(
        long(factorial), "mse", ["n", "kind"], {"n": 30, "kind": "v"}, higher_is_better=True
    )
    assert (advice.best, flipped.best) == ("ridge", "lasso")


@pytest.mark.parametrize(("n", "decided"), [(11, False), (25, True)])
def test_between_levels_both_neighbours_must_agree(n, decided, factorial):
    assert (
        analysis.recommend(long(factorial), "mse", ["n", "kind"], {"n": n, "kind": "u"}).decided
        == decided
    )


def test_a_point_outside_the_ranges_is_called_so(sample):
    advice = analysis.recommend(
        long(sample), "mse", FACTORS, {"phi": 0.1, "eta": 50, "kind": "u"}, rng=0
    )
    assert (advice.outside, advice.decided) == (["eta"], False)
    assert "outside the design: eta = 50" in advice.text


def test_a_corner_where_a_method_always_failed_is_outside(sample):
    table = sample.assign(**{W: sample[W].mask((sample["phi"] < 0.4) & (sample["eta"] > 1))})
    advice = analysis.recommend(
        long(table), "mse", FACTORS, {"phi": 0.1, "eta": 8, "kind": "u"}, rng=0
    )
    assert (advice.outside, advice.decided) == (["phi", "eta"], False)


def test_a_method_without_values_is_left_out_by_name(factorial):
    table = pd.concat([factorial.assign(method="broken", mse=np.nan), long(factorial)])
    advice = analysis.recommend(table, "mse", ["n", "kind"], {"n": 10, "kind": "u"})
    assert advice.best == "lasso"
    assert "broken has no values" in advice.text


@pytest.mark.parametrize(
    ("at", "reason"),
    [
        ({"n": 10}, "one value for each"),
        ({"n": 10, "kind": "z"}, "No data set has kind = 'z'"),
        ({"n": np.nan, "kind": "u"}, "finite number"),
        ({"n": "ten", "kind": "u"}, "finite number"),
    ],
)
def test_a_bad_point_is_refused(at, reason, factorial):
    with pytest.raises(ValueError, match=reason):
        analysis.recommend(long(factorial), "mse", ["n", "kind"], at)


def test_a_bound_between_untidy_levels_has_few_digits(rng):
    table = pd.DataFrame({"snr": np.repeat(np.geomspace(0.05, 6, 10), 40)})
    table[W] = rng.normal(np.where(table["snr"] < 0.2, -1, 1), 0.2)
    assert analysis.winner_rules(table, W, "snr", rng=0)["where"][0] == "snr ≤ 0.145"
