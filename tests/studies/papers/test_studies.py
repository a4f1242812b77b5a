"""The ready-made studies from end to end."""

from argparse import Namespace
from dataclasses import replace

import pandas as pd
import pytest

from studies import (
    Report,
    Results,
    asymmetric_lasso,
    events_per_variable,
    model_selection,
    oracle_inequality,
    run,
)
from studies.papers.asymmetric import NEGATIVE, POSITIVE, beside_published


def replayed(study, folder, **_):
    """What `run` gives, without the seconds that its workers take to start."""
    rows = [
        {"point": point, "replicate": replicate, "method": method, **factors}
        | study.replay(point, replicate, method)[1]
        for point, factors in study.points.to_dict("index").items()
        for replicate in range(study.replicates)
        for method in study.methods
    ]
    table = pd.DataFrame(rows).assign(seconds=0.0, warning=None, error=None)
    names = (list(study.points), list(study.metrics), list(study.methods))
    return Results(table, *names, replicates=study.replicates)


@pytest.fixture(params=["quick", pytest.param("whole", marks=pytest.mark.calibration)])
def depth(request, monkeypatch):
    """The quick version works in this process, and builds its figures without rendering them."""
    if request.param == "quick":
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
        for module in (asymmetric_lasso, events_per_variable, model_selection, oracle_inequality):
            monkeypatch.setattr(module, "run", replayed)


def run_main(module, folder, replicates):
    module.main(Namespace(replicates=replicates, seed=1, jobs=1, out=folder))
    page = (folder / "report.html").read_text("utf-8")
    assert not any(gap in page for gap in (" nan", ">nan", "±nan"))
    return lambda name: pd.read_csv(folder / f"{name}.csv")


def test_asymmetric_lasso(tmp_path, depth):
    read = run_main(asymmetric_lasso, tmp_path, replicates=2)
    assert all(read(name).error.isna().all() for name in ("signs", "comparison", "negation"))
    assert len(read("report-tables/table-S1")) == len(read("report-tables/table-S2")) == 12
    assert len(read("report-tables/table-S3-errors")) == 16
    lasso = read("negation").query("method == 'lasso'")
    drawn, negated = (rows.alpha_.tolist() for _, rows in lasso.groupby("negated"))
    assert drawn == pytest.approx(negated)


def test_model_selection(tmp_path, depth):
    read = run_main(model_selection, tmp_path, replicates=2)
    assert read("sparse").error.isna().all() and read("dense").error.isna().all()
    verdicts = read("report-tables/verdicts")
    assert len(verdicts) == 9 * 12
    assert (verdicts.verdict == "undecided").mean() > 0.9


def test_oracle_inequality(tmp_path, monkeypatch, depth):
    full = oracle_inequality.declare(replicates=5, seed=1)
    narrow = replace(full, design=full.design.query("p == 50"))
    monkeypatch.setattr(oracle_inequality, "declare", lambda *_: narrow)
    read = run_main(oracle_inequality, tmp_path, replicates=5)
    rates = read("report-tables/frequencies").set_index("A")
    assert rates["Ω₀"][[1, 4]].tolist() == [0, 1]
    assert (rates.loc[4, ["oracle_inequality", "intermediate", "asymmetric"]] == 1).all()
    # On an orthogonal design with large coefficients, the middle step is loose by a factor of 3.
    assert read("report-tables/looseness").step_slack.between(2.5, 3.5).all()


@pytest.mark.calibration
def test_tables_s1_and_s2_are_reproduced(tmp_path):
    results = run(asymmetric_lasso.declare(replicates=500, seed=1)["signs"], tmp_path)
    cells = beside_published(results, "signs").query("measure != 'tau_'")
    assert len(cells) == 144
    assert (cells["mean"] - cells.published).abs().mean() < 0.08
    rates = cells.pivot(index=["method", "correlation", "sigma"], columns="measure", values="mean")
    lead = rates[POSITIVE].mean(axis=1) - rates[NEGATIVE].mean(axis=1)
    assert (lead["τ = 0.05"] > 0).all() and (lead["τ = 0.95"] < 0).all()


def test_events_per_variable(tmp_path, monkeypatch, depth):
    levels = {"events": [10, 20], "p": [2, 8], "prevalence": [0.25, 0.5], "auc": [0.85]}
    monkeypatch.setattr(events_per_variable, "LEVELS", levels)
    # The automatic sections have tests of their own, and take most of the time.
    monkeypatch.setattr("studies.papers.events.build_report", lambda _, title: Report(title))
    read = run_main(events_per_variable, tmp_path, replicates=4)
    rows = read("results")
    assert rows.error.isna().all()
    assert 0 < rows.MAPE.isna().sum() == (rows.separated_ == 1).sum()
    assert len(read("report-tables/losses")) == 4 * 4 * 4
