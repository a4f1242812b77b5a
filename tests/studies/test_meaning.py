"""What a study says about itself reaches the store and every analysis."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import analysis
from _simdoe.description import Description
from doe import Integer, Real, constant_ratio, cross, full_factorial, grow, maximin_lhs, sobol
from studies import (
    Estimand,
    Metric,
    Study,
    build_report,
    load,
    metrics,
    read_results,
    run,
    write_table,
)

RANGES = {"n": Integer(3, 40, log=True), "shift": Real(0, 1)}


def sample(rng, n, shift, sd=1, **_):
    return rng.normal(shift * sd, sd, size=n)


def mean(x):
    return {"b": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5, "ratio": x.std(ddof=1)}


def first(x):
    return mean(x) | {"b": x[0], "ratio": 3 * x.std()}


def study_on(design, **options):
    return Study(design, sample, {"mean": mean, "first": first}, **options)


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    design = cross(
        sobol(RANGES, 64, rng=1),
        full_factorial({"sd": [1, 2]}),
        derived={"mu": lambda shift, sd: shift * sd},
    )
    study = study_on(
        design,
        metrics={"ratio": Metric(better=1.5)},
        estimands={
            "centre": Estimand("b", truth=lambda mu: mu, se="se"),
            "again": Estimand("b", truth="mu"),
        },
        replicates=4,
    )
    return run(study, tmp_path_factory.mktemp("run"), n_jobs=1)


def test_each_design_says_what_it_is():
    cube = maximin_lhs(RANGES | {"k": 1}, 12, rng=1, effort=0.1, derived={"m": lambda n: 2 * n})
    assert Description.of(cube) == Description(
        ["n", "shift"], ["n", "shift"], {"n": "log", "shift": "linear"}, {"m": ["n"]}
    )
    assert Description.of(grow(cube[["n", "shift"]], RANGES, 14, rng=1)).sampled == ["n", "shift"]
    for design in (full_factorial(RANGES, 3), constant_ratio({"n": 2, "p": 4}, [1, 2])):
        assert Description.of(design).sampled == []
    both = Description.of(cross(cube, pd.DataFrame({"sd": [1, 2]})))
    assert (both.factors, both.sampled, both.derived) == (
        ["n", "shift", "sd"],
        ["n", "shift"],
        {"m": ["n"]},
    )


@pytest.mark.parametrize(
    ("edit", "factors", "sampled"),
    [
        (lambda d: d, ["n", "shift"], ["n", "shift"]),
        (lambda d: d.assign(m=d["shift"] > 0.5), ["n", "shift", "m"], ["n", "shift", "m"]),
        (lambda d: d.rename(columns={"m": "k"}), ["n", "shift", "k"], ["n", "shift", "k"]),
        (
            lambda d: pd.concat([d.assign(sd=1), d.assign(sd=2)]),
            ["n", "shift", "sd"],
            ["n", "shift"],
        ),
    ],
)
def test_a_description_is_checked_against_an_edited_design(edit, factors, sampled):
    design = edit(sobol(RANGES, 64, rng=1, derived={"m": lambda n: 2 * n}))
    said = study_on(design, replicates=2).description
    assert (said.factors, said.sampled) == (factors, sampled)


def test_a_label_is_no_factor_unless_a_derived_column_comes_from_it():
    design = full_factorial({"size": [1, 2], "shift": [0, 1]}, derived={"n": lambda size: 5 * size})
    study = study_on(design.assign(name=list("abcd")), labels=["size", "name"])
    assert study.description.factors == ["size", "shift"]


@pytest.mark.parametrize(
    ("replicates", "sampled", "scope"),
    [
        (3, None, "these 12 scenarios"),
        (1, None, "the sampled ranges"),
        (3, ["shift"], "the sampled ranges"),
    ],
)
def test_one_rule_covers_a_design_without_a_description(tmp_path, replicates, sampled, scope):
    design = pd.DataFrame({"n": 5, "shift": np.linspace(0, 1, 12)})
    results = run(study_on(design, replicates=replicates, sampled=sampled), tmp_path, n_jobs=1)
    file = write_table(results.table, tmp_path / "results.csv")
    for each in (results, read_results(file, factors="shift", metrics="b", sampled=sampled)):
        assert analysis.pairwise(each, "b")["speaks_of"][0] == scope


def test_the_store_and_an_export_keep_the_meaning(crossed, tmp_path):
    assert (crossed.factors, crossed.metrics) == (["n", "shift", "sd"], ["ratio"])
    pd.testing.assert_series_equal(
        crossed.table["centre_truth"], crossed.table["mu"], check_names=False
    )
    claims = build_report(crossed).claims
    assert set(claims["metric"]) == {"centre", "again", "ratio"}
    assert claims.query("kind == 'winner'")[["method", "verdict"]].to_numpy().tolist() == [
        ["mean", "found"]
    ]
    exported = read_results(write_table(crossed.table, tmp_path / "t.parquet"), metrics="ratio")
    for again in (load(crossed.folder), load(crossed.folder, everything=True), exported):
        pd.testing.assert_frame_equal(build_report(again).claims, claims)


def test_an_error_does_not_move_when_a_column_is_dropped(crossed):
    error = analysis.pairwise(crossed, "b")["mcse"][0]
    for column in ("n", "sd", "mu", "se"):
        assert analysis.pairwise(crossed.table.drop(columns=column), "b")["mcse"][
            0
        ] == pytest.approx(error)
    with pytest.raises(ValueError, match="Keep those columns"):
        analysis.pairwise(crossed.table.drop(columns="shift"), "b")


def test_a_log_scale_reaches_the_map(crossed):
    cells = analysis.winner_map(crossed, "ratio", pair=("n", "shift"), bins=2)
    assert cells["x_bin_high"][0] == pytest.approx((3 * 40) ** 0.5, rel=0.05)


@pytest.mark.parametrize(
    "call",
    [
        *(
            lambda r, name=name: getattr(analysis, name)(r, "b")
            for name in (
                "pairwise",
                "contrasts",
                "metric_means",
                "missing_values",
                "winner_map",
                "winner_rules",
            )
        ),
        *(
            lambda r, name=name: getattr(analysis, name)(r, "b", method="mean")
            for name in ("main_effects", "interaction_effects", "anova", "distance_correlation")
        ),
        lambda r: analysis.anova(r, "ratio", method=("first", "mean")),
        lambda r: analysis.performance(r, "centre", by="sd"),
        lambda r: analysis.best_method(r, "ratio", by="sd"),
        lambda r: analysis.replicates_needed(r, "b", 0.1),
        lambda r: analysis.disco_factors(r, "b", method="mean", rng=0),
        lambda r: analysis.sensitivity(r, "b", method="mean", rng=0).indices,
        lambda r: analysis.ratio_test(r, "ratio", setting="sd", method="mean", rng=0),
        lambda r: analysis.pool_contrast(r, "b", "mean", "first").studies,
        lambda r: analysis.design_sensitivity(r, "ratio", draws=1, rng=0).conclusions,
        lambda r: analysis.recommend(r, "ratio", at={"n": 9, "shift": 0.5, "sd": 1}, rng=0).table,
    ],
)
def test_every_analysis_takes_results_as_it_takes_their_table(crossed, call):
    found, expected = call(crossed), call(crossed.table)
    assert list(found) == list(expected) and (len(found) or "rule" in found)
    if "rule" not in found:  # whose split is random
        pd.testing.assert_frame_equal(found, expected)


def test_our_metrics_know_their_direction():
    study = study_on(
        pd.DataFrame({"n": [5], "shift": 0}),
        metrics={"a": metrics.mse, "c": metrics.tpr, "d": Metric(metrics.mse, better="higher")},
    )
    assert study.description.better == {"a": "lower", "c": "higher", "d": "higher"}


def test_declaring_a_meaning_computes_nothing_again(tmp_path):
    study = study_on(
        full_factorial({"n": [5, 9], "shift": [0]}),
        metrics={"m": lambda fit, x: fit["b"]},
        replicates=3,
    )
    before = run(study, tmp_path, n_jobs=1).table
    declared = replace(
        study,
        metrics={"m": Metric(study.metrics["m"], better=0)},
        estimands={"e": Estimand("b", truth=lambda shift: shift)},
    )
    after = run(declared, tmp_path, n_jobs=1)
    pd.testing.assert_frame_equal(after.table.drop(columns="e_truth"), before)
    assert load(tmp_path).description.better == {"m": 0}


def test_a_misspelt_column_stops_a_new_run_early(tmp_path):
    study = study_on(
        pd.DataFrame({"n": [5], "shift": 0}),
        estimands={"e": Estimand("b", 0, se="sE")},
        replicates=200_000,
    )
    with pytest.raises(ValueError, match="declares 'sE'"):
        run(study, tmp_path, n_jobs=1)
    assert 0 < len(load(tmp_path).table) < 100_000


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: {"sampled": ["shfit"]}, "Did you mean 'shift'"),
        (lambda: {"sampled": ["n"]}, "at least 3 points"),
        (lambda: {"metrics": {"m": Metric(better="smaller")}}, "better must be"),
        (lambda: {"metrics": {"m": Metric("lower")}}, "first argument"),
        (lambda: {"estimands": {"e": Estimand("b")}}, "needs a truth"),
        (lambda: {"estimands": {"e": Estimand("b", lambda delta: delta)}}, "names 'delta'"),
        (lambda: {"estimands": {"e": Estimand("b", lambda n: [n, n])}}, "one finite number"),
        (lambda: {"estimands": {"e": Estimand("b", 0, interval="ci")}}, "two columns"),
        (lambda: {"estimands": [Estimand("b", 0)]}, "must be a dict"),
    ],
)
def test_a_bad_declaration_is_refused_at_once(declare, message):
    with pytest.raises((ValueError, TypeError), match=message):
        study_on(full_factorial({"n": [5, 9], "shift": [0, 1]}), **declare())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_in_format_1_gets_a_report_and_grows_in_the_new_format(tmp_path):
    fixtures = Path(__file__).parent / "store" / "fixtures"
    shutil.copytree(fixtures / "run-format-1", tmp_path / "run")
    old = load(tmp_path / "run")
    assert set(build_report(old).claims["speaks_of"].dropna()) == {"these 2 scenarios"}
    study = runpy.run_path(fixtures / "make_stored_run.py")["make_study"](replicates=4)
    grown = run(study, tmp_path / "run").table
    again, whole = (
        grown.query("replicate < 3").reset_index()[list(old.table)],
        old.table["error"].isna(),
    )
    pd.testing.assert_frame_equal(again[whole], old.table[whole])
    # A NaN erased these rows' other values, which new rows keep.
    assert old.table["means"][~whole].isna().all() and again["means"][~whole].notna().all()
    assert json.loads((tmp_path / "run" / "simdoe.json").read_text())["format"] == 2


def test_a_runs_own_table_needs_no_options_and_gives_way_to_them(crossed):
    again = read_results(crossed.table)
    assert (again.factors, again.metrics) == (crossed.factors, crossed.metrics)
    assert build_report(again).findings == build_report(crossed).findings
    assert set(build_report(replace(crossed, metrics=[])).claims["metric"]) == {
        *crossed.description.estimands
    }
    with pytest.raises(ValueError, match="Did you mean 'metrics'"):
        build_report(crossed, metrcs="ratio")


def test_a_table_that_lost_its_description_says_so(crossed):
    merged = crossed.table.merge(pd.DataFrame({"method": crossed.methods, "family": ["u", "v"]}))
    with pytest.warns(UserWarning, match="lost its description"):
        analysis.pairwise(merged, "ratio")
    named = merged.rename(columns={"ratio": "auc"})
    assert analysis.pairwise(named, "auc")["better"].item() == "first"


def test_an_estimate_may_have_the_name_of_one_of_our_columns():
    table = pd.DataFrame({"error": [0.5, 1.0, 2.1]})
    results = read_results(table, estimands={"e": Estimand("error", truth=1)})
    assert analysis.performance(results)["value"][0] == pytest.approx(0.2)
