import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import confirming_pilot, discover_ratios

LINKS = {
    "log": lambda ratio, c: np.log(ratio) + c,
    "linear": lambda ratio, c: ratio * (1 + c),
    "saturating": lambda ratio, c: ratio / (2 + ratio) + 0.3 * c**2,
    "wave": lambda ratio, c: np.sin(2.5 * np.log(ratio)) + c,
}


def planted(rng, size, exponent, link="saturating", noise=0.2):
    table = pd.DataFrame(
        {name: rng.uniform(1, 10, size) for name in "ab"} | {"c": rng.random(size)}
    )
    signal = LINKS[link](table["a"] / table["b"] ** exponent, table["c"])
    return table.assign(y=signal / signal.std() + noise * rng.normal(size=size))


def lognormal(rng, size, exponent):
    """With normal logs of equal spread, a/b keeps the squared cosine between the two indices."""
    table = pd.DataFrame(rng.lognormal(size=(size, 3)), columns=list("abc"))
    return table.assign(y=rng.normal(np.log(table["a"] / table["b"] ** exponent), 0.2))


def assess(table, rng=0):
    return discover_ratios(table, "y", ["a", "b", "c"], pairs=[("a", "b")], rng=rng).iloc[0]


@pytest.mark.parametrize("link", LINKS)
def test_a_planted_ratio_comes_first(link):
    rng = np.random.default_rng(0)
    table = planted(rng, 800, 1, link).assign(
        d=rng.uniform(1, 2, 800), e=rng.choice(["x", "y"], 800)
    )
    table["y"] += table["e"] == "x"
    table.loc[::40, "y"] = np.nan
    ranked = discover_ratios(table, "y", list("cadbe"), rng=1)
    assert ranked.loc[0, ["ratio", "verdict"]].tolist() == ["a/b", "ratio"]
    assert ranked.loc[0, "pilot"].startswith("To confirm a/b,")
    assert "ratio" not in ranked["verdict"][1:].tolist()
    inert = ranked[ranked["ratio"].str.contains("d")]
    assert inert["loss"].isna().all() and "no joint effect" in set(inert["verdict"])


@pytest.mark.parametrize("exponent", [0.5, 2, -1])
def test_a_planted_power_is_no_plain_ratio(exponent):
    row = assess(lognormal(np.random.default_rng(1), 1500, exponent))
    assert row["verdict"] == "power"
    assert row["exponent"] == pytest.approx(exponent, rel=0.05)
    kept = (1 + exponent) ** 2 / (2 * (1 + exponent**2))
    assert row["loss"] == pytest.approx(1 - kept, abs=0.04)


def test_factors_that_act_apart_are_both_kept():
    table = planted(np.random.default_rng(2), 500, 1)
    table["y"] = np.sin(table["a"]) + np.cos(table["b"]) + 0.1 * table["y"]
    assert assess(table)["verdict"] == "keep both"


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_narrow_inert_factor_makes_no_ratio(noise):
    table = planted(np.random.default_rng(3), 500, 0, noise=noise)
    assert assess(table.assign(b=100 + table["b"]))["verdict"] == "no joint effect"


@pytest.mark.parametrize("levels", [3, 5])
def test_replicated_factorials(levels):
    rng, steps = np.random.default_rng(4), 2.0 ** np.arange(levels)
    table = pd.DataFrame(list(itertools.product(steps, steps, [0, 1])) * 30, columns=list("abc"))
    noise = rng.normal(0, 0.05, len(table))
    ratio = LINKS["saturating"](table["a"] / table["b"], table["c"])
    assert assess(table.assign(y=ratio + noise))["verdict"] == "ratio"
    apart = np.log(table["a"] / steps.mean()) * np.log(table["b"] / steps.mean())
    assert assess(table.assign(y=apart + noise))["verdict"] == "keep both"


def test_copies_of_a_point_add_no_evidence():
    table = planted(np.random.default_rng(5), 100, 0.5)
    once, often = assess(table), assess(pd.concat([table] * 20))
    assert often["exponent_low"] == pytest.approx(once["exponent_low"], rel=1e-3)


@pytest.mark.parametrize(
    ("size", "link", "noise"),
    [(60, "log", 0.2), *(pytest.param(*case, marks=pytest.mark.calibration) for case in
     [(400, "log", 1), (400, "saturating", 0.3), (400, "linear", 0.1), (200, "wave", 0.4)])],
)  # fmt: skip
def test_exponent_coverage(check_rate, runs, size, link, noise):
    rng = np.random.default_rng(6)
    rows = pd.DataFrame([assess(planted(rng, size, 0.5, link, noise)) for _ in range(runs)])
    assert rows["exponent"].median() == pytest.approx(0.5, abs=0.05)
    found = rows.dropna(subset="exponent")
    assert len(found) >= 0.8 * len(rows)
    check_rate((rows["exponent_low"] > 0.5) | (rows["exponent_high"] < 0.5))


def test_a_loss_at_the_margin_is_seldom_called_a_ratio(check_rate, runs):
    exponent = np.tan(np.pi / 4 - np.arcsin(np.sqrt(0.05)))
    rng = np.random.default_rng(7)
    verdicts = [assess(lognormal(rng, 400, exponent))["verdict"] for _ in range(runs)]
    check_rate(np.array(verdicts) == "ratio", 0.05)


def test_pure_noise_gives_no_ratio(check_rate, runs):
    rng, found = np.random.default_rng(8), []
    for _ in range(runs):
        table = planted(rng, 200, 1).assign(y=rng.standard_t(3, 200))
        found.append(discover_ratios(table, "y", list("abc"), rng=rng)["loss"].notna().any())
    check_rate(found)


@given(exponent=st.floats(0.2, 3), sign=st.sampled_from([-1, 1]), top=st.floats(2, 1000))
def test_the_pilot_holds_the_ratio_inside_the_ranges(exponent, sign, top):
    ranges = pd.DataFrame({"p/n": [1, 1.5, top], "η": [0.1, 1, 10], "kind": list("xyz")})
    pilot = confirming_pilot(ranges, "p/n", "η", ["kind"], exponent=sign * exponent)
    ratio = pilot["p/n"] / pilot["η"] ** (sign * exponent)
    np.testing.assert_allclose(ratio, ratio[0])
    assert len(pilot) == 5
    assert set(pilot["kind"]) == {"y"}
    assert pilot["p/n"].between(1 - 1e-9, top + 1e-6).all()
    assert pilot["η"].between(0.1 - 1e-9, 10 + 1e-9).all()


@given(low=st.integers(1, 200), width=st.integers(3, 900), exponent=st.sampled_from([0.5, 1, -1]))
def test_whole_numbers_stay_whole_and_in_range(low, width, exponent):
    ranges = pd.DataFrame({"n": [low, low + width], "p": [1001, 40000]})
    pilot = confirming_pilot(ranges, "p", "n", exponent=exponent)
    assert all(pd.api.types.is_integer_dtype(kind) for kind in pilot.dtypes)
    assert pilot["n"].between(low, low + width).all()
    assert pilot["p"].between(1001, 40000).all()
    ratio = pilot["p"] / pilot["n"].astype(float) ** exponent
    np.testing.assert_allclose(ratio, ratio[0], rtol=1e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[:10], "at least 30 design points"),
        (lambda t: t.assign(y=1.0), "constant"),
        (lambda t: t.assign(a=t["a"] - 5, b=t["b"] > 5), "Here those are: c"),
    ],
)
def test_designs_that_cannot_show_a_ratio_are_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        discover_ratios(spoil(planted(np.random.default_rng(9), 100, 1)), "y", list("abc"))


def test_too_much_noise_does_not_rule_out_a_joint_effect():
    assert assess(planted(np.random.default_rng(10), 60, 1, noise=6))["verdict"] == "inconclusive"
