from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import brentq

from analysis import disco, ratio_test, ratio_verdict
from analysis.ratios.effect_bounds import Effect

LONG = pytest.mark.calibration


def verdicts(*matrices, blocked=False, **options):
    """`ratio_test` with one response for each matrix of replicates by settings."""
    block, setting = np.indices(matrices[0].shape).reshape(2, -1)
    responses = {f"y{index}": matrix.ravel() for index, matrix in enumerate(matrices)}
    table = pd.DataFrame({"block": block, "setting": setting, **responses})
    blocks = "block" if blocked else None
    return ratio_test(table, responses, setting="setting", blocks=blocks, **{"rng": 0} | options)


def draw(rng, shape, change="shift", amount=0.0, skewed=False, block_sd=0):
    """The first setting is shifted or widened; skewed noise is lognormal with median 0."""
    noise = rng.normal(size=shape)
    if skewed:
        noise = np.expm1(0.75 * noise)
    noise[:, 0] = noise[:, 0] + amount if change == "shift" else noise[:, 0] * (1 + amount)
    return noise + block_sd * rng.normal(size=(shape[0], 1))


def amount_for(effect, settings, change, skewed, block_sd):
    """The change whose true effect is `effect`, from mean distances in a very large sample."""

    def mean_distance(x):
        return 2 * np.sort(x, axis=None) @ (2 * np.arange(x.size) - x.size + 1.0) / x.size**2

    def share(x):
        return 1 - np.mean([mean_distance(column) for column in x.T]) / mean_distance(x)

    def excess(amount):
        # Every setting takes every column of draws in turn, so none differs by chance.
        base = draw(np.random.default_rng(0), (200_000 // settings, settings), skewed=skewed)
        x = np.vstack([np.roll(base, turn, axis=1) for turn in range(settings)])
        x[:, 0] = x[:, 0] + amount if change == "shift" else x[:, 0] * (1 + amount)
        centred = share(x - x.mean(axis=1, keepdims=True)) * (1 - 1 / settings) if block_sd else 0
        x += block_sd * np.random.default_rng(1).normal(size=(len(x), 1))
        return max(share(x), centred) - effect

    return brentq(excess, 0, 8, xtol=1e-3)


def many(trials, shape, block_sd, **scenario):
    """Many pilots' verdicts of `interchangeable` and bounds, which need no permutations."""
    rng = np.random.default_rng(1)
    pilots = [draw(rng, shape, block_sd=block_sd, **scenario) for _ in range(trials)]
    return verdicts(*pilots, blocked=block_sd > 0, permutations=1)


def test_effect_is_the_bias_corrected_share():
    x = draw(np.random.default_rng(0), (40, 4), amount=1)
    parts = disco(x.ravel(), np.arange(160) % 4)
    mean = parts.within / (160 - 4)
    row = verdicts(x).iloc[0]
    assert row["effect"] == pytest.approx((parts.between - 3 * mean) / (parts.total + mean))
    assert row["statistic"] == pytest.approx(parts.statistic)


def test_blocked_effect_and_spectrum_match_sums_over_pairs_of_blocks():
    x = draw(np.random.default_rng(0), (60, 3), amount=1, skewed=True, block_sd=1)
    distances = np.abs(x[:, None, :, None] - x[None, :, None, :])
    apart = ~np.eye(60, dtype=bool)
    across = distances.mean(axis=(2, 3))
    kernel = (across - np.einsum("bckk->bc", distances) / 3) / across[apart].mean()
    centring = np.eye(60) - 1 / 60
    exact = np.linalg.eigvalsh(centring @ kernel @ centring / 59) / 60
    effect = Effect.of_blocks(x)
    assert effect.estimate == pytest.approx(kernel[apart].mean())
    assert effect.eigenvalues.max() == pytest.approx(exact.max(), rel=0.01)
    assert effect.bounds() == pytest.approx(replace(effect, eigenvalues=exact).bounds(), rel=0.01)


@pytest.mark.parametrize("blocked", [False, True])
def test_says_what_differs(blocked):
    rng, shape = np.random.default_rng(2), (1500, 3)
    two_humps = rng.normal(size=shape)
    two_humps[:, 0] = rng.choice([-1, 1], 1500) * np.sqrt(2 / np.pi)
    both = draw(rng, shape, "spread", 2) + np.array([2, 0, 0])
    responses = draw(rng, shape), draw(rng, shape, amount=1), draw(rng, shape, "spread", 2), both
    tests = verdicts(*responses, blocked=blocked)
    assert list(tests["verdict"]) == ["interchangeable"] + 3 * ["different"]
    assert list(tests["differs_in"][1:]) == ["location", "spread", "location and spread"]
    assert tests["shift"][1] == pytest.approx(1, abs=0.1)
    assert tests["sd_ratio"][2] == pytest.approx(3, rel=0.1)
    assert verdicts(two_humps)["differs_in"][0] == "shape"
    assert ratio_verdict(tests) == "different" and ratio_verdict(tests[:1]) == "interchangeable"


def test_a_real_difference_under_the_margin_is_accepted():
    row = verdicts(draw(np.random.default_rng(3), (20_000, 2), amount=0.1)).iloc[0]
    assert row["pvalue"] == 0.001 and row["verdict"] == "interchangeable"


@pytest.mark.parametrize("block_sd", [0, 1])
@pytest.mark.parametrize("replicates", [2, 5, 30])
def test_a_small_pilot_never_accepts(replicates, block_sd):
    tests = many(40, (replicates, 5), block_sd)
    assert set(tests["verdict"]) == {"inconclusive"}
    assert (tests["replicates_needed"] > replicates).all()


@pytest.mark.parametrize("block_sd", [5, 1000])
def test_a_wide_design_hides_no_shift(block_sd):
    x = draw(np.random.default_rng(4), (100, 5), amount=1, block_sd=block_sd)
    row = verdicts(x, blocked=True).iloc[0]
    assert row["verdict"] == "different" and row["pvalue_unblocked"] > 0.2


def test_centring_two_settings_hides_no_spread():
    x = draw(np.random.default_rng(4), (300, 2), "spread", 3, block_sd=0.5)
    assert verdicts(x, blocked=True)["differs_in"][0] == "spread"


def test_a_setting_with_few_values_is_not_outvoted():
    x = draw(np.random.default_rng(5), (2000, 5), amount=1)
    x[20:, 0] = np.nan
    row = verdicts(x).iloc[0]
    assert row["verdict"] == "different" and (row["replicates"], row["dropped"]) == (20, 1980)


def test_incomplete_blocks_are_dropped_and_counted():
    x = draw(np.random.default_rng(6), (50, 3), amount=1, block_sd=2)
    holed = x.copy()
    holed[0, 1] = holed[1, 0] = holed[1, 2] = np.nan
    row, whole = verdicts(holed, blocked=True).iloc[0], verdicts(x[2:], blocked=True).iloc[0]
    assert row["dropped"] == 2 and row.drop("dropped").equals(whole.drop("dropped"))


def test_differences_at_solver_tolerance_count_as_none():
    x = np.random.default_rng(7).normal(0.5, 0.05, (20, 1)) + 1e-8 * np.arange(5)
    row = verdicts(x, blocked=True).iloc[0]
    assert (row["verdict"], row["pvalue"], row["effect"]) == ("interchangeable", 1, 0)
    assert verdicts(x, blocked=True, tolerance=0)["verdict"][0] == "different"


@pytest.mark.parametrize("blocked", [False, True])
def test_a_constant_response_may_hide_a_rare_event(blocked):
    few = verdicts(np.zeros((20, 5)), blocked=blocked).iloc[0]
    assert (few["verdict"], few["pvalue"]) == ("inconclusive", 1)
    enough = verdicts(np.zeros((few["replicates_needed"], 5)), blocked=blocked)
    assert enough["verdict"][0] == "interchangeable"


@pytest.mark.parametrize("blocked", [False, True])
def test_a_noise_free_difference_is_found(blocked):
    row = verdicts(np.tile([1.0, 2.0, 3.0], (10, 1)), blocked=blocked).iloc[0]
    assert (row["verdict"], row["differs_in"], row["effect"]) == ("different", "location", 1)


def test_many_responses_can_still_differ():
    rng = np.random.default_rng(8)
    tests = verdicts(*(draw(rng, (15, 2), amount=5) for _ in range(60)))
    assert set(tests["verdict"]) == {"different"}


@given(st.lists(st.integers(-3, 3), min_size=12, max_size=12), st.booleans(), st.integers(2, 4))
def test_bounds_are_ordered_and_free_of_units(values, blocked, settings):
    assume(max(map(abs, values)) > 1)  # else it is a difference of rates, which has no units
    x = np.reshape(values, (-1, settings)).astype(float)
    tests = verdicts(x, x * 2.0**-30, x * 2.0**30 + 2.0**40, blocked=blocked, permutations=19)
    low, effect, high = tests[["effect_low", "effect", "effect_high"]].to_numpy().T
    assert 0 <= low[0] <= effect[0] <= high[0] <= 1
    assert high == pytest.approx(high[0], rel=0.02) and tests["pvalue"].nunique() == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"responses": "mes"}, "Did you mean 'mse'"),
        ({"responses": []}, "at least one"),
        ({"responses": "sparse"}, "1 values at 1"),
        ({"setting": "same"}, "marks 1"),
        ({"setting": "sparse"}, "missing in row 3"),
        ({"blocks": "same"}, "repeats a setting"),
        ({"blocks": "mse"}, "0 complete blocks"),
        ({"margin": 0}, "margin"),
        ({"margin": np.nan}, "margin"),
    ],
)
def test_bad_input_is_named(changes, message):
    table = pd.DataFrame({"s": [0, 0, 1, 1], "mse": [1, 2, 3, 4], "sparse": [1, 2, 3, None]})
    with pytest.raises(ValueError, match=message):
        ratio_test(table.assign(same=0), **{"responses": "mse", "setting": "s"} | changes)


def test_a_long_table_of_several_methods_is_refused():
    table = pd.DataFrame({"s": [0, 0, 1, 1], "mse": [1, 2, 3, 4], "method": list("abab")})
    with pytest.raises(ValueError, match="mixes several methods"):
        ratio_test(table, "mse", setting="s")


def at_the_margin(trials, shape, change, skewed, block_sd):
    amount = amount_for(0.01, shape[1], change, skewed, block_sd)
    tests = many(trials, shape, block_sd, change=change, amount=amount, skewed=skewed)
    rate = (tests["verdict"] == "interchangeable").mean()
    print(f"\nat the margin: {shape}, {change}, skewed {skewed}, block SD {block_sd}: {rate:.4f}")
    assert rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / trials)


@pytest.mark.parametrize(("change", "block_sd"), [("shift", 0), ("spread", 0), ("shift", 5)])
def test_rarely_accepts_at_the_margin(change, block_sd):
    at_the_margin(200, (600, 2), change, False, block_sd)


@LONG
@pytest.mark.parametrize("block_sd", [0, 1])
@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("change", ["shift", "spread"])
@pytest.mark.parametrize("shape", [(200, 5), (1000, 2)])
def test_rarely_accepts_at_the_margin_in_any_scenario(shape, change, skewed, block_sd):
    at_the_margin(2000, shape, change, skewed, block_sd)


@pytest.mark.parametrize("trials", [100, pytest.param(1000, marks=LONG)])
@pytest.mark.parametrize("block_sd", [0, 1])
@pytest.mark.parametrize("skewed", [False, True])
def test_accepts_identical_settings(skewed, block_sd, trials):
    rate = (many(trials, (200, 5), block_sd, skewed=skewed)["verdict"] == "interchangeable").mean()
    print(f"\nidentical settings: skewed {skewed}, block SD {block_sd}: {rate:.3f}")
    assert rate >= 0.85


@LONG
@pytest.mark.parametrize("block_sd", [0, 1])
@pytest.mark.parametrize(("effect", "replicates"), [(0.03, 100), (0.2, 20)])
def test_bounds_cover_larger_effects(effect, replicates, block_sd):
    amount = amount_for(effect, 5, "shift", True, block_sd)
    tests = many(1000, (replicates, 5), block_sd, amount=amount, skewed=True)
    covered = (tests["effect_low"] <= effect).mean(), (tests["effect_high"] >= effect).mean()
    print(f"\ncoverage: effect {effect}, block SD {block_sd}: {covered[0]:.3f}, {covered[1]:.3f}")
    assert min(covered) >= 0.95 - 2 * np.sqrt(0.05 * 0.95 / 1000)


@pytest.mark.parametrize("trials", [40, pytest.param(400, marks=LONG)])
@pytest.mark.parametrize("block_sd", [0, 1])
def test_the_replicates_needed_settle_it(block_sd, trials):
    rng = np.random.default_rng(9)
    needed = many(trials, (10, 5), block_sd)["replicates_needed"]
    again = [
        verdicts(draw(rng, (count, 5), block_sd=block_sd), blocked=block_sd > 0, permutations=1)
        for count in needed
    ]
    rate = (pd.concat(again)["verdict"] == "interchangeable").mean()
    print(f"\nreplicates needed: block SD {block_sd}: median {needed.median()}, settled {rate:.3f}")
    assert rate >= 0.8 - 2 * np.sqrt(0.8 * 0.2 / trials) and needed.median() < 300


@pytest.mark.parametrize("column", ["point", "n"])
def test_points_that_the_settings_share_are_blocks_without_being_named(column):
    rng = np.random.default_rng(10)
    y = rng.normal(0, 8, (200, 1)) + rng.normal(size=(200, 4)) + np.linspace(0, 1.5, 4)
    shared, setting = np.indices(y.shape).reshape(2, -1)
    table = pd.DataFrame({column: shared, "setting": setting, "y": y.ravel()}).sample(
        frac=1, random_state=0
    )
    found, named = (
        ratio_test(table, "y", setting="setting", blocks=b, rng=0) for b in (None, column)
    )
    assert found["verdict"][0] == "different" and found["effect"][0] == pytest.approx(
        named["effect"][0]
    )


@pytest.mark.parametrize("unit", [1, 100])
def test_rates_must_agree_to_within_a_small_difference(unit):
    rng = np.random.default_rng(11)
    same, apart = (
        unit * (rng.random((10_000, 4)) < [first, 0.05, 0.05, 0.05]) for first in (0.05, 0.09)
    )
    tests = verdicts(same, apart)
    assert tests["verdict"].tolist() == ["interchangeable", "different"]
    assert tests["effect"][1] == pytest.approx(0.04, abs=0.01)


def test_two_rates_get_newcombes_bound():
    from statsmodels.stats.proportion import confint_proportions_2indep

    hits = np.arange(200) < [[30], [12]]
    table = pd.DataFrame({"setting": np.repeat([0, 1], 200), "hit": hits.ravel()})
    row = ratio_test(table, "hit", setting="setting").iloc[0]
    limits = confint_proportions_2indep(30, 200, 12, 200, method="newcomb", alpha=0.1)
    assert row["effect_high"] == pytest.approx(limits[1])


def test_rates_at_the_margin_are_seldom_accepted(runs, check_rate):
    rng = np.random.default_rng(12)
    pilots = [1.0 * (rng.random((3000, 2)) < [0.07, 0.05]) for _ in range(runs)]
    check_rate(verdicts(*pilots, permutations=1)["verdict"] == "interchangeable")


def test_paired_rates_at_the_margin_are_seldom_accepted(runs, check_rate):
    rng = np.random.default_rng(13)
    pilots = [1.0 * (rng.random((400, 1)) < [0.52, 0.5]) for _ in range(runs)]
    check_rate(verdicts(*pilots, permutations=1)["verdict"] == "interchangeable")


def wide_design(rng):
    """Settings whose means span two SDs of the noise, on points that differ far more."""
    block, setting = np.indices((300, 5)).reshape(2, -1)
    values = rng.normal(0, 10, 300)[block] + rng.normal(setting / 2)
    return pd.DataFrame({"scenario": block, "setting": setting, "y": values})


def test_blocks_are_found_though_rows_are_lost_and_a_guess_accepts_nothing():
    table = wide_design(np.random.default_rng(0))
    for rows in (table.iloc[1:], table.sample(frac=0.9, random_state=0)):
        assert ratio_test(rows, "y", setting="setting", rng=0)["verdict"].item() == "different"
    seeds_or_points = table.rename(columns={"scenario": "replicate"})
    assert ratio_test(seeds_or_points, "y", setting="setting")["verdict"].item() == "inconclusive"


def test_rounding_is_no_rate_and_rates_that_agree_in_every_block_are_alike():
    table = wide_design(np.random.default_rng(0))
    table["rounded"] = np.where(table["setting"] == 0, 0.1 + 0.2, 0.3)
    table["rate"] = table["scenario"] % 2
    tests = ratio_test(table, ["rounded", "rate"], setting="setting", blocks="scenario", rng=0)
    assert set(tests["verdict"]) == {"interchangeable"}
