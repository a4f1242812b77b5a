"""With 20 replicates at some points and 2,000 at others, each point still counts equally."""

import numpy as np
import pandas as pd
import pytest

import analysis
from _simdoe.description import Description


def planted(rng, draw, counts=(20, 2000), shared=(), factors=None):
    """`draw(rng, x)` gives each method's y, where x is the position of the row's point."""
    x = np.repeat(np.arange(len(counts)), counts)
    keys = {"point": x, "replicate": np.concatenate([np.arange(n) for n in counts])}
    design = factors(x) if factors else {"x": x}
    parts = [
        pd.DataFrame(keys | design | {"method": method, "y": 1.0 * y})
        for method, y in draw(rng, x).items()
    ]
    said = Description(list(design), [], shared=None if shared is None else list(shared))
    return said.on(pd.concat(parts, ignore_index=True))


def crossing(rng, x):
    """b is worse by 3 at the first point, and better by 1 at the others."""
    return {"a": rng.normal(0, 0.1, len(x)), "b": rng.normal(np.where(x, -1, 3), 0.1)}


def test_medians_win_rates_and_missing_rates():
    table = planted(np.random.default_rng(0), crossing, (20, 2000, 20))
    pair = analysis.pairwise(table.assign(y=table["y"] * np.where(table["x"] == 2, -1, 1)), "y")
    assert pair["mean"][0] == pytest.approx(1, abs=0.05) and pair["better"][0] == "a"
    assert pair["win_rate"][0] == pytest.approx(1 / 3)
    assert pair["median"][0] == pytest.approx(1, abs=0.1)
    holed = table.assign(y=table["y"].mask((table["x"] == 0) & (table["replicate"] < 12)))
    assert analysis.missing_values(holed, "y")["rate"].tolist() == pytest.approx([0.2, 0.2])
    assert set(analysis.halves(table, "x")) == {"x ≤ 0", "x > 0"}
    needed = analysis.replicates_needed(table.assign(y=table["y"] * (1 + table["x"] % 2)), "y", 1)
    assert needed["sd_typical"][0] == pytest.approx(0.1 * 2**0.5, rel=0.1)


def test_plots_over_the_design():
    table = planted(np.random.default_rng(1), crossing).query("method == 'b'").assign(se=1.0)
    ax = analysis.plot_zip(table, "y", truth=0, se="se")
    assert [len(each.get_segments()) for each in ax.collections] == [500, 500]
    effects = analysis.main_effects(table.assign(z=table["replicate"] % 2), "y", ["z"])
    assert effects["q25"].tolist() == pytest.approx([-1, -1], abs=0.1)
    assert effects["q75"].tolist() == pytest.approx([3, 3], abs=0.1)


def square(x):
    return {"u": x % 2, "v": x // 2}


def test_variance_shares():
    """u gives a variance of 1, v of 1/4, and the noise of (1 + 1 + 1 + 9) / 4."""

    def draw(rng, x):
        return {"a": rng.normal(2 * (x % 2) + x // 2, np.where(x == 3, 3, 1))}

    rng = np.random.default_rng(2)
    tables = [planted(rng, draw, (20, 20, 20, 2000), factors=square) for _ in range(20)]
    shares = pd.concat(analysis.anova(each, "y") for each in tables).groupby("term")["omega2"]
    expected = np.array([1, 0.25, 3]) / 4.25
    assert shares.mean()[["u", "v", "residual"]].tolist() == pytest.approx(expected, abs=0.03)
    sobol = np.mean([analysis.sensitivity(t, "y", rng=0).indices["total"] for t in tables[:5]], 0)
    assert sobol == pytest.approx([0.8, 0.2], abs=0.1)
    thinned = tables[0][tables[0]["replicate"] < 20]
    pd.testing.assert_frame_equal(
        *(analysis.distance_correlation(each, "y") for each in (tables[0], thinned))
    )
    pd.testing.assert_frame_equal(
        *(analysis.disco_factors(t, "y", permutations=9, rng=0) for t in (tables[0], thinned))
    )


def test_chosen_points_reach_no_analysis():
    table = planted(np.random.default_rng(3), crossing, (20, 30, 40))
    marked = table.assign(chosen_by_results=table["x"] == 2)
    for call in (analysis.pairwise, analysis.metric_means, analysis.best_method):
        pd.testing.assert_frame_equal(call(marked, "y"), call(table[table["x"] < 2], "y"))


def rates(first, second):
    return lambda rng, x: {"a": rng.random(len(x)) < np.where(x, second, first)}


def disagreeing(rng, x):
    return {"a": 0 * x, "b": rng.random(len(x)) < np.where(x, 0.01, 0.1)}


def normal(rng, x):
    return {"a": rng.normal(x, 1 + x)}


def mean(table):
    return analysis.metric_means(table, "y").iloc[0]


def contrast(table):
    return analysis.pairwise(table, "y").iloc[0]


def spread(table):
    return analysis.performance(table, "y", truth=0, by=[]).iloc[1]


CASES = {
    "normal": (normal, mean, 0.5),
    "exponential": (lambda rng, x: {"a": rng.exponential(1 + x)}, mean, 1.5),
    "rates 0.1, 0.01": (rates(0.1, 0.01), mean, 0.055),
    "rates 0.9, 0.1": (rates(0.9, 0.1), mean, 0.5),
    "rates 0.02, 0": (rates(0.02, 0), mean, 0.01),
    "contrast": (crossing, contrast, 1),
    "contrast of rates": (disagreeing, contrast, 0.055),
    "empirical SE": (normal, spread, 2.5**0.5),
}


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("case", "shared"), [*((case, ()) for case in CASES), ("normal", None), ("contrast", None)]
)
def test_intervals_cover(case, shared):
    draw, estimate, truth = CASES[case]
    rng = np.random.default_rng(4)
    found = pd.DataFrame(estimate(planted(rng, draw, shared=shared)) for _ in range(500))
    covers = ((found["low"] <= truth) & (truth <= found["high"])).mean()
    print(f"\n{case}, shared {shared}: covers {covers:.3f}")
    assert covers >= 0.95 - 2.5 * np.sqrt(0.05 * 0.95 / 500)


@pytest.mark.calibration
@pytest.mark.parametrize("shared", [(), None])
def test_an_inert_factor_is_seldom_found(shared):
    def draw(rng, x):
        return {"a": rng.normal(x % 2)}

    rng = np.random.default_rng(5)
    tables = (planted(rng, draw, (20, 20, 20, 2000), shared, square) for _ in range(500))
    found = np.mean([analysis.anova(table, "y")["pvalue"][1] < 0.05 for table in tables])
    print(f"\ninert factor, shared {shared}: found {found:.3f}")
    assert found <= 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 500)
