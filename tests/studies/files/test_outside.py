import numpy as np
import pandas as pd
import pytest

from studies import read_results, write_table


@pytest.fixture
def long(factorial):
    return factorial({"n": [10, 20], "kind": ["a", "b"]}, 12, ["ridge", "lasso"])


def read(table, **options):
    return read_results(table, **{"factors": ["n", "kind"], "metrics": "y"} | options)


def widened(long, pattern):
    wide = long.pivot(index=["n", "kind", "replicate"], columns="method", values="y")
    return wide[["ridge", "lasso"]].rename(columns=pattern.format).reset_index()


@pytest.mark.parametrize("pattern", ["y_{}", "{}.Y", "y ({})", "{}"])
@pytest.mark.parametrize("numbered", [True, False])
def test_wide_and_long_tables_agree(long, pattern, numbered):
    wide = widened(long, pattern).drop(columns=[] if numbered else "replicate")
    results = read(wide, wide=["ridge", "lasso"] if pattern == "{}" else [])
    pd.testing.assert_frame_equal(results.table, read(long).table)
    assert (results.methods, results.replicates) == (["ridge", "lasso"], 12)


def test_rows_are_paired_by_their_replicate_in_any_order(long):
    other = long.rename(columns={"replicate": "Iter", "method": "fit", "n": "N"})
    other["seed"] = np.arange(len(other))
    table = read(other.sample(frac=1, random_state=1), method="fit").table
    merged = table.merge(long, on=["n", "kind", "replicate", "method"])
    assert len(merged) == len(long)
    assert merged["y_x"].equals(merged["y_y"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_exported_results_come_back(long, tmp_path, suffix):
    long["v"] = [np.array([y, 2 * y]) for y in long["y"]]
    long["error"] = pd.Series({3: "ValueError: no"}, dtype="str")
    first = read(long, metrics=["y", "v"])
    again = read(write_table(first.table, tmp_path / f"t.{suffix}"), metrics=["y", "v"])
    pd.testing.assert_frame_equal(again.table.drop(columns="v"), first.table.drop(columns="v"))
    pd.testing.assert_frame_equal(again.elements("v"), first.elements("v"))
    assert again.summary()["failures"].tolist() == [0, 1]


def test_a_metric_called_error_is_no_failure(long):
    results = read(long.rename(columns={"y": "error"}), metrics="error")
    assert results.metrics == ["Error"]
    assert not results.summary()["failures"].any()


def test_rows_without_a_value_count_as_failures(long):
    long.loc[[1, 3], "y"] = np.nan
    assert read(long).summary()["failures"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"factors": ["n"]}, "factor missing, such as 'kind'"),
        (lambda t: t, {"factors": ["n", "knd"]}, "Did you mean 'kind'"),
        (lambda t: t, {"metrics": "n"}, "two roles"),
        (lambda t: t, {"metrics": "z"}, "no column 'z'"),
        (lambda t: pd.concat([t, t.head(1)]), {}, "repeated rows"),
        (lambda t: t.rename(columns={"method": "fit"}), {}, "'fit' varies"),
        (lambda t: t.drop(columns="replicate").iloc[1:], {}, "different numbers of rows"),
        (lambda t: t.drop(columns="replicate").sort_values("y"), {}, "sorted by 'y'"),
        (lambda t: t.assign(y="failed"), {}, "must hold numbers"),
        (lambda t: t.assign(method=t["method"].mask(t.index == 4)), {}, "empty in data row 5"),
    ],
)
def test_what_would_mix_or_mispair_rows_is_refused(long, change, options, message):
    with pytest.raises(ValueError, match=message):
        read(change(long), **options)
