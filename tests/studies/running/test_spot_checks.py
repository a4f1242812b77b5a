"""Stored rows are used only if they come out the same again."""

import dataclasses
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from studies import StudyChangedError, build_report, forecast, load, run
from studies.store.folder import ShardWriter, Store


@pytest.fixture
def scaled(make_study, tmp_path):
    """Makes a study whose data are multiplied by the number in a file, and sets that number."""
    file = str(tmp_path / "scale")

    def simulate(rng, n, shift):
        return rng.normal(size=n) * float(Path(file).read_text())

    def make(scale, **changes):
        Path(file).write_text(repr(scale))
        return make_study(simulate=simulate, **changes)

    return make


def test_an_edited_file_is_refused_even_with_nothing_left_to_do(scaled, tmp_path):
    before = run(scaled(1), tmp_path, n_jobs=1).table
    told = r"point \d+, replicate \d and method 'mean', estimate was \S+, and is now(.|\n)*a file"
    with pytest.raises(StudyChangedError, match=told):
        run(scaled(1.001), tmp_path, n_jobs=1, accept_changes=True)
    with pytest.raises(StudyChangedError, match=told):
        forecast(scaled(2, replicates=9), tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).table, before)
    assert run(scaled(1 + 1e-10, replicates=5), tmp_path, n_jobs=1).missing == 0  # rounding


def test_a_change_in_the_environment_at_one_point_is_found(make_study, tmp_path, monkeypatch):
    def simulate(rng, n):
        return rng.normal(size=n) + (n == 17) * float(os.environ["SHIFT"])

    timed = {"m": lambda x: {"estimate": x.mean(), "clock": time.time()}}
    study = make_study(design=pd.DataFrame({"n": range(2, 40)}), simulate=simulate, methods=timed)
    monkeypatch.setenv("SHIFT", "0")
    run(study, tmp_path, n_jobs=1)
    monkeypatch.setenv("SHIFT", "1")
    with pytest.raises(StudyChangedError, match="estimate was"):
        run(study, tmp_path, n_jobs=1)


def unseeded(x):
    noise = np.random.default_rng().random()
    return {"noise": noise, "coin": noise < 0.5, "process": os.getpid(), "clock": time.time()}


def test_what_varies_between_repeats_locks_nothing_and_hides_no_new_model(scaled, tmp_path):
    run(scaled(1, methods={"m": unseeded}), tmp_path, n_jobs=1)
    assert run(scaled(1, methods={"m": unseeded}, replicates=6), tmp_path, n_jobs=1).missing == 0
    with pytest.raises(StudyChangedError, match="a summary of the data"):
        run(scaled(2, methods={"m": unseeded}), tmp_path, n_jobs=1)


@pytest.mark.parametrize(
    ("processor", "value", "tipped", "goes_on"),
    [
        ("another", 0.0, 1, True),
        ("another", 9.0, 1, False),
        ("another", 0.0, 30, False),
        (None, 0.0, 1, False),
    ],
)
def test_another_processor_may_tip_a_rare_close_choice(
    make_study, tmp_path, processor, value, tipped, goes_on
):
    study, here, moved = make_study(replicates=20), Store(tmp_path / "a"), Store(tmp_path / "b")
    run(study, here.folder, n_jobs=1)
    ((plan_id, rows),), plans = here.rows().items(), here.plans()
    plan = plans[plan_id][0]
    plan = dataclasses.replace(plan, processor=processor or plan.processor)
    columns, writer = rows.to_pydict(), ShardWriter(moved, moved.begin(plan, study.points))
    columns["number:estimate"][-tipped:] = [value] * tipped
    writer.add(columns)
    writer.flush()
    if goes_on:
        assert run(study, moved.folder, n_jobs=1).missing == 0
    else:
        with pytest.raises(StudyChangedError, match=f"was {value:.0f}"):
            run(study, moved.folder, n_jobs=1)


def test_a_harmless_edit_is_accepted_once_recorded_and_reported(make_study, tmp_path):
    def edited(x):
        total = x.sum()
        return {"estimate": total / len(x)}

    before = run(make_study(), tmp_path, n_jobs=1).table
    study = make_study(methods={"mean": edited}, replicates=5)
    with pytest.raises(StudyChangedError, match=r"came out as stored(.|\n)*accept_changes"):
        run(study, tmp_path, n_jobs=1)
    after = run(study, tmp_path, n_jobs=1, accept_changes=True)
    pd.testing.assert_frame_equal(after.table.query("replicate < 4").reset_index(drop=True), before)
    for again in (
        run(study, tmp_path, n_jobs=1),
        run(make_study(replicates=5), tmp_path),
        load(tmp_path),
    ):
        pd.testing.assert_frame_equal(again.table, after.table)
        assert again.accepted == ["the code of method 'mean' changed"]
    assert any("edits were accepted" in line for line in build_report(load(tmp_path)).findings)


SCRIPT = """
import datetime, time
import pandas as pd
from studies import Study, run
START, DAY, TICK = time.time(), datetime.datetime.now(), time.perf_counter()
def simulate(rng, n): return rng.random() + (START < TICK) + (DAY.year < 2000)
study = Study(pd.DataFrame({"n": [1]}), simulate, {"m": abs}, replicates=3)
run(study, "out", n_jobs=1)
"""


def test_a_time_stamp_and_a_move_are_no_change(shell):
    (shell.folder / "script.py").write_text(SCRIPT)
    shell.finish(shell.start(sys.executable, "script.py"))
    (shell.folder / "moved").mkdir()
    shutil.move(shell.folder / "script.py", shell.folder / "moved")
    shell.finish(shell.start(sys.executable, "moved/script.py"))
    assert load(shell.folder / "out").accepted == []


def test_checks_repeat_few_of_many_slow_tasks(make_study, tmp_path):
    log = str(tmp_path / "calls")

    def simulate(rng, n, shift):
        with Path(log).open("a") as file:
            file.write("x")
        time.sleep(0.006)
        return rng.normal(size=n)

    run(make_study(simulate=simulate, replicates=70), tmp_path, n_jobs=2)
    assert 210 < len(Path(log).read_text()) <= 210 * 1.03


def test_new_data_are_seen_though_results_agree_and_may_be_accepted(scaled, tmp_path):
    signs = {"m": lambda x: x.mean() > 0}
    run(scaled(1, methods=signs), tmp_path, n_jobs=1)
    with pytest.raises(StudyChangedError, match=r"summary of the data(.|\n)*accept_changes"):
        run(scaled(2, methods=signs), tmp_path, n_jobs=1)
    run(scaled(2, methods=signs), tmp_path, n_jobs=1, accept_changes=True)
    assert run(scaled(2, methods=signs), tmp_path, n_jobs=1).accepted == ["the data changed"]


def test_rows_at_other_points_are_checked_if_there_are_no_others(scaled, tmp_path):
    run(scaled(1), tmp_path, n_jobs=1)
    with pytest.raises(StudyChangedError, match="estimate was"):
        run(scaled(2, design=pd.DataFrame({"n": [7], "shift": 0.0})), tmp_path, n_jobs=1)


@pytest.mark.parametrize("edit", ["2", "broken"])
def test_a_methods_own_file_is_checked_beside_a_method_of_huge_values(make_study, tmp_path, edit):
    file = tmp_path / "setting"

    def reads(x):
        if (text := file.read_text()) == "broken":
            raise OSError(f"no file {time.time()}")
        return float(text)

    study = make_study(methods={"huge": lambda x: 1e9, "too": lambda x: 1e9, "reads": reads})
    file.write_text("1")
    run(study, tmp_path, n_jobs=1)
    file.write_text(edit)
    with pytest.raises(StudyChangedError, match="method 'reads'"):
        run(study, tmp_path, n_jobs=1)


@pytest.mark.filterwarnings("ignore::studies.RefitWarning")
def test_accepting_a_models_edit_keeps_no_stale_metric(make_study, tmp_path):
    before = {"simulate": lambda rng, n, shift: rng.random(n), "metrics": {"a": lambda f, x: 1}}
    after = {
        "simulate": lambda rng, n, shift: +rng.random(n),
        "metrics": {"a": lambda f, x: 2 - 1 * (len(x) < 99)},
    }
    run(make_study(**before), tmp_path, n_jobs=1)
    results = run(make_study(**after), tmp_path, n_jobs=1, accept_changes=True)
    assert results.accepted == ["the code of simulate changed"]
