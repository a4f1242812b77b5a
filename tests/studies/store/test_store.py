import json
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

from studies import DamagedFileWarning, StudyChangedError, load, run
from studies.store import folder as store
from studies.store.plans import plan_of

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_run_in_format_1_opens_whole():
    results = load(FIXTURES / "run-format-1")
    expected = pd.read_parquet(FIXTURES / "run-format-1.parquet")
    pd.testing.assert_frame_equal(results.table, expected, check_exact=True)
    assert (results.seed, results.missing, results.metrics) == (11, 0, ["fit", "means"])
    assert results.failures()["traceback"].str.contains("is NaN").any()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_in_format_1_resumes_on_any_python(tmp_path):
    shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    study = runpy.run_path(FIXTURES / "make_stored_run.py")["make_study"]()
    pd.testing.assert_frame_equal(
        run(study, tmp_path / "run").table, load(FIXTURES / "run-format-1").table
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_format_1_keeps_its_labelled_data_sets_and_refuses_a_mended_ensemble(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-format-1-labelled", tmp_path / "run")
    make = runpy.run_path(FIXTURES / "make_labelled_run.py")["make_study"]
    before = load(folder).table
    with pytest.raises(StudyChangedError, match=r"'trees'(.|\n)*nested estimators all one seed"):
        run(make(), folder, n_jobs=1)
    pd.testing.assert_frame_equal(load(folder).table, before)
    study = make(["tree"], replicates=3, start=lambda fitted, data: data[1][0])
    table = run(study, folder, n_jobs=1).table
    kept = before.query("method == 'tree'").reset_index(drop=True)
    pd.testing.assert_frame_equal(table.query("replicate < 2").reset_index()[list(kept)], kept)
    assert table["start"].tolist() == [
        study.dataset(r.point, r.replicate)[1][0] for r in table.itertuples()
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("writes", range(3))
def test_a_kill_while_format_1_is_upgraded_loses_nothing(tmp_path, monkeypatch, writes):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    study = runpy.run_path(FIXTURES / "make_stored_run.py")["make_study"]()
    before, real, done = load(folder).table, store.Store.write, []

    def write(*arguments):
        done.append(real(*arguments))
        if len(done) > writes:
            raise KeyboardInterrupt
        return done[-1]

    monkeypatch.setattr(store.Store, "write", write)
    with pytest.raises(KeyboardInterrupt):
        run(study, folder, n_jobs=1)
    pd.testing.assert_frame_equal(load(folder).table, before)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_a_damaged_shard_is_named_and_computed_again(make_study, assert_same, tmp_path, damage):
    before = run(make_study(), tmp_path, n_jobs=1).table
    shard = next(tmp_path.glob("shards/*.parquet"))
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.warns(DamagedFileWarning, match=shard.name):
        assert load(tmp_path).missing > 0
    with pytest.warns(DamagedFileWarning, match=shard.name):
        assert_same(run(make_study(), tmp_path, n_jobs=1).table, before)
    assert shard.with_suffix(".damaged").exists()


def test_small_shards_are_merged_without_losing_rows_or_columns(make_study, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_MERGE_COUNT", 3)
    study, folder = make_study(replicates=10), store.Store(tmp_path)
    writer = store.ShardWriter(folder, folder.begin(plan_of(study), study.points))
    for replicate in range(10):
        key = {"point": [study.points.index[0]], "replicate": [replicate], "method": ["mean"]}
        writer.add(key | {f"number:x{replicate}": [1 / 3]})
        writer.flush()
    results = load(tmp_path)
    assert len(list(tmp_path.glob("shards/*"))) == 2
    assert results.table[results.metrics].sum().tolist() == [1 / 3] * 10


def test_folders_that_cannot_be_opened_say_why(make_study, tmp_path):
    shutil.copytree(FIXTURES / "run-format-1", tmp_path / "inner")
    with pytest.raises(FileNotFoundError, match=r"holds no simdoe run.*inner"):
        load(tmp_path)
    (tmp_path / "simdoe.json").write_text(json.dumps({"format": store.FORMAT + 1}))
    for attempt in (lambda: load(tmp_path), lambda: run(make_study(), tmp_path)):
        with pytest.raises(ValueError, match="Upgrade simdoe"):
            attempt()
