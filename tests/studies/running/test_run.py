import platform
import random
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from studies import HiddenRowsWarning, StudyChangedError, VersionChangeWarning, forecast, load, run
from studies.store import plans
from studies.store.folder import Store

FROZEN = stats.norm()


def median(x):
    return {"estimate": np.median(x)}


def sample_mean(x):
    return {"estimate": x.mean()}


def retimed(folder):
    added = [
        rows["added"] for rows in Store(folder).rows().values() if "added" in rows.schema.names
    ]
    return sum(len(column) - column.null_count for column in added)


def careless(rng, n, shift):
    return rng.normal(size=n) + FROZEN.rvs(n) + np.random.rand() + random.random()  # noqa: NPY002


def vandal(x):
    x[:] = 0
    return {"estimate": 0}


def test_results_do_not_depend_on_workers_shards_or_row_order(make_study, assert_same, tmp_path):
    methods = {
        "vandal": vandal,
        "mean": lambda x: {"estimate": x.mean()},
        "own stream": lambda x, rng: {"estimate": rng.random(), "ends": x[:2]},
    }
    study = make_study(simulate=careless, methods=methods, replicates=10)
    one = run(study, tmp_path / "one", n_jobs=1)
    assert list(one.table) == [
        *("point", "replicate", "method", "n", "shift", "ends", "estimate"),
        *("seconds", "warning", "error"),
    ]
    means = one.table.query("method == 'mean'")
    expected = [study.dataset(row.point, row.replicate).mean() for row in means.itertuples()]
    assert means["estimate"].tolist() == expected
    assert len(set(expected)) == 30
    assert one.elements("ends")["element"].tolist() == [1, 2] * 30

    backwards = make_study(
        design=study.design[::-1], simulate=careless, methods=methods, replicates=10
    )
    assert_same(run(backwards, tmp_path / "two", n_jobs=2).table, one.table)
    missing = [run(study, tmp_path / "parts", n_jobs=1, shard=(i, 3)).missing for i in (2, 3, 1)]
    assert missing == [60, 30, 0]
    assert_same(load(tmp_path / "parts").table, one.table)


def test_growing_a_study_computes_only_what_is_new(make_study, tmp_path):
    first, second = sample_mean, lambda x: {"estimate": x.mean()}
    small = make_study(methods={"a": first})
    before = run(small, tmp_path, n_jobs=1).table
    design = pd.concat([pd.DataFrame({"n": [7], "shift": [0.0]}), small.design])
    grown = run(
        make_study(design=design, methods={"a": first, "b": second}, replicates=5), tmp_path
    )
    assert sum(map(len, Store(tmp_path).rows().values())) - retimed(tmp_path) == 40
    pd.testing.assert_frame_equal(
        grown.table.merge(before[["point", "replicate", "method"]]), before
    )
    assert (grown.table.groupby(["point", "replicate"])["estimate"].nunique() == 1).all()

    never_run = make_study(methods={"c": median}, replicates=99)
    Store(tmp_path).begin(plans.plan_of(never_run), never_run.points)
    pd.testing.assert_frame_equal(run(small, tmp_path).table, before)
    assert load(tmp_path, everything=True).missing == 0
    with pytest.warns(HiddenRowsWarning, match="28 rows of other points"):
        fewer = load(tmp_path)
    pd.testing.assert_frame_equal(fewer.table, before)
    pd.testing.assert_frame_equal(load(tmp_path, everything=True).table, grown.table)


def test_a_changed_study_is_refused_and_old_results_stay(make_study, tmp_path, monkeypatch):
    before = run(make_study(), tmp_path, n_jobs=1).table
    for changes, message in [
        ({"seed": 2}, "the seed changed from 1 to 2"),
        ({"simulate": careless}, "the code of simulate changed"),
        ({"methods": {"mean": median}}, "method 'mean' changed(.|\n)*a new name"),
        ({"common_random_numbers": ["n"]}, "common_random_numbers changed"),
    ]:
        with pytest.raises(StudyChangedError, match=message):
            run(make_study(**changes), tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).table, before)

    monkeypatch.setattr(platform, "python_version", lambda: "3.99")
    with pytest.warns(VersionChangeWarning, match="python .* -> 3.99"):
        more = run(make_study(replicates=5), tmp_path, n_jobs=1)
    assert more.missing == 0
    assert more.versions["python"].endswith(", 3.99")


def test_two_different_studies_started_at_once_never_mix(make_study, tmp_path):
    studies = [make_study(methods={"m": lambda x, k=k: {"k": k}}) for k in (0, 1)]
    seen = {}

    def attempt(k):
        try:
            seen[k] = set(run(studies[k], tmp_path, n_jobs=1).table["k"])
        except StudyChangedError:
            seen[k] = {k}

    threads = [threading.Thread(target=attempt, args=(k,)) for k in (0, 1)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert seen == {0: {0}, 1: {1}}
    assert load(tmp_path).table["k"].nunique() <= 1


def test_shared_streams_and_level_order_reach_the_table(make_study, tmp_path):
    size = pd.Categorical(["large", "small"], ["small", "large"], ordered=True)
    study = make_study(
        design=pd.DataFrame({"size": size, "n": 3}), labels="size", common_random_numbers="size"
    )
    table = run(study, tmp_path, n_jobs=1).table
    assert table["size"].unique().tolist() == ["small", "large"]
    assert table["stream"].nunique() == 1
    assert table["estimate"].nunique() == 4
    pd.testing.assert_frame_equal(load(tmp_path).table, table)


def test_bad_options_are_refused_before_any_work(make_study, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=r"Can't write to .*file"):
        run(make_study(), tmp_path / "file" / "run")
    for options in ({"n_jobs": 0}, {"n_jobs": 10**9}, {"shard": (0, 3)}, {"memory_gb": -1}):
        with pytest.raises(ValueError, match=r"jobs|Shards|memory"):
            run(make_study(), tmp_path / "run", **options)
    lock = threading.Lock()
    with pytest.raises(ValueError, match="method 'm' > lock can't be sent to a worker"):
        run(make_study(methods={"m": lambda x: lock.locked()}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_forecast_keeps_its_tasks_and_the_bar_counts_the_rest(
    make_study, assert_same, tmp_path, capsys
):
    study = make_study()
    ahead = forecast(study, tmp_path / "run", n_jobs=1)
    assert (ahead.tasks, ahead.timed_tasks, load(tmp_path / "run").missing) == (9, 3, 9)
    with warnings.catch_warnings(action="error"):
        resumed = run(study, tmp_path / "run", n_jobs=1, progress=True)
    assert "9/9" in capsys.readouterr().err
    assert_same(resumed.table, run(study, tmp_path / "fresh", n_jobs=1).table)
    assert "Nothing is left" in str(forecast(study, tmp_path / "run"))
