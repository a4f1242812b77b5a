"""Weights, offsets and validation sets on their way from the data to an estimator."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from studies import metrics
from studies.tasks.fitting import fit_to, tuning_of

RNG = np.random.default_rng(1)
X, X_VAL = RNG.normal(3, 2, (2, 20, 2))
Y, WEIGHTS, OFFSET = RNG.random((3, 20))
PLAIN = {"X": X, "y": Y}
VALIDATION = {"X_val": X_VAL, "y_val": -Y}


class Listener(BaseEstimator):
    def __init__(self, cv=5):
        self.cv = cv

    def fit(
        self, X, y, sample_weight=None, offset=None, X_val=None, y_val=None,
        sample_weight_val=None, offset_val=None,
    ):  # fmt: skip
        self.heard_ = {n: v for n, v in locals().items() if v is not None and v is not self}
        return self

    def predict(self, X, offset=0):
        return X[:, 0] + offset


class Deaf(BaseEstimator):
    def fit(self, X, y, **ignored):
        return self


@pytest.mark.parametrize("form", [dict, SimpleNamespace])
@pytest.mark.parametrize("routing", [False, True])
def test_everything_reaches_the_last_step_of_a_nested_pipeline(form, routing):
    rows = {"sample_weight": WEIGHTS, "offset": OFFSET, "sample_weight_val": Y, "offset_val": -Y}
    last = Listener("validation")
    pipeline = make_pipeline(StandardScaler(), "passthrough", make_pipeline(PCA(), last))
    with config_context(enable_metadata_routing=routing):
        fit_to(pipeline, form(**PLAIN, **VALIDATION, **rows))
    front = make_pipeline(StandardScaler(), PCA()).fit(X, standardscaler__sample_weight=WEIGHTS)
    expected = rows | {
        "X": front.transform(X),
        "y": Y,
        "X_val": front.transform(X_VAL),
        "y_val": -Y,
    }
    assert last.heard_.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(last.heard_[name], value)
    test = form(X_test=X_VAL, y_test=expected["X_val"][:, 0] + OFFSET, offset_test=OFFSET)
    assert metrics.mse(pipeline, test) == pytest.approx(0)


def test_only_what_applies_is_passed():
    fit_to(listener := Listener(), PLAIN | VALIDATION | {"offset": 3, "sample_weight": None})
    assert listener.heard_.keys() == PLAIN.keys()
    with pytest.warns(UserWarning, match=r"offset is not used: it has the shape \(2,\)"):
        fit_to(listener, PLAIN | {"offset": [1, 2]})
    assert listener.heard_.keys() == PLAIN.keys()


def test_a_search_passes_weights_on():
    fit_to(search := GridSearchCV(Ridge(), {}, cv=2), PLAIN | {"sample_weight": WEIGHTS})
    np.testing.assert_allclose(search.best_estimator_.coef_, Ridge().fit(X, Y, WEIGHTS).coef_)


@pytest.mark.parametrize(
    ("estimator", "parts", "message"),
    [
        (KNeighborsRegressor(), {"sample_weight": WEIGHTS}, "function of the data"),
        (Deaf(), {"sample_weight": WEIGHTS}, "Deaf.fit does not take"),
        (GridSearchCV(Deaf(), {}), {"sample_weight": WEIGHTS}, "GridSearchCV.fit does not take"),
        (make_pipeline(PCA(), Ridge()), {"offset": OFFSET}, "offset, which Ridge.fit"),
        (make_pipeline(Deaf(), Listener()), {"offset": OFFSET}, "Deaf has no transform"),
        (Listener("validation"), {}, "n_val="),
        (Listener("validation"), VALIDATION | {"offset": OFFSET}, "an offset_val too"),
    ],
)
def test_nothing_is_dropped_in_silence(estimator, parts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_to(estimator, PLAIN | parts)


def test_a_study_uses_them(make_study):
    study = make_study(
        simulate=lambda rng, **point: PLAIN | {"sample_weight": WEIGHTS},
        methods={"m": Ridge()},
        metrics={"size": metrics.model_size},
    )
    fitted, _ = study.replay(study.points.index[0], 0, "m")
    np.testing.assert_allclose(fitted.coef_, Ridge().fit(X, Y, WEIGHTS).coef_)


def test_separation_is_recorded():
    assert tuning_of(SimpleNamespace(separated_=True)) == {"tuning:separated_": 1.0}
