"""Accuracy, error rates and coverage by simulation; `-m calibration -s` prints the figures."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import analysis

FACTORS = list("abcd")
LONG = pytest.mark.calibration


def repeats(quick, full):
    return pytest.mark.parametrize(
        "runs", [quick, pytest.param(full, marks=pytest.mark.calibration)]
    )


def hypercube(rng, size, factors=FACTORS, replicates=1):
    points = pd.DataFrame(qmc.LatinHypercube(len(factors), rng=rng).random(size), columns=factors)
    return points.merge(pd.DataFrame({"replicate": range(replicates)}), how="cross")


def factorial(replicates):
    rows = product(*[[0.0, 0.5, 1.0]] * 4, range(replicates))
    return pd.DataFrame(rows, columns=[*FACTORS, "replicate"])


DESIGNS = {
    "hypercube of 60": lambda rng: hypercube(rng, 60),
    "hypercube of 400": lambda rng: hypercube(rng, 400),
    "hypercube of 100 x 5": lambda rng: hypercube(rng, 100, replicates=5),
    "factorial x 1": lambda rng: factorial(1),
    "factorial x 4": lambda rng: factorial(4),
}


def ishigami(unit):
    x = np.pi * (2 * unit - 1)
    first = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2
    second, joint = 7**2 / 8, 0.1**2 * np.pi**8 * 8 / 225
    shares = np.array([first, second, 0, first + joint, second, joint]) / (first + second + joint)
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2, shares


def g_function(unit):
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    alone = 1 / (3 * (1 + a) ** 2)
    whole = np.prod(1 + alone)
    shares = np.concatenate([alone, alone * whole / (1 + alone)]) / (whole - 1)
    return np.prod((np.abs(4 * unit - 2) + a) / (1 + a), axis=1), shares


@repeats(1, 40)
@pytest.mark.parametrize(("noise", "tolerance"), [(0, 0.03), (0.5, 0.05)])
@pytest.mark.parametrize(("function", "count"), [(ishigami, 3), (g_function, 8)])
def test_sobol_indices_match_the_closed_forms(function, count, noise, tolerance, runs, check_rate):
    rng, factors = np.random.default_rng(1), list("abcdefgh")[:count]
    errors, missed = [], []
    for _ in range(runs):
        table = hypercube(rng, 2000, factors)
        values, truth = function(table[factors].to_numpy())
        table["y"] = rng.normal(values, noise * values.std())
        result = analysis.sensitivity(table, "y", factors, rng=rng)
        estimate, low, high = np.vstack(np.split(result.indices.to_numpy(), 2, axis=1)).T
        errors.append(np.abs(estimate - truth).max())
        missed.extend((truth < low) | (truth > high))
        assert result.noise_share == pytest.approx(noise**2 / (1 + noise**2), abs=0.05)
    if runs > 1:
        check_rate(
            missed,
            label=f"{function.__name__}, noise {noise}: worst error {max(errors):.3f}; missed",
        )
    assert max(errors) < tolerance


@repeats(50, 200)
@pytest.mark.parametrize(
    "design",
    [pytest.param("hypercube of 400", marks=LONG), "hypercube of 100 x 5", "factorial x 4"],
)
def test_sobol_intervals_cover_under_uneven_noise(design, runs, check_rate):
    rng, missed, flagged = np.random.default_rng(2), [], []
    spread = 1 / 6 if "factorial" in design else 1 / 12
    parts = np.array([4 * spread, spread, 9 * spread**2])
    truth = np.array([*parts[:2], *(parts[:2] + parts[2])]) / parts.sum()
    for _ in range(runs):
        table = DESIGNS[design](rng)
        a, b = table["a"] - 0.5, table["b"] - 0.5
        table["y"] = rng.normal(2 * a + b + 3 * a * b, 0.1 + 0.6 * table["c"])
        indices = analysis.sensitivity(table, "y", FACTORS, rng=rng).indices
        _, low, high = np.vstack(np.split(indices.to_numpy()[:2], 2, axis=1)).T
        missed.extend((truth < low) | (truth > high))
        flagged.extend(indices["total_low"][2:] > 0)
    check_rate(missed, label=f"Sobol, {design}: missed")
    check_rate(flagged, label=f"Sobol, {design}: inert flagged")


@pytest.mark.parametrize("design", DESIGNS)
def test_inert_factors_and_absent_interactions_are_flagged_at_the_nominal_rate(
    design, runs, check_rate
):
    """a and b are strong and additive; c sets the spread of skewed noise; d does nothing."""
    rng, pvalues = np.random.default_rng(3), []
    for _ in range(runs):
        table = DESIGNS[design](rng)
        noise = (rng.gamma(4, size=len(table)) - 4) / 2 * (0.3 + 1.4 * table["c"])
        table["y"] = 10 * np.exp(1.5 * table["a"]) + 10 * np.sin(3 * table["b"]) + noise
        terms = analysis.anova(table, "y", FACTORS).set_index("term")["pvalue"]
        correlation = analysis.distance_correlation(table, "y", FACTORS)["pvalue"][3]
        pvalues.append({**terms[["c", "d", "a × b"]], "dcor of d": correlation})
        assert terms[["a", "b"]].max() < 0.05
    for name, flagged in (pd.DataFrame(pvalues) < 0.05).items():
        check_rate(flagged, label=f"{design}, {name}")


def test_replicates_of_a_hypercube_do_not_turn_misfit_into_effects(runs, check_rate):
    rng, flagged = np.random.default_rng(4), []
    for _ in range(runs):
        table = hypercube(rng, 100, replicates=20)
        table["y"] = rng.normal(np.sin(9 * table["a"] * table["b"] * table["c"]), 0.05)
        flagged.append(analysis.anova(table, "y", FACTORS)["pvalue"][3] < 0.05)
    check_rate(flagged, label="inert beside misfit")


def test_undeclared_common_random_numbers_make_no_effect(runs, check_rate):
    rng, flagged = np.random.default_rng(5), []
    for _ in range(runs):
        table = factorial(10)
        shared = rng.normal(size=(3, 10))[(2 * table["d"]).astype(int), table["replicate"]]
        table["y"] = rng.normal(table["a"] + shared, 0.3)
        flagged.append(analysis.anova(table, "y", FACTORS)["pvalue"][3] < 0.05)
    check_rate(flagged, label="inert under common random numbers")


@LONG
@pytest.mark.parametrize("runs", [200])
@pytest.mark.parametrize("design", ["hypercube", "factorial"])
def test_points_that_share_a_stream_count_once(design, runs, check_rate):
    """Random numbers are common to the levels of a, the only factor that acts."""
    rng, flags = np.random.default_rng(9), []
    for _ in range(runs):
        table = factorial(4)
        if design == "hypercube":
            levels = pd.DataFrame({"a": np.linspace(0, 1, 5)})
            table = hypercube(rng, 100, FACTORS[1:]).merge(levels, how="cross")
        table["stream"] = table.groupby(FACTORS[1:]).ngroup()
        noise = rng.normal(rng.normal(size=(100, 4))[table["stream"], table["replicate"]], 0.2)
        table = table.assign(w=noise, y=noise + 6 * table["a"])
        indices = analysis.sensitivity(table, "y", FACTORS, rng=rng).indices
        terms = analysis.anova(table, "y", FACTORS).set_index("term")["pvalue"]
        assert terms["a"] < 1e-3
        flags.append(
            {
                **(terms[["d", "a × d"]] < 0.05),
                "dcor": analysis.distance_correlation(table, "y", FACTORS)["pvalue"][3] < 0.05,
                "Sobol": indices["total_low"]["d"] > 0,
                "rule": len(analysis.winner_rules(table, "w", FACTORS, rng=rng)) > 0,
                "map": analysis.winner_map(table, "w", FACTORS, pair=("c", "d"))["sign"].any(),
            }
        )
    for name, flagged in pd.DataFrame(flags).items():
        check_rate(flagged, label=f"streams, {design}, {name}")


@repeats(100, 400)
@pytest.mark.parametrize("design", ["hypercube of 400", "hypercube of 100 x 5", "factorial x 4"])
@pytest.mark.parametrize("skewed", [pytest.param(False, marks=pytest.mark.calibration), True])
def test_pure_noise_gives_no_rule_and_no_winner(design, skewed, runs, check_rate):
    rng, ruled, decided = np.random.default_rng(6), [], []
    for _ in range(runs):
        table = DESIGNS[design](rng)
        noise = rng.exponential(size=len(table)) - 1 if skewed else rng.normal(size=len(table))
        table["w"] = noise * (0.3 + table["a"])
        ruled.append(len(analysis.winner_rules(table, "w", FACTORS, rng=rng)) > 0)
        decided.append(analysis.winner_map(table, "w", FACTORS)["sign"].any())
    check_rate(ruled, label=f"{design}, skewed {skewed}: a rule")
    check_rate(decided, label=f"{design}, skewed {skewed}: a decided cell")


@repeats(3, 100)
@pytest.mark.parametrize("outside", [0.0, 0.5])
def test_a_planted_region_is_recovered(outside, runs, check_rate):
    rng, overlaps, exact = np.random.default_rng(7), [], []
    for _ in range(runs):
        table = hypercube(rng, 2000).assign(b=lambda table: 0.1 * 100 ** table["b"])
        planted = (table["a"] < 0.1) & (table["b"] > 2)
        table["lasso − ridge"] = rng.normal(np.where(planted, -1, outside), 0.4)
        rules = analysis.winner_rules(table, "lasso − ridge", FACTORS, rng=rng)
        conditions = rules.query("winner == 'lasso'")["conditions"].iloc[0]
        found = table.eval(
            " and ".join(f"{a} {b} {c}" for a, b, c in conditions).replace("≤", "<=")
        )
        overlaps.append((found & planted).sum() / (found | planted).sum())
        exact.append([condition[:2] for condition in conditions] == [("a", "≤"), ("b", ">")])
    print(f"\noverlap {np.mean(overlaps):.3f}, least {min(overlaps):.3f}")
    if runs > 3:
        check_rate(
            np.logical_not(exact), 0.1, label=f"planted region, {outside} outside: other conditions"
        )
    assert np.mean(overlaps) > 0.85


SURFACES = {
    "smooth": lambda at: np.sin(3 * at["a"]) * at["b"] - 0.3,
    "peaked": lambda at: 0.2 - 2 * np.exp(-6 * at["a"]) * at["b"] ** 2,
    "step": lambda at: 0.3 - 1.0 * ((at["a"] < 0.3) & (at["b"] > 0.5)),
    "flat": lambda at: 0 * at["a"],
}


@LONG
@pytest.mark.parametrize("runs", [200])
@pytest.mark.parametrize("surface", SURFACES)
def test_a_recommendation_covers_the_true_gap(surface, runs, check_rate):
    rng, missed, wrong, decided = np.random.default_rng(8), [], [], []
    for _ in range(runs):
        design, at = hypercube(rng, 400), dict(zip(FACTORS, rng.random(4), strict=True))
        base = rng.normal(design["c"])
        rival = rng.normal(base + SURFACES[surface](design), 0.1 + 0.3 * design["c"])
        table = pd.concat([design.assign(method="A", y=base), design.assign(method="B", y=rival)])
        advice = analysis.recommend(table, "y", FACTORS, at, rng=rng)
        truth = SURFACES[surface](at) * (1 if advice.best == "A" else -1)
        missed.append(not advice.table["low"][1] <= truth <= advice.table["high"][1])
        wrong.append(advice.decided and truth <= 0)
        decided.append(advice.decided)
    check_rate(wrong, label=f"{surface}: decided {np.mean(decided):.2f}; wrongly")
    check_rate(missed, label=f"{surface}: missed")
