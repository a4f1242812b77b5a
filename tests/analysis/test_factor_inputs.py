"""Every analysis of factors, and its plot, on awkward tables and names."""

import io
from html import escape

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis

NAMES = ["a_b$c$", "<script>", "=1+1", "p/n", "η"]
RESPONSE = "$x^$ − _y"


def recommend(table, response, factors):
    long = pd.concat([table.assign(method="_y", **{response: 0.0}), table.assign(method="$x^$")])
    return analysis.recommend(long, response, factors, table[factors].bfill().iloc[0], rng=0)


ANALYSES = {
    "main_effects": (
        analysis.main_effects,
        lambda found: analysis.plot_main_effect(found, found["factor"][0]),
    ),
    "interaction_effects": (analysis.interaction_effects, analysis.plot_interaction),
    "anova": (analysis.anova, analysis.plot_anova),
    "distance_correlation": (analysis.distance_correlation, analysis.plot_distance_correlation),
    "sensitivity": (lambda *given: analysis.sensitivity(*given, rng=0), analysis.plot_sensitivity),
    "fit": (lambda *given: analysis.sensitivity(*given, rng=0), analysis.plot_surrogate_fit),
    "winner_map": (analysis.winner_map, analysis.plot_winner_map),
    "winner_rules": (lambda *given: analysis.winner_rules(*given, rng=0), analysis.plot_rules),
    "recommend": (recommend, analysis.plot_recommendation),
}
each_analysis = pytest.mark.parametrize("name", ANALYSES)


def study(size=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((size, 5)), columns=NAMES).assign(
        point=range(size), replicate=0
    )
    table["<script>"] = rng.choice(["_u", "$\\v$"], size)
    table["η"] = 100 ** table["η"]
    table[RESPONSE] = rng.normal(table["a_b$c$"] - 0.5, 0.05)
    return table


def numbers_of(found):
    return getattr(found, "indices", getattr(found, "table", found))


@each_analysis
def test_names_reach_the_figure_as_text(name):
    analyse, plot = ANALYSES[name]
    ax, drawing = plot(analyse(study(), RESPONSE, NAMES)), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawing, format="svg")
    expected = {"fit": RESPONSE, "recommend": "$x^$", "winner_rules": "$x^$ beats _y"}
    assert escape(expected.get(name, "a_b$c$")) in drawing.getvalue()
    assert "<script>" not in drawing.getvalue()


@pytest.mark.parametrize("name", [name for name in ANALYSES if name != "recommend"])
def test_rows_with_a_missing_value_are_left_out(name):
    table = study()
    table.loc[::7, RESPONSE] = np.nan
    table.loc[::11, "<script>"] = None
    table.loc[::13, "η"] = np.nan
    found, expected = (ANALYSES[name][0](each, RESPONSE, NAMES) for each in (table, table.dropna()))
    pd.testing.assert_frame_equal(numbers_of(found), numbers_of(expected))


@pytest.mark.parametrize("name", [name for name in ANALYSES if name != "recommend"])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda table: table.drop(columns="p/n"), "no column 'p/n'"),
        (lambda table: table.assign(**{RESPONSE: np.nan}), "No row has a value"),
        (lambda table: table.assign(**{RESPONSE: np.inf}), "No row has a value"),
        (lambda table: table.assign(method=table.index % 2), "mixes several methods"),
        (lambda table: table.assign(**{"η": table["η"].astype(str)}), "different labels"),
    ],
)
def test_a_bad_table_gets_a_plain_reason(spoil, reason, name):
    with pytest.raises(ValueError, match=reason):
        ANALYSES[name][0](spoil(study()), RESPONSE, NAMES)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=20)
@given(
    size=st.sampled_from([1, 2, 3, 10, 25, 60]),
    levels=st.lists(st.sampled_from([1, 2, 3, 1000]), min_size=1, max_size=3),
    replicates=st.sampled_from([1, 2, 5]),
    kind=st.sampled_from(["constant", "binary", "exact", "noisy", "gaps"]),
)
def test_a_small_table_gives_a_result_or_a_reason(size, levels, replicates, kind):
    rng, factors = np.random.default_rng(size), NAMES[: len(levels)]
    table = pd.DataFrame(rng.integers(0, levels, (size, len(levels))), columns=factors)
    table = table.drop_duplicates().merge(
        pd.DataFrame({"replicate": range(replicates)}), how="cross"
    )
    noise, exact = rng.normal(size=len(table)), table[factors[0]] / 3
    table[RESPONSE] = {
        "constant": 0.1,
        "binary": 1.0 * (noise > 1),
        "exact": exact,
        "noisy": exact + noise,
        "gaps": (exact + noise).where(rng.random(len(table)) < 0.7),
    }[kind]
    for name, (analyse, _) in ANALYSES.items():
        try:
            found = numbers_of(analyse(table, RESPONSE, factors))
        except analysis.TooLittleDataError:
            varies = table.dropna()[factors].nunique().max() > 1
            assert not (varies and name == "main_effects"), "means need no more than that"
        else:
            assert not np.isinf(found.select_dtypes("number")).any(axis=None)
            assert not found.filter(regex="^(total|first_order|dcor|gap)").isna().any(axis=None)


@each_analysis
@pytest.mark.parametrize("kind", ["binary", "exact", "noisy", "gaps"])
def test_a_modest_factorial_is_refused_by_no_analysis(name, kind):
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([[1, 2, 3], [1, 2], range(40)]).to_frame(
        index=False, name=[*NAMES[:2], "replicate"]
    )
    exact = table[NAMES[0]] - 2.0
    noisy = rng.normal(exact, 0.3)
    gaps = np.where(rng.random(len(table)) < 0.7, noisy, np.nan)
    table[RESPONSE] = {"binary": 1.0 * (noisy > 0), "exact": exact, "noisy": noisy, "gaps": gaps}[
        kind
    ]
    assert len(numbers_of(ANALYSES[name][0](table, RESPONSE, NAMES[:2])))
