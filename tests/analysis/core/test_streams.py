"""Points with the same `stream` share their random numbers, and so are no separate evidence."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import analysis
from _simdoe.description import Description


@pytest.fixture
def shared(long_table):
    """A study of streams × points in each × replicates, in which the true mean difference is 0."""

    def make(rng, streams, points, replicates, between=0.0):
        w = rng.normal(size=(streams, 1, replicates)) + between * rng.normal(size=(streams, 1, 1))
        w = w + 0.2 * rng.normal(size=(streams, points, replicates))
        stream, inner = np.indices((streams, points)).reshape(2, -1)
        flat = w.reshape(-1, replicates)
        table = long_table({"b": 0 * flat, "a": flat}, stream=stream, x=stream + 1, z=inner + 1)
        return w, Description(["x", "z"], sampled=["x"] * (streams > 1)).on(table)

    return make


@pytest.mark.parametrize(("streams", "replicates"), [(12, 1), (12, 5), (1, 9)])
def test_the_units_are_the_streams_or_else_the_replicates(shared, streams, replicates):
    w, table = shared(np.random.default_rng(0), streams, 4, replicates)
    units = w.mean(axis=(1, 2) if streams > 1 else (0, 1))
    expected = pytest.approx(stats.ttest_1samp(units, 0).confidence_interval())
    for rows in (analysis.pairwise(table, "mse"), analysis.metric_means(table, "mse")):
        assert tuple(rows.iloc[-1][["low", "high"]]) == expected
    assert "stream" in analysis.contrasts(table, "mse")


def test_a_fixed_design_adds_up_each_streams_noise(shared):
    w, table = shared(np.random.default_rng(1), 3, 4, 10, between=5)
    expected = np.sqrt(np.sum(stats.sem(w.mean(axis=1), axis=1) ** 2)) / 3
    assert analysis.pairwise(table, "mse", fixed_design=True)["mcse"][0] == pytest.approx(expected)


def test_one_draw_for_all_points_is_refused(shared):
    with pytest.raises(ValueError, match="share one draw"):
        analysis.pairwise(shared(np.random.default_rng(2), 1, 20, 1)[1], "mse")


@pytest.mark.parametrize(("streams", "between"), [(1, 0), (10, 0.5)])
def test_pooled_coverage_with_streams(shared, check_rate, runs, streams, between):
    rng, hits = np.random.default_rng(3), []
    for _ in range(runs):
        result = analysis.pool_contrast(shared(rng, streams, 8, 10, between)[1], "mse", "a", "b")
        hits.append(result.low <= 0 <= result.high)
    check_rate(np.logical_not(hits))


def test_a_slope_between_streams_is_refused(shared):
    table = shared(np.random.default_rng(4), 5, 4, 3)[1]
    assert analysis.pool_contrast(table, "mse", "a", "b", moderators="z").k == 20
    with pytest.raises(ValueError, match="share their random numbers"):
        analysis.pool_contrast(table, "mse", "a", "b", moderators="x")


def test_shared_noise_makes_no_ratio():
    rng = np.random.default_rng(5)
    own = pd.DataFrame(
        {"a": rng.uniform(1, 9, 50), "b": rng.uniform(1, 9, 50), "stream": range(50)}
    )
    table = own.assign(y=rng.normal(size=50)).merge(pd.DataFrame({"c": range(30)}), how="cross")
    assert analysis.discover_ratios(table, "y", list("abc"), rng=1)["loss"].isna().all()
