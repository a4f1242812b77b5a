"""Each metric stands alone, and can be added, mended or dropped in the same folder."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import estimators
from studies import FailedRowsWarning, RefitWarning, Study, build_report, load, metrics, run
from studies.models import (
    linear_regression,
    logistic_regression,
    poisson_regression,
    survival_regression,
)
from studies.running import recording
from studies.store.folder import Store
from studies.tasks.kept_fits import NotKept, keep, restored

pytestmark = pytest.mark.filterwarnings("ignore::studies.HiddenRowsWarning")


def first(fitted, x):
    return x[0]


def root(fitted, x):
    return np.nan if x[0] < 0 else x[0] ** 0.5


def test_an_error_costs_its_own_cell(make_study, tmp_path):
    def method(x):
        return {"estimate": x.mean(), "sign": x[0] if x[0] > 0 else np.nan, "name": "text"}

    def vandal(fitted, x):
        x[:], fitted["estimate"] = 0, 0
        return np.random.random()  # noqa: NPY002

    measures = {
        "vandal": vandal,
        "raises": lambda fitted, x: 1 / int(x[0] > 0),
        "ends": lambda fitted, x: [root(fitted, x), x[1]],
        "first": first,
        "global": lambda fitted, x: np.random.random() + 0 * fitted["estimate"],  # noqa: NPY002
    }
    study = make_study(methods={"m": method}, metrics=measures, replicates=10)
    with pytest.warns(FailedRowsWarning, match="30 of 30 rows lost a value"):
        results = run(study, tmp_path, n_jobs=1)
    table, lost = results.table, results.failures()
    data = [study.dataset(row.point, row.replicate) for row in table.itertuples()]
    negative = np.array([x[0] < 0 for x in data])
    assert table["error"].isna().all() and table["global"].equals(table["vandal"])
    assert table["first"].tolist() == [x[0] for x in data]
    assert [ends[1] for ends in table["ends"]] == [x[1] for x in data]
    for name in ("sign", "raises", "ends"):
        assert lost.index[lost["metric"] == name].tolist() == np.flatnonzero(negative).tolist()
    assert table["raises"].isna().tolist() == table["sign"].isna().tolist() == negative.tolist()
    assert table["metric_error"][negative].str.contains("raises: ZeroDivisionError").all()
    assert lost.query("metric == 'raises'")["traceback"].str.contains("<lambda>").all()
    assert results.summary()["lost_values"].item() == 30 + 3 * negative.sum()


@pytest.mark.filterwarnings("ignore::studies.FailedRowsWarning", "ignore::studies.RefitWarning")
def test_metrics_come_and_go_and_touch_no_other_column(make_study, assert_same, tmp_path):
    def mended(fitted, x):
        return abs(x[0]) ** 0.5

    def study(**measures):
        return make_study(methods={"m": lambda x: x}, metrics=measures)

    before = run(study(root=root), tmp_path / "one", n_jobs=1).table
    assert before["error"].notna().any()  # its only value is lost
    for number, measures in enumerate([{"root": root, "first": first}, {"root": mended}, {}]):
        table = run(study(**measures), tmp_path / "one", n_jobs=1).table
        assert_same(table, run(study(**measures), tmp_path / str(number), n_jobs=1).table)
        assert not measures or table["seconds"].equals(before["seconds"])
    assert set(load(tmp_path / "one", everything=True).metrics) == {"root", "first", "value"}


@pytest.mark.filterwarnings("ignore::studies.RefitWarning")
def test_a_first_metric_keeps_the_value_and_spares_a_methods_own_column(make_study, tmp_path):
    methods = {"plain": np.mean, "own": lambda x: {"first": -1.0}}
    run(make_study(methods=methods), tmp_path, n_jobs=1)
    half = run(
        make_study(methods=methods, metrics={"first": first}), tmp_path, n_jobs=1, shard=(1, 2)
    )
    assert (half.missing, half.unmeasured) == (0, 6)
    assert "unfinished" in build_report(half).findings[0]
    table = run(
        make_study(methods=methods, metrics={"first": first}, replicates=5), tmp_path, n_jobs=1
    ).table
    assert table.groupby("method")["value"].count().to_dict() == {"own": 0, "plain": 15}
    assert table["first"].notna().all() and set(table.query("method == 'own'")["first"]) == {-1}


@pytest.fixture
def regression(tmp_path):
    log = str(tmp_path / "fits.log")

    class Counted(LinearRegression):
        def fit(self, X, y):
            with Path(log).open("a") as file:
                file.write("x")
            self.residuals_ = np.tile(y, 9)
            return super().fit(X, y)

    def make(measures, **methods):
        methods = {"counted": Counted(), "lasso": estimators.LassoCV(cv=3), **methods}
        design = pd.DataFrame({"n": [30], "p": [6], "s": [2]})
        return Study(design, linear_regression, methods, measures, replicates=40)

    make.fits = lambda: len(Path(log).read_text())
    return make


def test_linear_models_are_not_fitted_again_and_others_say_so(regression, assert_same, tmp_path):
    others = {
        "tree": DecisionTreeRegressor(),
        "piped": make_pipeline(StandardScaler(), estimators.RidgeCV()),
    }
    run(regression({"mse": metrics.mse}, **others), tmp_path / "run", n_jobs=1)
    more = {"mse": metrics.mse, "tpr": metrics.tpr, "r2": lambda f, d: f.score(d.X_test, d.y_test)}
    fits = regression.fits()
    with pytest.warns(RefitWarning, match="fitted again: 'tree' on 40 data sets. Their"):
        added = run(regression(more, **others), tmp_path / "run", n_jobs=1)
    assert regression.fits() - fits < 4
    assert_same(added.table, run(regression(more, **others), tmp_path / "whole", n_jobs=1).table)

    more["left out"] = lambda fitted, data: np.sum(getattr(fitted, "residuals_", 0))
    with pytest.warns(RefitWarning, match="'counted' on 40"):
        table = run(regression(more, **others), tmp_path / "run", n_jobs=1).table
    assert (table.query("method == 'counted'")["left out"] != 0).all()


def test_an_estimator_that_edits_its_data_is_fitted_again_in_every_shard(
    regression, assert_same, tmp_path
):
    editing = {"edits": LinearRegression(copy_X=False)}
    run(regression({"mse": metrics.mse}, **editing), tmp_path / "run", n_jobs=1)
    study = regression({"centre": lambda fitted, data: data.X[0, 0]}, **editing)
    for shard in (1, 2):
        with pytest.warns(RefitWarning, match="again: 'edits' on 20"):
            table = run(study, tmp_path / "run", n_jobs=1, shard=(shard, 2)).table
    assert_same(table, run(study, tmp_path / "whole", n_jobs=1).table)


def test_kept_fits_have_a_bound(regression, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "ROOM_FOR_FITS", 3000)
    run(regression({"mse": metrics.mse}), tmp_path, n_jobs=1)
    (kept,) = Store(tmp_path).rows("fits").values()
    assert 0 < sum(map(len, kept["fit"].to_pylist())) <= 3000
    with pytest.warns(RefitWarning):
        table = run(regression({"tpr": metrics.tpr}), tmp_path, n_jobs=1).table
    assert table["tpr"].notna().all()


@pytest.mark.parametrize(
    "name", [n for n in estimators.__all__ if hasattr(getattr(estimators, n), "fit")]
)
def test_each_of_our_estimators_is_restored_exactly(name):
    make = getattr(estimators, name)
    data = linear_regression(0, n=40, p=50, s=3)
    for word, model in (
        ("Logistic", logistic_regression),
        ("Poisson", poisson_regression),
        ("Cox", survival_regression),
    ):
        if word in name:
            data = model(0, n=60, p=4, signal=1)
    with warnings.catch_warnings(action="ignore"):
        fitted = make().fit(data.X, data.y)
    again = restored(make(), keep(fitted))
    np.testing.assert_array_equal(again.predict(data.X_test), fitted.predict(data.X_test))


def test_a_classifier_keeps_its_labels_and_what_is_dropped_is_not_just_absent():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    fitted = LogisticRegression().fit(X, pd.Series(["no", "yes"] * 20, dtype=object))
    fitted.history_ = [1, 2]
    again = restored(LogisticRegression(), keep(fitted))
    assert again.predict(X).tolist() == fitted.predict(X).tolist()
    assert not hasattr(again, "never_")
    with pytest.raises(NotKept):
        hasattr(again, "history_")
