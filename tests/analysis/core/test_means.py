"""The one routine for a mean and its error, through each function that uses it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import analysis
import doe
from _simdoe.description import Description


@given(
    seed=st.integers(0, 999),
    points=st.integers(3, 9),
    replicates=st.sampled_from([2, 7, 40]),
    sampled=st.sampled_from([None, [], ["x"]]),
    shared=st.sampled_from([None, [], ["x"]]),
    lost=st.sampled_from([0, 0.1]),
)
def test_one_question_gets_one_number(long_table, seed, points, replicates, sampled, shared, lost):
    rng = np.random.default_rng(seed)
    w = rng.exponential(size=(points, replicates)) + rng.normal(size=replicates)
    w[:, 1:][rng.random((points, replicates - 1)) < lost] = np.nan
    table = long_table({"b": np.zeros_like(w), "a": w}, x=np.arange(points))
    table = Description(["x"], sampled, shared=shared).on(
        table.assign(stream=1) if shared else table
    )
    shown = ["value", "mcse", "low", "high"]
    expected = analysis.metric_means(table, "mse").iloc[1][shown].tolist()
    pooled = analysis.pool_contrast(table, "mse", "a", "b")
    bias = analysis.performance(table, "mse", truth=0, by=()).query("measure == 'bias'")
    for numbers in (
        analysis.pairwise(table, "mse").loc[0, ["mean", *shown[1:]]].tolist(),
        bias.iloc[1][shown].tolist(),
        [pooled.estimate, pooled.se, pooled.low, pooled.high],
    ):
        assert numbers == pytest.approx(expected)


@given(seed=st.integers(0, 999), size=st.integers(5, 200), level=st.floats(0.5, 0.9999))
def test_an_interval_ends_where_the_test_starts_to_reject(seed, size, level):
    table = pd.DataFrame({"method": "m", "y": np.random.default_rng(seed).lognormal(size=size)})
    for end in analysis.metric_means(table, "y", level=level).loc[0, ["low", "high"]]:
        assert analysis.metric_means(table, "y", null=end)["pvalue"][0] == pytest.approx(1 - level)


def test_one_seed_for_each_replicate_needs_no_declaring(long_table):
    rng = np.random.default_rng(0)
    w = rng.normal(size=40) + rng.normal(0, 0.1, (25, 40))
    error = analysis.metric_means(long_table({"a": w}), "mse")["mcse"][0]
    assert error == pytest.approx(stats.sem(w.mean(axis=0)))


@pytest.mark.parametrize("hits", [0, 1, 49, 50])
def test_a_rate_has_wilsons_interval_and_the_binomial_test(hits):
    table = pd.DataFrame({"method": "m", "hit": 1.0 * (np.arange(50) < hits)})
    row = analysis.metric_means(table, "hit", null=0.95).iloc[0]
    wilson = stats.binomtest(hits, 50).proportion_ci(method="wilson")
    assert [row["low"], row["high"]] == pytest.approx(list(wilson))
    tails = stats.binom.cdf(hits, 50, 0.95), stats.binom.sf(hits - 1, 50, 0.95)
    assert row["pvalue"] == pytest.approx(min(2 * min(tails), 1))


def test_rates_that_never_disagree_may_still_differ(long_table):
    row = analysis.pairwise(long_table(dict.fromkeys("ab", np.ones((1, 30)))), "mse").iloc[0]
    assert row["low"] < -0.05 < 0.05 < row["high"]


def test_a_long_tail_seldom_makes_a_winner(long_table, check_rate, runs):
    rng, named = np.random.default_rng(1), []
    for _ in range(5 * runs):
        values = {
            name: rng.lognormal(-(sd**2) / 2, sd, (1, 100))
            for name, sd in (("a", 0.25), ("b", 1.5))
        }
        named.append(analysis.pairwise(long_table(values), "mse")["better"].notna()[0])
    check_rate(named, 0.09)


@pytest.mark.parametrize(
    ("size", "draw"), [(20, "exponential"), (100, "lognormal"), (30, "normal")]
)
def test_intervals_cover_a_skewed_mean(size, draw, check_rate, runs):
    values = getattr(np.random.default_rng(2), draw)(size=(20 * runs, size))
    table = pd.DataFrame(
        {"method": "m", "run": np.arange(values.size) // size, "y": values.ravel()}
    )
    means, truth = (
        analysis.metric_means(table, "y", by="run"),
        {"exponential": 1, "lognormal": np.exp(0.5), "normal": 0}[draw],
    )
    check_rate((means["low"] > truth) | (means["high"] < truth), 0.07)


@pytest.mark.parametrize(
    ("measure", "truth"),
    [("empirical_se", (5 / 3) ** 0.5), ("relative_precision", 0), ("model_se_error", 0)],
)
def test_measures_of_spread_cover_under_heavy_tails(long_table, measure, truth, check_rate, runs):
    rng = np.random.default_rng(3)
    table = long_table({name: rng.standard_t(5, (2 * runs, 1000)) for name in "ab"}, "b")
    rows = analysis.performance(table.assign(se=(5 / 3) ** 0.5), "b", truth=0, se="se")
    rows = rows[(rows["measure"] == measure) & (rows["method"] == "b")]
    check_rate((rows["low"] > truth) | (rows["high"] < truth), 0.07)


def test_a_grid_is_pooled_with_equal_weights(long_table):
    rng, n = np.random.default_rng(4), np.repeat([10, 30, 100, 300, 1000], 4)[:, None]
    truth = np.where(n < 20, 4 / n, -2 / n)
    table = long_table({"b": np.zeros((20, 200)), "a": rng.normal(truth, 8 / n, (20, 200))})
    pooled = analysis.pool_contrast(table, "mse", "a", "b")
    assert 0 < pooled.low < truth.mean() < pooled.high
    assert pooled.tau2 == pytest.approx(truth.var(ddof=1), rel=0.3)
    assert analysis.pool_contrast(table, "mse", "a", "b", method="FE").estimate < 0


def test_unbounded_intervals_count_and_are_the_ones_drawn(drawn_text):
    ends = {"lo": [-np.inf, -1, -np.inf, 2, -1], "hi": [1, np.inf, np.inf, np.inf, -0.5]}
    table = pd.DataFrame({"method": "m", "b": 0.0, "se": 1.0, "df": np.inf, **ends})
    given = {"truth": 0, "se": "se", "df": "df"}
    for interval, coverage in ((None, 1), (("lo", "hi"), 0.6)):
        measures = analysis.performance(table, "b", interval=interval, **given)
        assert measures.set_index("measure")["value"]["coverage"] == coverage
        ax = analysis.plot_zip(table, "b", interval=interval, **given)
        assert f"covers {coverage:.1%}" in drawn_text(ax)
        assert len(ax.collections[0].get_segments()) == 5 * coverage


def on_design(rng, design, effect):
    design = design.assign(point=range(len(design)))
    values = {"a": 0.0, "b": effect + rng.normal(0, 0.1, len(design))}
    return pd.concat([design.assign(method=method, mse=mse) for method, mse in values.items()])


def test_a_bare_table_of_a_crossed_sample_gets_the_same_error():
    sample = doe.sobol({"u": doe.Real(0, 1), "v": doe.Real(0, 1)}, 32, rng=0)
    design = doe.cross(sample, doe.full_factorial({"k": [1, 2, 3, 4]}))
    table = on_design(np.random.default_rng(0), design, design["u"])
    bare = pd.DataFrame(table.to_dict("list"))
    error = stats.sem(table.query("method == 'b'").groupby("u")["mse"].mean())
    for each in (table, bare):
        assert analysis.pairwise(each, "mse")["mcse"][0] == pytest.approx(error)
        assert analysis.metric_means(each, "mse")["mcse"][1] == pytest.approx(error)


def test_two_crossed_samples_both_count(runs, check_rate):
    rng, missed = np.random.default_rng(0), []
    for _ in range(runs):
        u, w = ({name: rng.normal(size=size)} for name, size in (("u", 30), ("w", 20)))
        samples = [Description(list(s), list(s)).on(pd.DataFrame(s)) for s in (u, w)]
        design = doe.cross(*samples)
        pair = analysis.pairwise(on_design(rng, design, design["u"] + design["w"]), "mse").iloc[0]
        missed.append(not pair["low"] < 0 < pair["high"])
    check_rate(missed)


def test_holm_takes_any_sequence():
    given = pd.Series([0.01, 0.04, 0.5], index=[2, 0, 1])
    assert analysis.holm(given).tolist() == analysis.holm(list(given)).tolist() == [0.03, 0.08, 0.5]
