"""`replicates="auto"` through the runner and the report."""

import pandas as pd
import pytest

import doe
from studies import ratio_pilot, write_ratio_report
from studies.pilot_ratio import main, parser

stress = pytest.mark.stress
SETTINGS = doe.constant_ratio({"mean": 1.0, "sd": 2.0}, [1, 3, 10, 30, 100])


def simulate(rng, mean, sd, n=20):
    return rng.normal(mean, sd, size=n)


def statistics(x):
    return {"t": x.mean() / x.std(ddof=1) * len(x) ** 0.5, "average": x.mean()}


def pilot(folder, **options):
    given = {"responses": "t", "replicates": "auto", "same_numbers": 0, "n_jobs": 1} | options
    return ratio_pilot(simulate, {"m": statistics}, settings=SETTINGS, folder=folder, **given)


def test_a_plain_difference_ends_at_the_first_look(tmp_path):
    found = pilot(tmp_path, responses=None)
    assert (found.verdict, found.stopped, found.level) == ("different", "verdict", 0.999)
    assert len(found.data) == 5 * 50 and found.looks["verdict"].count() == 1
    assert "at look 1 of at most 6, with 50 data sets" in found.decision
    assert "one-sided at 99.9%" in str(found)


@pytest.mark.parametrize(
    "options",
    [
        {"replicates": "automatic"},
        {"replicates": 10, "max_replicates": 20},
        {"max_replicates": 0},
        {"max_replicates": 2.5},
        {"max_replicates": 1},
    ],
)
def test_bad_sizes_are_refused_before_any_work(options, tmp_path):
    with pytest.raises(ValueError, match="replicates"):
        pilot(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@stress
def test_a_growing_hypercube_resumes_on_any_workers(tmp_path, assert_same):
    space = {"n": doe.Integer(10, 400)}
    whole = pilot(tmp_path / "a", design=space, n_jobs=2)
    assert whole.stopped == "verdict" and whole.results.replicates == 1
    assert whole.tests["independent_unit"][0] == "block" and len(whole.data) > 5 * 50
    # Half of the shards go, as a kill between looks would leave the folder.
    shards = sorted(tmp_path.glob("a/shards/*"))
    for shard in shards[len(shards) // 2 :]:
        shard.unlink()
    again = pilot(tmp_path / "a", design=space, n_jobs=1)
    assert_same(again.results.table, whole.results.table)
    pd.testing.assert_frame_equal(again.tests, whole.tests)


@stress
def test_the_report_states_the_cap_and_the_level(tmp_path):
    found = pilot(tmp_path / "run", max_replicates=70, same_numbers=3)
    assert found.stopped == "cap" and found.looks["replicates"].tolist() == [50, 70]
    page = write_ratio_report(found, tmp_path / "report.html").read_text("utf-8")
    assert "reached its cap of 70 data sets" in page
    assert "one-sided 95.1% bounds" in page and "one-sided 95% bounds" not in page
    assert pd.read_csv(tmp_path / "verdicts.csv")["level"].tolist() == [0.951]


@stress
def test_the_command_takes_auto(tmp_path, capsys):
    options = ["--pilot=3", "--replicates=auto", "--max-replicates=2", "--jobs=1"]
    main(parser.parse_args([*options, f"--out={tmp_path}"]))
    assert "reached its cap of 2 data sets" in capsys.readouterr().out
