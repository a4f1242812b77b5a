"""Points that share random numbers, or repeat a sampled point, are no separate evidence."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats import qmc

import analysis
from _simdoe.description import Description
from analysis.core.points import design_points

FACTORS = list("abcd")


def grid(*levels, replicates):
    rows = product(*map(range, levels), range(replicates))
    return pd.DataFrame(rows, columns=[*FACTORS[: len(levels)], "replicate"])


def crossed(rng, size=80):
    """A hypercube in b, c and d, run at each level of a."""
    sample = pd.DataFrame(qmc.LatinHypercube(3, rng=rng).random(size), columns=FACTORS[1:])
    return sample.merge(pd.DataFrame({"a": np.linspace(0, 1, 5)}), how="cross")


def common(rng, table, factors):
    """The table with a stream for each combination of `factors`, and noise that is mostly its."""
    stream = table.groupby(factors).ngroup()
    shared = rng.normal(size=(stream.max() + 1, table["replicate"].max() + 1))
    return table.assign(stream=stream, y=rng.normal(shared[stream, table["replicate"]], 0.2))


def two_methods(table):
    table = table.assign(point=table.groupby(list(table.filter(FACTORS))).ngroup())
    return pd.concat([table.assign(method="old", y=0.0), table.assign(method="new")])


def leader(table, factors):
    found = analysis.design_sensitivity(two_methods(table), "y", factors, draws=1, rng=0)
    return found.conclusions.query("kind == 'leading factor'")["conclusion"].iloc[-1]


def disco_pvalues(table, factors, rng):
    terms = analysis.disco_factors(table, "y", factors, permutations=39, rng=rng)
    return terms.set_index("term")["pvalue"]


def test_a_crossed_sample_flags_no_inert_factor(check_rate, runs):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(runs):
        table = crossed(rng)
        table["y"] = rng.normal(table["a"] + np.sin(12 * table["b"] * table["c"]), 0.2)
        terms = analysis.anova(table, "y", FACTORS)["pvalue"]
        correlation = analysis.distance_correlation(table, "y", FACTORS)["pvalue"][3]
        pvalues.append((terms[3], correlation, disco_pvalues(table, FACTORS, rng)["d"]))
        assert terms[0] < 1e-6
    for flagged in np.transpose(pvalues) <= 0.05:
        check_rate(flagged)


def test_the_mean_of_a_crossed_sample_counts_its_sampled_points():
    rng = np.random.default_rng(1)
    table = crossed(rng)
    table["y"] = rng.normal(np.sin(12 * table["b"] * table["c"]), 0.2)
    expected = pytest.approx(stats.sem(table.groupby("b")["y"].mean()))
    long = two_methods(table).sort_values(["point", "method"], ascending=False)
    long = Description(FACTORS, sampled=FACTORS[1:]).on(long)
    long["vector"] = [np.zeros(2)] * len(long)
    assert analysis.pairwise(long, "y")["mcse"][0] == expected
    assert analysis.metric_means(long, "y").set_index("method")["mcse"]["new"] == expected
    pooled = analysis.pool_contrast(long, "y", "new", "old", factors=FACTORS)
    assert pooled.se > 0.9 * analysis.pairwise(long, "y")["mcse"][0]


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: grid(12, 12, replicates=1),
        lambda rng: grid(12, 12, 3, replicates=2).query("a > b"),
        lambda rng: grid(5, 4, 4, replicates=2).eval("d = 3 * a"),
        lambda rng: pd.DataFrame(rng.integers(0, 30, (500, 4)), columns=FACTORS),
        lambda rng: pd.DataFrame(rng.integers(0, 20, (500, 3)), columns=FACTORS[:3]).eval("d = a"),
    ],
)
def test_other_designs_are_not_taken_for_crossed_samples(make):
    table = make(np.random.default_rng(2)).assign(y=0.0)
    points = design_points(table, "y", list(table.filter(FACTORS)))
    assert points.groups.max() + 1 == len(points)


def test_the_methods_of_one_data_set_are_paired_when_method_is_a_factor():
    table = two_methods(grid(3, 2, replicates=4).assign(y=1.0))
    assert design_points(table, "y", ["a", "b", "method"]).units.draw.max() + 1 <= 24


def test_shared_noise_makes_no_term_and_no_leading_factor(check_rate, runs):
    rng, flags = np.random.default_rng(3), []
    for _ in range(runs):
        table = common(rng, grid(4, 3, 2, replicates=12), ["b", "c"])
        pvalues = disco_pvalues(table, list("abc"), rng)[["b", "b × c"]]
        flags.append([*(pvalues <= 0.05), "matters" in leader(table, list("abc"))])
    for flagged in np.transpose(flags):
        check_rate(flagged)


def test_effects_are_still_found_under_shared_noise():
    rng = np.random.default_rng(4)
    table = common(rng, grid(4, 3, 2, replicates=12), ["b", "c"])
    assert leader(table.eval("y = y + 0.2 * a"), list("abc")).startswith("a matters")
    assert disco_pvalues(table.eval("y = y + b"), list("abc"), rng)["b"] <= 0.05


@pytest.mark.parametrize("analyse", [analysis.disco_factors, analysis.distance_correlation])
def test_too_few_draws_to_go_round_a_grid_are_refused(analyse):
    table = common(np.random.default_rng(5), grid(6, 6, 1, replicates=25), ["c"])
    with pytest.raises(ValueError, match="leaves 25 independent value"):
        analyse(table, "y", ["a", "b"])


def settings_on_one_stream(rng, shift, replicates):
    table = common(rng, grid(2, 1, replicates=replicates), ["b"])
    return table.assign(y=table["y"] + shift * table["a"]).sample(frac=1, random_state=rng)


def test_settings_on_one_stream_are_seldom_accepted_at_the_margin(check_rate, runs):
    rng, shift = np.random.default_rng(6), 0.285 * np.hypot(1, 0.2)
    tables = (settings_on_one_stream(rng, shift, 200) for _ in range(runs))
    tests = pd.concat(analysis.ratio_test(t, "y", setting="a", permutations=9) for t in tables)
    assert tests["effect"].mean() == pytest.approx(0.01, abs=0.0008)
    check_rate(tests["verdict"] == "interchangeable")


@pytest.mark.parametrize("blocks", [None, "replicate"])
@pytest.mark.parametrize(("shift", "verdict"), [(0.1, "interchangeable"), (1, "different")])
def test_shared_noise_does_not_magnify_a_difference_between_settings(shift, verdict, blocks):
    table = settings_on_one_stream(np.random.default_rng(7), shift, 200)
    given = {"setting": "a", "blocks": blocks, "rng": 0}
    assert analysis.ratio_test(table, "y", **given)["verdict"][0] == verdict
    assert analysis.ratio_sensitivity(table, "y", draws=1, **given).fragile == []


@pytest.mark.parametrize("stream", ["a", "b"])
def test_settings_that_share_numbers_over_several_points_are_refused(stream):
    table = common(np.random.default_rng(8), grid(2, 3, replicates=20), [stream])
    with pytest.raises(ValueError, match="share their random numbers"):
        analysis.ratio_test(table, "y", setting="a", blocks=["b", "replicate"])
