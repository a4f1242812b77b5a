"""Reports on unequal replicates and on points that were chosen by their results."""

import numpy as np
import pandas as pd
import pytest

import analysis
from studies import build_report, read_results, write_table


def table_with_chosen_points():
    counts = [20, 200, 300, 100]
    at = np.repeat(range(4), counts)
    keys = {
        "replicate": np.concatenate([np.arange(n) for n in counts]),
        "x": np.array([1, 2, 2, 50])[at],
        "chosen_by_results": at >= 2,
    }
    rng = np.random.default_rng(0)
    means = {"a": np.zeros(len(at)), "b": np.array([3, -1, -99, -99])[at]}
    parts = (
        pd.DataFrame(keys | {"method": m, "mse": rng.normal(5 + means[m], 0.1)}) for m in means
    )
    return pd.concat(parts, ignore_index=True)


def test_chosen_points_stay_out_after_a_csv_file(tmp_path):
    table = table_with_chosen_points()
    write_table(table, tmp_path / "results.csv")
    results = read_results(tmp_path / "results.csv", metrics="mse", factors="x")
    assert results.counts.tolist() == [20, 200] and len(results.table) == len(table)
    assert analysis.pairwise(results, "mse")["mean"][0] == pytest.approx(1, abs=0.05)
    report = build_report(results)
    alone = build_report(
        read_results(table[~table["chosen_by_results"]], metrics="mse", factors="x")
    )
    assert report.subtitle == alone.subtitle and "220 data sets, in 2 scenarios" in report.subtitle
    *texts, caveat = report.claims["text"]
    assert texts == alone.claims["text"].tolist() and "400 data sets at 2 points" in caveat
    assert "win rate 50%" in texts[0]


@pytest.mark.parametrize("marks", [True, "perhaps"])
def test_marks_that_make_no_sense_are_refused(marks):
    table = table_with_chosen_points().assign(chosen_by_results=marks)
    with pytest.raises(ValueError, match="True and False"):
        read_results(table, metrics="mse", factors="x")
