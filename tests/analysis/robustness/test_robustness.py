import numpy as np
import pandas as pd
import pytest

from analysis import design_sensitivity, pairwise, ratio_sensitivity, ratio_test


@pytest.fixture
def study(long_table):
    """`bad` always loses; `local` beats `base` on average, but loses where x is small."""
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 600))
    base = 10 + 5 * z[:, None]
    means = {"base": base, "local": base + (0.35 - x)[:, None], "bad": base + 3}
    methods = {name: rng.normal(mean, 0.05) for name, mean in means.items()}
    return long_table(methods, x=x, z=z, kind=rng.choice(["u", "v", "w"], 600))


def breaks(result):
    return dict(result.conclusions[["conclusion", "breaks_under"]].to_numpy())


def test_only_the_planted_conclusions_are_fragile(study):
    study.loc[2::51, "mse"] = np.nan  # of the worst method
    result = design_sensitivity(study, "mse", ["x", "z", "kind"], margins=[0.01, 1], rng=1)
    found = breaks(result)
    assert found["base beats bad"] == found["local beats bad"] == ""
    assert found["z matters most for mse of base"] == found["x matters most for local − base"] == ""
    narrow, margin = found["local beats base"].split("; ")
    assert narrow.startswith("x ≤ 0.5")
    assert margin == "a margin of 1"
    assert found["best first: local, base, bad"] == narrow
    assert f"with {narrow}, “base beats local”" in result.fragile[1]
    assert {"half of the points", "a quarter of the points", "kind = u"} < {
        *result.scenarios["scenario"]
    }


@pytest.mark.parametrize("higher_is_better", [False, True])
def test_the_verdicts_are_those_of_pairwise(study, higher_is_better):
    options = {"higher_is_better": higher_is_better}
    conclusions = design_sensitivity(study, "mse", "x", draws=1, **options).conclusions
    winners = conclusions.loc[conclusions["kind"] == "pairwise", "conclusion"].str.split().str[0]
    assert winners.tolist() == pairwise(study, "mse", **options)["better"].tolist()


def test_a_narrow_win_needs_all_the_replicates(long_table):
    w = np.random.default_rng(1).normal(size=(1, 100))
    w = (w - w.mean()) / w.std() + 0.22
    result = design_sensitivity(long_table({"a": 0 * w, "b": w}), "mse", [], margins=[], rng=1)
    assert breaks(result)["a beats b"] == "half of the replicates; a quarter of the replicates"


def test_one_method_on_a_small_factorial_has_a_leading_factor(long_table):
    a, b = np.array([1, 1, 2, 2]), np.array([1, 2, 1, 2])
    values = np.random.default_rng(2).normal((3 * a + b)[:, None], 1, (4, 50))
    table = long_table({"only": values}, a=a, b=b)
    assert list(breaks(design_sensitivity(table, "mse", ["a", "b"], rng=1))) == [
        "a matters most for mse of only"
    ]
    with pytest.raises(ValueError, match="no conclusion"):
        design_sensitivity(table, "mse", "a")


@pytest.mark.filterwarnings("error")
def test_a_constant_metric_ties(study):
    result = design_sensitivity(study[:12].assign(mse=0.1), "mse", ["x", "z"], rng=1)
    assert result.conclusions["conclusion"][0] == "best first: base = local = bad"
    assert result.fragile == []


def test_a_verdict_that_rests_on_one_setting_is_named():
    rng, setting = np.random.default_rng(3), np.arange(1200) % 3
    table = pd.DataFrame(
        {"s": setting, "last": rng.normal(setting == 2), "all": rng.normal(setting)}
    )
    found = breaks(ratio_sensitivity(table, ["last", "all"], setting="s", draws=2, rng=1))
    assert found == {
        "last: different": "the last setting left out",
        "all: different": "",
        "all responses: different": "",
    }


def test_blocks_stay_whole_and_factors_are_narrowed():
    rng = np.random.default_rng(4)
    x, setting = np.repeat(rng.random(300), 2), np.arange(600) % 2
    table = pd.DataFrame({"x": x, "s": setting, "w": rng.normal(3 * setting * (x > 0.6))})
    options = {"setting": "s", "blocks": "x", "rng": 1}
    result = ratio_sensitivity(table, "w", factors="x", draws=2, **options)
    assert ratio_test(table, "w", **options)["verdict"][0] == "different"
    assert breaks(result)["w: different"].startswith("x ≤")
    assert result.scenarios.set_index("scenario").loc["half of the blocks", "agreement"] == 1


def test_a_corner_breaks_a_win_and_a_constant_factor_breaks_no_lead(long_table):
    a, b, c = np.indices((2, 4, 4)).reshape(3, -1)
    gap = np.where((b == 0) & (c == 3), -0.5, 0.5)
    means = {"p": 9 + 5.0 * a, "q": 9 + 5.0 * a + gap}
    methods = {
        m: np.random.default_rng(len(mean) + k).normal(mean[:, None], 0.1, (32, 40))
        for k, (m, mean) in enumerate(means.items())
    }
    found = breaks(
        design_sensitivity(long_table(methods, a=a, b=b, c=c), "mse", list("abc"), draws=2, rng=0)
    )
    assert "b = 0, c = 3" in found["p beats q"]
    assert found["a matters most for mse of p"] == ""
