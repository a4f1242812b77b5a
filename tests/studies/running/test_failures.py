import ctypes
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from studies import AllTasksFailedError, FailedRowsWarning, load, run


class UnpicklableError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def labelled(rng, fate):
    if fate == "no data":
        raise KeyError("lost")
    return fate, rng.random()


def fragile(data):
    match data[0]:
        case "raises":
            raise UnpicklableError(1, 2)
        case "nan":
            return {"x": np.nan}
        case "masked":
            return {"x": np.ma.masked}
        case "exits":
            sys.exit(0)
        case "dies":
            os._exit(1)
        case "hangs":
            ctypes.PyDLL(None).sleep(600)  # holds the interpreter, as compiled code does
        case "warns":
            warnings.warn("careful", stacklevel=1)
        case "text":
            return {"x": "high"}
        case "forgets":
            return None
        case "undefined":
            return {"x": None}
    return {"x": data[1]}


def test_a_failure_costs_one_method_on_one_data_set(make_study, tmp_path):
    errors = {
        "raises": "UnpicklableError: 1 and 2",
        "nan": "ValueError: 'x' is NaN",
        "masked": "ValueError: 'x' is NaN",
        "exits": "SystemExit",
        "dies": "WorkerDied",
        "hangs": "TimeoutError",
        "text": "TypeError: 'x' must be a number",
        "forgets": "ValueError: The method returned None",
        "no data": "simulate: KeyError",
    }
    study = make_study(
        design=pd.DataFrame({"fate": [*errors, "fine", "warns", "undefined"]}),
        simulate=labelled,
        methods={
            "before": lambda d: {"x": d[1]},
            "fragile": fragile,
            "after": lambda d: {"x": d[1]},
        },
        replicates=1,
        time_limit=2,
    )
    with pytest.warns(FailedRowsWarning, match="11 of 36 rows failed"):
        results = run(study, tmp_path, n_jobs=2)
    table = results.table.set_index(["method", "fate"]).sort_index()
    for fate, start in errors.items():
        assert table.loc[("fragile", fate), "error"].startswith(start)
    for row in table.drop("fragile").drop("no data", level="fate").itertuples():
        assert row.x == study.dataset(row.point)[1]
    assert table["warning"].dropna().to_dict() == {("fragile", "warns"): "UserWarning: careful"}
    summary = results.summary()
    assert summary["failure_rate"].tolist() == [1 / 12, 9 / 12, 1 / 12]
    assert summary["warning_rate"].tolist() == [0, 1 / 12, 0]

    (raised,) = results.failures().query("fate == 'raises'").itertuples()
    assert "in fragile" in raised.traceback
    with pytest.raises(UnpicklableError):
        study.replay(raised.point, raised.replicate, raised.method)


def test_a_study_that_only_fails_stops_early_and_can_be_mended(make_study, tmp_path):
    with pytest.raises(AllTasksFailedError, match=r"Traceback(.|\n)*meen(.|\n)*study.replay"):
        run(make_study(methods={"m": lambda x: x.meen()}, replicates=10**5), tmp_path, n_jobs=1)
    assert load(tmp_path).table.empty
    assert run(make_study(methods={"m": lambda x: x.mean()}), tmp_path, n_jobs=1).missing == 0


@pytest.mark.filterwarnings("ignore::studies.FailedRowsWarning")
def test_failed_rows_are_kept_until_they_are_retried(make_study, tmp_path):
    mended = str(tmp_path / "mended")
    study = make_study(
        methods={"m": lambda x: x.mean() if len(x) > 5 or Path(mended).exists() else np.nan}
    )
    before = run(study, tmp_path, n_jobs=1).table
    Path(mended).touch()
    assert len(run(study, tmp_path).failures()) == 4
    after = run(study, tmp_path, n_jobs=1, retry_failed=True).table
    assert after["error"].isna().all()
    pd.testing.assert_frame_equal(after.query("n > 5"), before.query("n > 5"))
