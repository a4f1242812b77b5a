import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import analysis

NAME = "a_b$c$^"


@pytest.fixture
def table():
    noise = np.random.default_rng(0).normal(size=120)
    return pd.DataFrame({NAME: np.arange(120) % 3, "near": noise, "far": noise + 50})


def test_panels_that_share_an_axis_show_all_their_data(table):
    _, panels = plt.subplots(1, 2, sharey=True)
    for ax, response in zip(panels, ["near", "far"], strict=True):
        assert analysis.plot_settings(table, response, setting=NAME, pvalue=0.25, ax=ax) is ax
    ax.figure.canvas.draw()
    assert ax.get_ylim()[0] < table["near"].min() and ax.get_ylim()[1] > table["far"].max()
    assert ax.texts[0].get_text() == "DISCO p = 0.25"


def test_reference_lines_mark_the_median_and_zero(table):
    ax = analysis.plot_settings(table, "far", setting=NAME, reference_lines=True)
    assert [line.get_ydata()[0] for line in ax.lines[-2:]] == [table["far"].median(), 0]


def test_effects_are_drawn_against_the_margin(table):
    tests = analysis.ratio_test(table, ["near", "far"], setting=NAME, margin=0.03, rng=0)
    ax = analysis.plot_ratio_effects(tests.assign(response=[NAME, "_b"]))
    ax.figure.canvas.draw()
    assert ax.collections[0].get_segments()[0][0, 0] == 0.03
    assert ax.collections[1].get_segments()[0][1, 0] == tests["effect_high"][0]


def test_bars_are_sorted_by_size(table):
    table["y"] = table["near"] + 3 * table[NAME]
    terms = analysis.disco_factors(table.assign(b=np.arange(120) % 2), "y", ["b", NAME], rng=0)
    pairs = analysis.energy_distances(table["y"], table[NAME], rng=0)
    for ax, top in [
        (analysis.plot_disco_factors(terms), r"a_b\$c\$^"),
        (analysis.plot_energy_distances(pairs), "0 vs 2"),
    ]:
        ax.figure.canvas.draw()
        assert ax.get_yticklabels()[0].get_text() == top
