from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, poisson, qmc

from analysis import disco, disco_factors


def factorial(levels, replicates):
    rows = list(product(*map(range, levels))) * replicates
    return pd.DataFrame(rows, columns=list("abcde")[: len(levels)])


def hypercube(rng, points, replicates=1):
    unit = qmc.LatinHypercube(3, rng=rng).random(points)
    return pd.DataFrame(np.tile(unit, (replicates, 1)), columns=list("abc"))


def analysed(design, response, **options):
    terms = disco_factors(design.assign(y=response), "y", list(design), **{"rng": 0} | options)
    return terms.set_index("term")


def found(terms):
    return list(terms.index[terms["pvalue_holm"] < 0.05])


def curved(design):
    return 5 * np.exp(2 * design.a) + 10 * np.sin(5 * design.b)


# The design, the response given normal noise, and the terms that have no effect.
NULLS = {
    "2 x 2, N = 40": (
        lambda rng: factorial((2, 2), 10),
        lambda d, noise: 10 * d.a + 10 * d.b + noise,
        ["a × b"],
    ),
    "3 x 3 x 2, skewed": (
        lambda rng: factorial((3, 3, 2), 30),
        lambda d, noise: 10 * d.a + 5 * d.b + np.exp(noise),
        ["c", "a × b"],
    ),
    "3 x 3 x 2, spread grows with a": (
        lambda rng: factorial((3, 3, 2), 5),
        lambda d, noise: 10 * d.a + 5 * d.b + noise * (1 + d.a),
        ["c", "a × b"],
    ),
    "3 x 3 x 2, a 0/1 response": (
        lambda rng: factorial((3, 3, 2), 50),
        lambda d, noise: 1.0 * (norm.cdf(noise) < 0.1 + 0.25 * d.a + 0.15 * d.b),
        ["c", "a × b"],
    ),
    "3 x 3 x 2, a count": (
        lambda rng: factorial((3, 3, 2), 50),
        lambda d, noise: poisson.ppf(norm.cdf(noise), 1 + 3 * d.a + 2 * d.b),
        ["c", "a × b"],
    ),
    "3 x 3 x 2, spread grows with a and b": (
        lambda rng: factorial((3, 3, 2), 30),
        lambda d, noise: 30 * d.a + 20 * d.b + noise * 2.0 ** (d.a + d.b),
        ["c", "a × b"],
    ),
    "100 points": (
        lambda rng: hypercube(rng, 100),
        lambda d, noise: curved(d) + noise,
        ["c", "a × b"],
    ),
    "2,000 points, spread grows with a": (
        lambda rng: hypercube(rng, 2000),
        lambda d, noise: curved(d) + noise * np.exp(4 * d.a),
        ["c", "a × b"],
    ),
    "60 points x 10 replicates": (
        lambda rng: hypercube(rng, 60, 10),
        lambda d, noise: 20 * d.a * d.b + noise,
        ["c", "a × c"],
    ),
    "500 points with c > a": (
        lambda rng: hypercube(rng, 1000).query("c > a"),
        lambda d, noise: 20 * d.a * d.b + noise,
        ["c", "b × c"],
    ),
}


@pytest.mark.parametrize(
    ("scenario", "trials"),
    [(name, 100) for name in list(NULLS)[::3]]
    + [pytest.param(name, 500, marks=pytest.mark.calibration) for name in NULLS],
)
def test_inert_terms_are_flagged_at_the_nominal_rate(scenario, trials, check_rate):
    make, respond, inert = NULLS[scenario]
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(trials):
        design = make(rng)
        response = respond(design, rng.normal(size=len(design)))
        pvalues.append(analysed(design, response, permutations=39, rng=rng).loc[inert, "pvalue"])
    for term, each in zip(inert, np.transpose(pvalues), strict=True):
        check_rate(each <= 0.05, label=f"{scenario}: {term}")


@pytest.mark.parametrize("trials", [40, pytest.param(500, marks=pytest.mark.calibration)])
def test_a_strong_factor_hides_no_weak_one(trials):
    rng, design, pvalues = np.random.default_rng(1), factorial((2, 2), 10), []
    for _ in range(trials):
        response = 10 * design.a + 1.5 * design.b + rng.normal(size=40)
        ours = analysed(design, response, interactions=False, rng=rng).loc["b", "pvalue"]
        pvalues.append((ours, disco(response, design.b, permutations=99, rng=rng).pvalue))
    restricted, free = np.mean(np.array(pvalues) <= 0.05, axis=0)
    print(f"\nweak factor's power: restricted {restricted}, free {free}")
    assert restricted > 0.9 and free < 0.1


@pytest.mark.parametrize(("points", "replicates"), [(400, 1), (3000, 1), (150, 4)])
def test_finds_weak_terms_on_a_hypercube(points, replicates):
    rng = np.random.default_rng(2)
    d = hypercube(rng, points, replicates)
    noise = rng.normal(size=len(d))
    assert found(analysed(d, 100 * d.a + 1.5 * d.b + noise)) == ["a", "b"]
    assert "a × c" in found(analysed(d, 100 * d.a + 10 * (d.a - 0.5) * (d.c - 0.5) + noise))
    assert "c" in found(analysed(d, 100 * d.a + noise * np.exp(3 * d.c)))


def test_one_factor_is_plain_disco():
    rng = np.random.default_rng(3)
    design = pd.DataFrame({"a": rng.choice(["x", "y", "z"], 90)})
    response = rng.normal(size=90) + (design.a == "x")
    row, plain = analysed(design, response).loc["a"], disco(response, design.a)
    mean = plain.within / 87
    assert row["statistic"] == pytest.approx(plain.statistic)
    assert row["share"] == pytest.approx((plain.between - 2 * mean) / (plain.total + mean))


def test_interaction_is_the_component_of_the_additive_residuals():
    d = factorial((3, 4), 6)
    y = d.a * d.b + np.random.default_rng(4).normal(size=72)
    residuals = y - y.groupby(d.a).transform("mean") - y.groupby(d.b).transform("mean")
    cells, a, b = (disco(residuals, groups) for groups in (4 * d.a + d.b, d.a, d.b))
    row = analysed(d, y).loc["a × b"]
    expected = (cells.between - a.between - b.between) / 6 / (cells.within / 60)
    assert (row["df"], row["statistic"]) == (6, pytest.approx(expected))


def test_a_replicated_fraction_screens_its_factors():
    design = factorial((2, 2, 2), 10).eval("d = (a + b + c) % 2")
    noise = np.random.default_rng(5).normal(size=80)
    terms = analysed(design, 10 * design.a + 1.5 * design.d + noise, interactions=False)
    assert found(terms) == ["a", "d"]


def test_a_noise_free_sum_has_no_interaction():
    grid, cube = factorial((3, 3, 3), 2), hypercube(np.random.default_rng(6), 2000)
    assert found(analysed(grid, 0.1 * grid.a + np.sqrt(grid.b))) == ["a", "b"]
    assert found(analysed(cube, curved(cube))) == ["a", "b"]


def test_terms_that_the_design_cannot_test_say_why():
    rng = np.random.default_rng(7)
    square = analysed(factorial((4, 4), 1), rng.normal(size=16))
    assert square["pvalue"].isna().tolist() == [False, False, True]
    assert "too few runs" in square.loc["a × b", "permuted"]
    twins = analysed(factorial((3, 3), 5).eval("c = 2 * a"), rng.normal(size=45))
    assert twins.loc[["a", "c"], "permuted"].str.contains("confounds").all()


def test_ten_scattered_points_are_binned():
    design = hypercube(np.random.default_rng(9), 10)[["a"]]
    assert found(analysed(design, design.a)) == ["a"]


def test_odd_names_gaps_and_constant_factors():
    design = factorial((2, 3), 10).set_axis(["p/n", "=1+1"], axis=1).assign(fixed=1)
    response = 5 * design["p/n"] + np.random.default_rng(8).normal(size=60)
    terms = analysed(design, response.mask(response.index < 4))
    assert list(terms.index) == ["p/n", "=1+1", "p/n × =1+1"] and found(terms) == ["p/n"]


def test_what_cannot_be_analysed_is_refused():
    with pytest.raises(ValueError, match="constant"):
        analysed(factorial((2, 2), 5), 1.0)
    with pytest.raises(ValueError, match="too few"):
        analysed(hypercube(np.random.default_rng(0), 4), [1, 2, 3, 5])
    with pytest.raises(ValueError, match="No factor can be tested"):
        analysed(factorial((8,), 5).eval("b = a"), np.arange(40))
