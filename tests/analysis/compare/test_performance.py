import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import metric_means, performance


def simulate(long_table, rng, sds, replicates):
    """Two correlated estimators of 1, the second biased and with too small an error."""
    sds = np.asarray(sds, dtype=float)
    first, noise = rng.normal(size=(2, len(sds), replicates)) * sds[:, None]
    table = long_table({"a": 1 + first, "b": 1.2 + 0.6 * first + 0.5 * noise}, "estimate", sd=sds)
    spread = np.sqrt(rng.chisquare(20, len(table)) / 20)
    return table.assign(se=table["sd"] * spread * np.where(table["method"] == "a", 1, 0.6))


def measure(table, **options):
    result = performance(table, "estimate", truth=1, se="se", **options)
    return result.set_index(["method", "measure"])


@pytest.fixture
def table(long_table):
    return simulate(long_table, np.random.default_rng(0), [1], 200)


def test_values_and_errors_follow_the_published_formulas(table):
    a, b = (table.loc[table["method"] == name, "estimate"].to_numpy() for name in "ab")
    se, n = table.loc[table["method"] == "b", "se"].to_numpy(), 200
    half, sd, model = stats.t.ppf(0.975, 20) * se, b.std(ddof=1), np.sqrt(np.mean(se**2))
    gain, model_variance = a.var() / b.var(), np.var(se**2, ddof=1) / (4 * n * model**2)
    expected = {
        "bias": (b.mean() - 1, stats.sem(b)),
        "empirical_se": (sd, sd / np.sqrt(2 * (n - 1))),
        "mse": (np.mean((b - 1) ** 2), stats.sem((b - 1) ** 2)),
        "relative_precision": (
            100 * (gain - 1),
            200 * gain * np.sqrt((1 - np.corrcoef(a, b)[0, 1] ** 2) / (n - 1)),
        ),
        "model_se": (model, np.sqrt(model_variance)),
        "model_se_error": (
            100 * (model / sd - 1),
            100 * model / sd * np.sqrt(model_variance / model**2 + 1 / (2 * (n - 1))),
        ),
    }
    for name, share in {
        "coverage": np.mean(np.abs(b - 1) <= half),
        "bias_eliminated_coverage": np.mean(np.abs(b - b.mean()) <= half),
        "power": np.mean(np.abs(b) > half),
    }.items():
        expected[name] = share, np.sqrt(share * (1 - share) / n)
    result = measure(table, df=20).loc["b"]
    assert list(result.index) == list(expected)
    values, errors = np.transpose(list(expected.values()))
    np.testing.assert_allclose(result["value"], values)
    # Their errors for SDs assume normal data, and ours don't: on normal data they are close.
    assumed = result.index.isin(["empirical_se", "relative_precision", "model_se_error"])
    np.testing.assert_allclose(result["mcse"][~assumed], errors[~assumed])
    np.testing.assert_allclose(result["mcse"][assumed], errors[assumed], rtol=0.2)


@pytest.mark.parametrize("design", ["one point", "hypercube"])
def test_errors_match_the_spread_over_repeated_studies(long_table, runs, design):
    rng = np.random.default_rng(1)
    results = []
    for _ in range(runs):
        sds, replicates = ([1], 400) if design == "one point" else (rng.uniform(0.1, 2, 400), 1)
        results.append(measure(simulate(long_table, rng, sds, replicates)))
    grouped = pd.concat(results).groupby(level=[0, 1])
    ratios = grouped["mcse"].mean() / grouped["value"].std()
    print(f"\n{design}: MCSE / SD from {ratios.min():.2f} to {ratios.max():.2f} in {runs} studies")
    np.testing.assert_allclose(ratios, 1, atol=3.5 / np.sqrt(2 * runs))


def test_each_point_is_measured_alone_by_default(long_table):
    table = simulate(long_table, np.random.default_rng(2), [1, 5], 40)
    result = measure(table)
    for point, rows in table.groupby("point"):
        alone = result[result["point"] == point]
        pd.testing.assert_frame_equal(alone, measure(rows))
    by_factor = measure(table.drop(columns="point"), by="sd")
    pd.testing.assert_frame_equal(by_factor.drop(columns="sd"), result.drop(columns="point"))


def test_a_missing_standard_error_erases_no_monte_carlo_error(table):
    table.loc[1, "se"] = np.nan
    result = measure(table).loc["b"]
    assert result[["value", "mcse"]].notna().all(axis=None)
    assert result.loc[["bias", "model_se", "coverage"], "count"].tolist() == [200, 199, 199]
    assert result["dropped"]["model_se"] == 1
    shown = ["model_se", "model_se_error"], ["value", "mcse", "low", "high", "count"]
    np.testing.assert_allclose(result.loc[shown], measure(table.drop(1)).loc["b"].loc[shown])


def test_given_limits_and_pvalues_take_precedence(table):
    table = table.assign(low=0.0, high=2.0, p=np.where(table["replicate"] < 50, 0.1, 0.5))
    result = measure(table, interval=("low", "high"), pvalue="p", level=0.9).loc["a"]
    assert result.loc[["coverage", "power"], "value"].tolist() == [1, 0.25]
    for name, hits in (("coverage", 200), ("power", 50)):
        wilson = stats.binomtest(hits, 200).proportion_ci(0.9, method="wilson")
        assert tuple(result.loc[name, ["low", "high"]]) == pytest.approx(wilson)
    assert performance(table, pvalue="p")["measure"].tolist() == ["power", "power"]


def test_the_truth_may_differ_between_rows(table):
    moved = table.assign(
        truth=1.0 + table["replicate"], estimate=table["estimate"] + table["replicate"]
    )
    pd.testing.assert_frame_equal(
        performance(moved, "estimate", truth="truth"), performance(table, "estimate", truth=1)
    )


def test_the_reference_can_be_chosen(table):
    gains = [
        measure(table, reference=base).loc[(other, "relative_precision"), "value"]
        for base, other in ("ab", "ba")
    ]
    assert (1 + gains[0] / 100) * (1 + gains[1] / 100) == pytest.approx(1)


@pytest.mark.filterwarnings("error")
def test_a_constant_or_failed_method_leaves_the_others_alone(table):
    for value in (1.0, np.nan):
        spoilt = table.assign(estimate=table["estimate"].where(table["method"] == "a", value))
        result = measure(spoilt)
        pd.testing.assert_frame_equal(result.loc["a"], measure(table).loc["a"])
        assert not np.isinf(result[["value", "mcse"]]).any(axis=None)


def test_means_over_a_sample_count_points(long_table):
    values = np.random.default_rng(3).normal(size=(6, 9)) + np.arange(6)[:, None]
    row = metric_means(long_table({"a": values[:, :1]}), "mse").iloc[0]
    assert (row["value"], row["mcse"]) == pytest.approx(
        (values[:, 0].mean(), stats.sem(values[:, 0]))
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": None}, "together"),
        ({"se": "estimate"}, "negative in row"),
        ({"pvalue": "replicate"}, r"outside \[0, 1\]"),
        ({"interval": ("se", "estimate")}, "is above"),
        ({"reference": "c"}, "no method 'c'"),
        ({"level": 95}, "between 0 and 1"),
        ({"df": 0}, "not positive"),
        ({"truth": np.nan, "se": None}, "missing value"),
    ],
)
def test_bad_arguments_are_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        performance(table, "estimate", **{"truth": 1, "se": "se"} | options)
