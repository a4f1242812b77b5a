"""`run_until` through the runner, the store, the commands and the report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import analysis
from studies import Estimand, PrecisionWarning, Study, build_report, load, run, run_until
from studies.adaptive.precision import first_round
from studies.adaptive.precision_targets import goal_of, settled
from studies.commands.cli import build_parser

stress = pytest.mark.stress
STUDY = Study(
    pd.DataFrame({"sd": [0.5, 1.0, 4.0]}),
    lambda rng, sd: rng.normal(0, sd),
    {"a": lambda x: {"y": x, "b": x, "se": 1.0}, "b": lambda x: {"y": x / 2, "b": x, "se": 2.0}},
    estimands={"mu": Estimand("b", truth=0, se="se")},
    sampled=[],
)
ASK = {"metric": "y", "mcse": 0.1, "max_replicates": 400}
FILE = """
import time
import pandas as pd
from studies import Study, run_until

def simulate(rng, sd):
    time.sleep(float(open("pause").read()))
    return rng.normal(0, sd)

design = pd.DataFrame({"sd": [1.0, 2.0, 9.0]})
study = Study(design, simulate, {"a": lambda x: {"y": x}}, sampled=[])
run_until(study, "out", metric="y", mcse=0.1, max_replicates=600)
"""


def command(*arguments):
    options = build_parser().parse_args(list(map(str, arguments)))
    return options.execute(options)


def test_the_cap_is_reported_everywhere(tmp_path, capsys):
    with pytest.warns(PrecisionWarning, match="1 point reached the cap of 400 replicates"):
        results = run_until(STUDY, tmp_path, **ASK, n_jobs=1)
    few, some, capped = results.counts[STUDY.ids]
    assert few < some < capped == 400
    errors = analysis.metric_means(results, "y", by="point").query("mcse > 0.1")
    columns = ["point", "method", "mcse"]
    pd.testing.assert_frame_equal(
        results.goal.unmet[columns], errors[columns].reset_index(drop=True)
    )
    loaded = load(tmp_path)
    assert loaded.goal == results.goal and loaded.table.equals(results.table)
    assert loaded.description.stopped
    report = build_report(loaded, factors=[])
    assert results.goal.shortfall in report.findings
    assert not command("status", tmp_path) and not command("plan", tmp_path)
    printed = capsys.readouterr().out
    assert results.goal.shortfall in printed and f"3 points × {few} to 400 replicates" in printed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mcse": 0}, "positive"),
        ({"mcse": np.nan}, "positive"),
        ({"mcse": [0.1, 0.2]}, "one for each"),
        ({"metric": []}, "name"),
        ({"max_replicates": 1}, "at least 2"),
        ({"max_replicates": 10**12}, "limit"),
        ({"between": ("a", "a")}, "two different"),
        ({"between": ("a", "c")}, "'c'"),
        ({"estimand": "nu"}, "'nu'"),
        ({"metric": "empirical_se", "between": ("a", "b")}, "between takes"),
    ],
)
def test_bad_calls_are_refused_before_any_work(change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run_until(STUDY, tmp_path / "out", **ASK | change)
    assert not (tmp_path / "out").exists()


def test_a_column_goes_before_a_measure_of_the_same_name():
    def names(estimand):
        goal = goal_of(STUDY, ["mse", "bias"], 0.1, 400, None, estimand)
        return [target.name for target in settled(goal, STUDY, ["mse"]).targets]

    assert names(None) == ["mse", "bias for mu"] and names("mu") == ["mse for mu", "bias for mu"]


def test_a_sample_stays_a_sample_and_chosen_points_stay_as_they_are():
    sample = replace(STUDY, design=pd.DataFrame({"sd": np.linspace(1, 2, 12)}), sampled=None)
    sample = sample.with_chosen(pd.DataFrame({"sd": [7.0]}), 2)
    begun = first_round(sample, goal_of(sample, "y", 0.1, 400, None, None))
    assert begun.description.sampled == sample.description.sampled == ["sd"]
    assert sorted(begun.layout.counts) == [2] + [30] * 12


@stress
@pytest.mark.filterwarnings("ignore::studies.PrecisionWarning")
def test_workers_and_dask_change_nothing(tmp_path, assert_same):
    from distributed import Client, LocalCluster

    ask = {"metric": ["bias", "coverage"], "mcse": [0.1, 0.02], "max_replicates": 900}
    one, two = (run_until(STUDY, tmp_path / str(n), **ask, n_jobs=n) for n in (1, 2))
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
        remote = run_until(STUDY, tmp_path / "dask", **ask, client=client)
    for other in (two, remote):
        assert_same(one.table, other.table)
        assert one.goal == other.goal
    plain = run(STUDY.with_replicates(one.counts), tmp_path / "1", n_jobs=1)
    assert plain.table.equals(one.table) and plain.goal is None


@stress
def test_a_killed_run_resumes_to_the_same_end(shell, assert_same):
    (shell.folder / "study.py").write_text(FILE)
    (shell.folder / "pause").write_text("0")
    shell.simdoe("run", "study.py", "--out", "calm", "--jobs", 1)
    calm = load(shell.folder / "calm")
    (shell.folder / "pause").write_text("0.01")
    for shards in (2, 5):
        process = shell.start_simdoe("run", "study.py", "--jobs", 2)
        shell.wait_for_shards("out", shards)
        process.kill()
        process.communicate()
        assert command("status", shell.folder / "out") == 3
    (shell.folder / "pause").write_text("0")
    shell.simdoe("run", "study.py", "--jobs", 2)
    resumed = load(shell.folder / "out")
    assert_same(resumed.table, calm.table)
    assert resumed.goal == calm.goal and len(calm.goal.unmet) == 1
    assert calm.goal.shortfall in shell.simdoe("status", "study.py")


@stress
@pytest.mark.filterwarnings("ignore::studies.FailedRowsWarning")
def test_failures_of_every_round_are_retried(tmp_path):
    flag = str(tmp_path / "broken")

    def fragile(x):
        from pathlib import Path

        if x > 1 and Path(flag).exists():
            raise OSError("the disk is away")
        return {"y": x}

    study = replace(STUDY, design=STUDY.design[1:2], methods={"a": fragile}, estimands={})
    (tmp_path / "broken").touch()
    assert run_until(study, tmp_path / "out", **ASK, n_jobs=1).failures()["replicate"].max() > 30
    (tmp_path / "broken").unlink()
    assert run_until(study, tmp_path / "out", **ASK, n_jobs=1, retry_failed=True).failures().empty
