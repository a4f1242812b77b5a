"""The stopping rule against known variances, without the runner. Each point is one trial."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import analysis
from _simdoe.description import Description
from analysis.core.gaps import gap
from analysis.core.means import Cells
from analysis.core.paired import Paired
from studies.adaptive.precision_rule import FEWEST, assess, concluded, next_counts
from studies.goals import Goal, Target

ESTIMAND = {"estimate": "y", "truth": 0.0, "se": "se", "null": 0.0, "level": 0.95}
SAID = Description(sampled=[], shared=[], estimands={"b": ESTIMAND}, stopped=True)


def stopped(draw, points, goal, seed=0):
    """`draw(rng, point)` gives each method's y for an array of data sets."""
    rng = np.random.default_rng(seed)
    have = np.zeros(points, dtype=int)
    counts = pd.Series(min(FEWEST, goal.max_replicates), range(points))
    parts = []
    while len(counts):
        added = counts.to_numpy() - have[counts.index]
        point = np.repeat(counts.index, added)
        replicate = np.arange(len(point)) - np.repeat(added.cumsum() - counts.to_numpy(), added)
        for method, y in draw(rng, point).items():
            columns = {"point": point, "replicate": replicate, "method": method, "y": 1.0 * y}
            parts.append(pd.DataFrame(columns | {"se": 1.0}))
        have[counts.index] = counts
        table = SAID.on(pd.concat(parts, ignore_index=True))
        cells = assess(table, goal)
        counts = next_counts(cells, goal.max_replicates)
    return table, have, concluded(cells, goal)


def plain(sample):
    return lambda rng, point: {"a": sample(rng, len(point))}


def rate(p):
    return plain(lambda rng, n: rng.random(n) < p), Target("y", 0), p, p * (1 - p)


def lognormal(sigma):
    variance = np.expm1(sigma**2) * np.exp(sigma**2)
    draw = plain(lambda rng, n: rng.lognormal(0, sigma, n))
    return draw, Target("y", 0), np.exp(sigma**2 / 2), variance


def paired(rng, point):
    shared = 5 * rng.normal(size=len(point))
    return {"a": shared + rng.normal(1, size=len(point)), "b": shared}


def paired_rates(rng, point):
    u = rng.random(len(point))
    return {"a": u < 0.6, "b": (u > 0.03) & (u < 0.65)}


NORMAL = plain(lambda rng, n: rng.normal(size=n))
POWER = special.ndtr(2.8 - 1.959964)
# The data, the target, its true value, and the variance that one data set gives it.
CASES = {
    "normal": (NORMAL, Target("y", 0), 0, 1),
    "exponential": (plain(lambda rng, n: rng.exponential(size=n)), Target("y", 0), 1, 1),
    "lognormal 1": lognormal(1),
    "lognormal 1.5": lognormal(1.5),
    **{f"rate {p}": rate(p) for p in (0.01, 0.05, 0.2, 0.5, 0.95)},
    "contrast": (paired, Target("y", 0), 1, 1),
    "contrast of rates": (paired_rates, Target("y", 0), -0.02, 0.08 - 0.02**2),
    "coverage": (NORMAL, Target("coverage", 0, "b"), 0.95, 0.95 * 0.05),
    "power": (
        plain(lambda rng, n: rng.normal(2.8, size=n)),
        Target("size", 0, "b"),  # the declared truth is the null, so rejections have this name
        POWER,
        POWER * (1 - POWER),
    ),
    "empirical SE": (NORMAL, Target("empirical_se", 0, "b"), 1, 0.5),
}


def trial(case, needed, points, seed):
    """Each point's replicates over those needed, and whether its 95% interval covers."""
    draw, target, truth, variance = CASES[case]
    target = Target(target.metric, np.sqrt(variance / needed), target.estimand)
    between = ["a", "b"] if "contrast" in case else None
    table, counts, _ = stopped(draw, points, Goal([target], 100 * needed, between), seed)
    if between:
        pairs = Paired.of(table, "y")  # `pairwise` at every point at once
        found = pd.DataFrame(gap(pairs, Cells(pairs.units, pairs.units.point), 0, 1).columns(0.95))
    elif target.estimand:
        found = analysis.performance(table, "b").query("measure == @target.metric")
    else:
        found = analysis.metric_means(table, "y", by="point")
    return counts / needed, ((found["low"] <= truth) & (truth <= found["high"])).to_numpy()


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("case", "needed"),
    [
        *[(case, 100) for case in ("normal", "exponential", "rate 0.2", "contrast")],
        *[(case, 100) for case in ("power", "empirical SE")],
        *[(case, 400) for case in ("lognormal 1", "rate 0.01", "rate 0.05", "rate 0.5")],
        *[(case, 400) for case in ("rate 0.95", "contrast of rates", "coverage")],
        ("lognormal 1", 100),
        pytest.param("lognormal 1.5", 1000, marks=pytest.mark.xfail(reason="covers only 90%")),
        ("rate 0.01", 1000),
    ],
)
def test_cost_and_coverage(case, needed):
    trials = 4000 if needed == 100 else 2000 if needed == 400 else 1000
    batch = 100_000 // needed
    runs = [trial(case, needed, batch, 1000 + seed) for seed in range(trials // batch)]
    cost, covers = (np.concatenate(each).mean() for each in zip(*runs, strict=True))
    print(f"\n{case}, {needed} needed: cost {cost:.3f}, covers {covers:.3f} of {trials}")
    assert cost <= 1.2 and covers >= 0.93


@pytest.mark.calibration
@pytest.mark.parametrize("case", ["normal", "exponential", "rate 0.2"])
def test_a_mean_over_sixteen_points_covers_though_their_biases_add_up(case):
    draw, _, truth, variance = CASES[case]
    goal = Goal([Target("y", np.sqrt(variance / 100))], 10_000)
    covers = {True: [], False: []}
    for seed in range(2000, 2010):
        table = stopped(draw, 1600, goal, seed)[0]
        table = table.assign(design=table["point"] // 16)
        for known, found in covers.items():
            means = analysis.metric_means(replace(SAID, stopped=known).on(table), "y", by="design")
            found += list((means["low"] <= truth) & (truth <= means["high"]))
    print(f"\n{case}: {np.mean(covers[True]):.3f}; with no allowance {np.mean(covers[False]):.3f}")
    assert np.mean(covers[True]) >= 0.93


def test_each_point_runs_for_its_noisiest_method():
    def draw(rng, point):
        return {"quiet": rng.normal(size=len(point)), "loud": rng.normal(0, 1 + point % 2 * 2)}

    table, counts, goal = stopped(draw, 20, Goal([Target("y", 0.1)], 5000))
    assert (analysis.metric_means(table, "y", by="point")["mcse"] <= 0.1).all()
    assert 0.9 < counts[1::2].mean() / 900 < 1.2 and counts[::2].mean() < 150
    assert goal.finished and goal.unmet.empty and not goal.shortfall


@pytest.mark.parametrize("value", [0, 1])
def test_a_rate_without_events_does_not_stop_early(value):
    draw = plain(lambda rng, n: np.full(n, value))
    assert 173 <= stopped(draw, 1, Goal([Target("y", 0.01)], 5000))[1][0] <= 185
    unmet = stopped(draw, 1, Goal([Target("y", 0.01)], 100))[2].unmet
    assert unmet[["replicates", "reason"]].to_numpy().tolist() == [[100, "cap"]]


def test_a_constant_stops_unless_its_like_shows_events():
    goal = Goal([Target("y", 1)], 5000)
    assert stopped(lambda rng, point: {"a": 0.1 + point}, 2, goal)[1].tolist() == [30, 30]

    def percentages(rng, point):
        return {"a": 100 * (rng.random(len(point)) < 0.5 * point)}

    assert stopped(percentages, 2, goal)[1][0] >= 173


def test_missing_values_are_made_up_for_and_a_dead_method_is_given_up():
    def draw(rng, point):
        y = rng.normal(size=len(point))
        return {"half": np.where(rng.random(len(y)) < 0.5, y, np.inf), "dead": y * np.nan}

    _, counts, goal = stopped(draw, 10, Goal([Target("y", 0.1)], 5000))
    assert 170 < counts.mean() < 240
    assert set(map(tuple, goal.unmet[["method", "reason"]].to_numpy())) == {("dead", "no values")}
    _, counts, goal = stopped(draw, 1, Goal([Target("y", 0.1)], 5000, ["half", "dead"]))
    assert counts[0] < 70 and "half − dead gave no value" in goal.shortfall


def test_several_targets_and_the_allowance_for_stopping():
    targets = [Target("bias", 0.2, "b"), Target("coverage", 0.015, "b")]
    table = stopped(NORMAL, 30, Goal(targets, 5000))[0]
    errors = analysis.performance(table, "b").groupby("measure")["mcse"].max()
    assert errors["bias"] <= 0.2 and errors["coverage"] <= 0.015
    bare = replace(SAID, stopped=False).on(table)
    long, short = (
        analysis.performance(each, "b", by=[]).set_index("measure").loc["coverage"]
        for each in (table, bare)
    )
    assert long["low"] < short["low"] - 0.5 * short["mcse"] and long["high"] == short["high"]
    covers = 1.0 * (table["y"].abs() < 1.959964)
    pvalues = [
        analysis.metric_means(each.assign(y=covers), "y", null=limits["low"])["pvalue"][0]
        for each, limits in ((table, long), (bare, short))
    ]
    assert pvalues[0] == pytest.approx(pvalues[1], rel=0.05)
