"""Seeds for estimators and data, and what is read from a method's result."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

from estimators import LassoCV, RidgeCV
from studies.store.plans import plan_of
from studies.tasks.fitting import seeded_clone, tuning_of
from studies.tasks.streams import Streams


def seeds(estimator):
    parameters = seeded_clone(estimator, Streams(1, 2, 3)).get_params()
    return {name: v for name, v in parameters.items() if name.endswith("random_state")}


@pytest.mark.parametrize("member", [ExtraTreeRegressor(), LassoCV()])
def test_the_members_of_an_ensemble_have_their_own_seeds(member):
    assert len(set(seeds(VotingRegressor([(str(k), member) for k in range(10)])).values())) == 10


def test_methods_share_their_folds_however_they_are_nested():
    common = seeds(RidgeCV())["random_state"]
    piped = seeds(make_pipeline(PCA(), LassoCV()))
    assert piped["lassocv__random_state"] == common != piped["pca__random_state"]
    search = GridSearchCV(ExtraTreeRegressor(), {}, cv=KFold(shuffle=True))
    assert seeded_clone(search, Streams(1, 2, 3)).cv.random_state == common
    assert search.cv.random_state is None


@given(labels=st.lists(st.sampled_from("abc"), min_size=4, max_size=4), shared=st.booleans())
def test_a_label_changes_no_data(labels, shared):
    from studies import Study

    def data(design, **options):
        options["common_random_numbers"] = ["n"] * shared
        study = Study(design, lambda rng, n: n + rng.random(), {"m": abs}, **options)
        return sorted(map(study.dataset, study.points.index))

    design = pd.DataFrame({"n": [1, 2, 2, 3]})
    assert data(design.assign(tag=labels), labels="tag") == data(design)


@pytest.mark.filterwarnings("ignore")
def test_tuning_values_are_read_from_any_result():
    class Stepwise(BaseEstimator):
        steps, alpha_ = 100, 0.5

    logistic = LogisticRegressionCV(Cs=[3], cv=2).fit(np.arange(8)[:, None], [0, 1] * 4)
    assert tuning_of(logistic)["tuning:C_"] == 3
    assert tuning_of(Stepwise()) == tuning_of(SimpleNamespace(alpha_=0.5)) == {"tuning:alpha_": 0.5}


def test_a_series_keeps_its_labels(make_study):
    study = make_study(methods={"m": lambda x: pd.Series({"low": x.min(), "high": x.max()})})
    point = study.points.index[0]
    x = study.dataset(point)
    assert study.replay(point, 0, "m")[1] == {"low": x.min(), "high": x.max()}


def test_fitting_the_studys_estimator_by_hand_is_no_change(make_study):
    study = make_study(methods={"m": RidgeCV(cv=2)}, metrics={"one": lambda fitted, data: 1})
    before = plan_of(study).methods
    study.methods["m"].fit(np.eye(6), np.arange(6))
    assert plan_of(study).methods == before
