import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis import contrasts, pairwise, replicates_needed


@pytest.fixture
def three(long_table):
    rng = np.random.default_rng(0)
    methods = {
        name: shift + rng.normal(size=(12, 1)) + rng.normal(size=(12, 5))
        for name, shift in {"ridge": 0, "lasso": 3, "elastic net": 0.1}.items()
    }
    return methods, long_table(methods, n=np.arange(12) * 10)


def test_contrasts_are_later_minus_earlier_on_each_data_set(three):
    methods, table = three
    wide = contrasts(table, "mse", keep="n")
    assert list(wide) == [
        *("point", "replicate", "n"),
        *("lasso − ridge", "elastic net − ridge", "elastic net − lasso"),
    ]
    expected = methods["elastic net"] - methods["lasso"]
    np.testing.assert_array_equal(wide["elastic net − lasso"], expected.ravel())


def test_one_point_gives_the_paired_t_test(long_table):
    a, b = np.random.default_rng(1).normal(size=(2, 1, 30))
    row = pairwise(long_table({"b": b, "a": a}), "mse").iloc[0]
    test = stats.ttest_rel(a[0], b[0])
    assert row["pvalue"] == pytest.approx(test.pvalue)
    assert (row["low"], row["high"]) == pytest.approx(test.confidence_interval())
    assert (row["median"], row["win_rate"]) == pytest.approx((np.median(a - b), np.mean(a < b)))


def test_a_sample_of_points_gives_the_cluster_robust_error_and_holm(three):
    unknown = pairwise(three[1], "mse", fixed_design=False)  # points may share their noise
    table = three[1].assign(stream=three[1]["point"])
    result, wide = pairwise(table, "mse", fixed_design=False), contrasts(table, "mse")
    assert (unknown["mcse"] >= result["mcse"]).all()
    for row in result.itertuples():
        fit = sm.OLS(wide[row.contrast].to_numpy(), np.ones(len(wide))).fit(
            cov_type="cluster", cov_kwds={"groups": pd.factorize(wide["point"])[0]}, use_t=True
        )
        assert (row.mcse, row.pvalue) == pytest.approx((fit.bse[0], fit.pvalues[0]))
    expected = multipletests(result["pvalue"], method="holm")[1]
    np.testing.assert_allclose(result["pvalue_holm"], expected)
    assert result["better"].fillna("").tolist() == ["ridge", "", "elastic net"]
    flipped = pairwise(table, "mse", higher_is_better=True, fixed_design=False)
    assert flipped["better"].fillna("").tolist() == ["lasso", "", "lasso"]
    np.testing.assert_allclose(flipped["win_rate"], 1 - result["win_rate"])


def test_scenarios_count_only_the_replicates_noise(three):
    methods, table = three
    w = methods["lasso"] - methods["ridge"]
    assert pairwise(table, "mse")["mcse"][0] == pytest.approx(stats.sem(w.mean(axis=0)))
    separate = pairwise(table.assign(stream=table["point"]), "mse")["mcse"][0]
    assert separate == pytest.approx(np.sqrt(w.var(axis=1, ddof=1).sum() / 5) / 12)


def test_factors_can_stand_in_for_the_point_column(three):
    _, table = three
    pd.testing.assert_frame_equal(
        pairwise(table.drop(columns="point"), "mse", cluster="n"),
        pairwise(table, "mse", fixed_design=False),
    )


def test_a_margin_must_be_exceeded(three):
    assert pairwise(three[1], "mse", margin=0.5)["better"][0] == "ridge"
    assert pairwise(three[1], "mse", margin=5)["better"].isna().all()


def test_failures_drop_only_their_own_pairs_and_points_keep_equal_weight(long_table):
    a = np.array([[1.0, 1, 1], [5, np.nan, np.nan]])
    result = pairwise(long_table({"b": 0 * np.ones((2, 3)), "a": a, "never": a * np.nan}), "mse")
    assert result.loc[0, ["datasets", "dropped", "mean"]].tolist() == [4, 2, 3]
    assert result.loc[0, "pvalue_holm"] == result.loc[0, "pvalue"]
    assert result.loc[1:, ["mean", "pvalue_holm", "better"]].isna().all(axis=None)


@pytest.mark.parametrize(("shift", "pvalue", "win_rate"), [(0, 1, 0.5), (1, 0.25, 0)])
def test_a_constant_difference_gets_the_sign_test(long_table, shift, pvalue, win_rate):
    values = np.array([[0.1, 0.7, 0.3]])
    row = pairwise(long_table({"b": values, "a": values + shift}), "mse").iloc[0]
    assert (row["pvalue"], row["win_rate"]) == (pvalue, win_rate)


@given(seed=st.integers(0, 999), scale=st.sampled_from([1e-9, 1, 1e9]), points=st.integers(1, 5))
def test_row_order_and_units_change_no_test(long_table, seed, scale, points):
    rng = np.random.default_rng(seed)
    table = long_table({name: rng.normal(size=(points, 4)) for name in "ab"})
    other = table.assign(mse=scale * (table["mse"] + 1000)).sample(frac=1, random_state=seed)
    first, second = pairwise(table, "mse").iloc[0], pairwise(other, "mse").iloc[0]
    assert second["pvalue"] == pytest.approx(first["pvalue"])
    assert abs(second["mean"]) / scale == pytest.approx(abs(first["mean"]))


@pytest.mark.parametrize(
    ("points", "replicates", "between", "shared", "fixed"),
    [(1, 20, 0, 0, False), (100, 1, 1, 0, False), (8, 30, 1, 0, False), (8, 30, 0, 0, True),
     (20, 30, 0, 2, False)],
    ids=["one point", "unreplicated", "replicated", "fixed design", "common random numbers"],
)  # fmt: skip
def test_coverage(long_table, check_rate, runs, points, replicates, between, shared, fixed):
    rng, hits = np.random.default_rng(2), []
    for _ in range(runs):
        w = between * rng.normal(size=(points, 1)) + shared * rng.normal(size=replicates)
        w = w + rng.normal(size=(points, replicates))
        row = pairwise(long_table({"b": 0 * w, "a": w}), "mse", fixed_design=fixed).iloc[0]
        hits.append(row["low"] <= 0 <= row["high"])
    check_rate(np.logical_not(hits))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[t["method"] == "ridge"], "only one method"),
        (lambda t: t[:0], "no rows"),
        (lambda t: pd.concat([t, t[:1]]), "several rows for one data set"),
        (lambda t: t.assign(mse=np.nan), "No data set has a value"),
        (lambda t: t.assign(mse=np.inf), "No data set has a value"),
        (lambda t: t.rename(columns={"mse": "msee"}), "Did you mean 'msee'"),
        (lambda t: t.assign(method=t["method"].where(t.index != 4)), "Row 4 names no method"),
        (lambda t: t.assign(n=t.index), "differs between the methods"),
    ],
)
def test_bad_tables_are_refused(three, spoil, message):
    with pytest.raises(ValueError, match=message):
        contrasts(spoil(three[1]), "mse", keep="n")


def test_the_replicates_needed_reach_the_wanted_error(long_table):
    rng = np.random.default_rng(3)

    def draw(replicates):
        common = rng.normal(size=(3, replicates)) * [[1], [1], [2]]
        return {"a": common, "b": common + 0.3 * rng.normal(size=common.shape)}

    needed = replicates_needed(long_table(draw(2000)), "mse", 0.05).set_index("name")
    assert needed.loc["b − a", "replicates"] == pytest.approx((0.3 / 0.05) ** 2, rel=0.15)
    assert needed.loc["a", "replicates_typical"] == pytest.approx(2 / 0.05**2, rel=0.1)
    means = [draw(needed.loc["a", "replicates"])["a"][2].mean() for _ in range(400)]
    assert np.std(means) == pytest.approx(0.05, rel=0.12)


def test_an_unreplicated_pilot_gives_the_points_needed(long_table):
    values = np.random.default_rng(4).normal(size=(50, 1))
    row = replicates_needed(long_table({"a": values}), "mse", 0.01).iloc[0]
    assert row["basis"] == "across points"
    assert row["points"] == np.ceil(values.var(ddof=1) / 0.01**2)


@pytest.mark.parametrize("mcse", [0, -1, np.nan, 1e-30])
def test_an_impossible_error_is_refused(three, mcse):
    with pytest.raises(ValueError, match=r"positive|larger"):
        replicates_needed(three[1], "mse", mcse)
