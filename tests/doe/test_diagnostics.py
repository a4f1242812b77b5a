import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from doe import Integer, Real, full_factorial, maximin_lhs, plot_pairs, quality


@given(width=st.integers(2, 6), size=st.sampled_from([3, 17, 200, 1100]), seed=st.integers(0, 99))
def test_quality_matches_scipy(cube, width, size, seed):
    unit = np.random.default_rng(seed).random((size, width))
    row = quality(pd.DataFrame(unit, columns=list(cube(width))), cube(width)).iloc[0]
    assert row["min_distance"] == pytest.approx(pdist(unit).min())
    assert row["discrepancy"] ** 2 == pytest.approx(qmc.discrepancy(unit))
    assert row["max_correlation"] == pytest.approx(abs(np.corrcoef(unit.T) - np.eye(width)).max())


def test_quality_uses_the_factors_scales():
    design = pd.DataFrame({"eta": [0.1, 1, 10], "noise": ["a", "c", "c"], "fixed": 1})
    factors = {"eta": Real(0.1, 1000, log=True), "noise": ["a", "b", "c"], "fixed": 1}
    row = quality(design, factors).iloc[0]
    assert row["min_distance"] == pytest.approx(0.25)
    assert row["max_correlation"] == pytest.approx(math.sqrt(3) / 2)
    assert quality(design[:2], factors)["min_distance"][0] == pytest.approx(math.hypot(0.25, 0.5))


def test_several_designs_share_one_inferred_scale():
    frames = {"wide": [0, 10], "narrow": [4, 5], "repeat": [3, 3], "single": [1]}
    table = quality({name: pd.DataFrame({"x": x}) for name, x in frames.items()})
    assert table["design"].tolist() == list(frames)
    assert np.allclose(table["min_distance"], [1, 0.1, 0, np.nan], equal_nan=True)
    assert table["max_correlation"].isna().all()


def test_pairs_plot_draws_each_pair_on_the_factors_scales():
    factors = {"a_b$c^$": Real(0.1, 10, log=True), "k": Integer(1, 4), "η": ["$^$", "<b>"], "z": 1}
    design = maximin_lhs(factors, 20, rng=0, effort=0.001)
    _, given_axes = plt.subplots(3, 3)
    panels = plot_pairs(design, factors, ax=given_axes)
    assert panels is given_axes
    panels[0, 0].figure.canvas.draw()  # would fail if a label were read as a formula
    drawn = panels[1, 0].collections[0].get_offsets()
    assert np.allclose(drawn[:, 0], (np.log10(design["a_b$c^$"]) + 1) / 2)
    assert np.allclose(drawn[:, 1], (design["k"] - 0.5) / 4)
    assert [label.get_text() for label in panels[2, 0].get_xticklabels()] == ["0.1", "1", "10"]
    assert np.allclose([bar.get_height() for bar in panels[1, 1].patches], [1] * 4)


@pytest.mark.parametrize("look", [quality, plot_pairs])
@pytest.mark.parametrize(
    ("design", "factors", "message"),
    [
        (pd.DataFrame({"rho": [0.1, math.nan]}), None, "missing values"),
        (pd.DataFrame({"rho": [0.1, math.inf]}), None, "'rho'.*infinite"),
        (pd.DataFrame({"rho": [0.1, 0.1]}), None, "No factor"),
        (pd.DataFrame({"rho": [0.1, 1.5]}), {"rho": Real(0, 1)}, "rho = 1.5"),
        (pd.DataFrame({"rho": [0.1, 0.5]}), {"roh": Real(0, 1)}, "Did you mean 'rho'"),
        (pd.DataFrame(), None, "rows and columns"),
    ],
)
def test_bad_designs_are_refused(look, design, factors, message):
    with pytest.raises(ValueError, match=message):
        look(design, factors)


def test_one_factor_gives_one_panel():
    assert plot_pairs(full_factorial({"n": [1, 2]})).shape == (1, 1)


def test_a_column_of_labels_is_refused_before_it_fills_the_memory():
    with pytest.raises(ValueError, match="leave it out"):
        quality(pd.DataFrame({"label": [f"point {i}" for i in range(5000)]}))
