"""Replicates that differ by point, points that were chosen, and rounds on one set of workers."""

import os

import pandas as pd
import pytest

from analysis import metric_means
from studies import Study, load, run
from studies.running.rounds import Rounds

STUDY = Study(
    pd.DataFrame({"x": [3.0, 1.0, 1.0]}),
    lambda rng, x: x + rng.normal(),
    {"a": lambda value: {"y": value}},
    replicates=[2, 3, 4],
)


@pytest.mark.parametrize("replicates", [[1, 2], [1, 2, 0], [1, 2, 2.5], "3"])
def test_bad_replicates(replicates):
    with pytest.raises(ValueError, match="replicates"):
        Study(STUDY.design, STUDY.simulate, STUDY.methods, replicates=replicates)


def test_rounds_share_workers_and_see_only_their_own_rows(tmp_path):
    methods = {"a": lambda value: {"y": value, "process": os.getpid()}}
    first = Study(STUDY.design, STUDY.simulate, methods, replicates=STUDY.replicates)
    second = first.with_replicates(pd.Series(6, first.ids[:1]))
    third = second.with_chosen(pd.DataFrame({"x": [1.0, 50.0, 50.0]}), [1, 2, 3])
    with Rounds(tmp_path, n_jobs=1) as rounds:
        *earlier, last = [rounds.compute(study).table for study in (first, second, third)]
        assert rounds.compute(first).table.equals(earlier[0])
        rounds.compute(third)
    assert [table["point"].value_counts()[first.ids].tolist() for table in (*earlier, last)] == [
        [2, 3, 4],
        [6, 3, 4],
        [6, 3, 4],
    ]
    assert last["process"].nunique() == 1 and not last["y"].duplicated().any()
    assert last[last["chosen_by_results"]].groupby("x").size().to_dict() == {1: 1, 50: 5}
    assert (loaded := load(tmp_path)).table.equals(last) and loaded.missing == 0
    assert loaded.factors == ["x"]
    pd.testing.assert_frame_equal(metric_means(last, "y"), metric_means(earlier[1], "y"))

    assert run(first, tmp_path, n_jobs=1).table.equals(earlier[0])
    assert load(tmp_path, everything=True).table.equals(last)
