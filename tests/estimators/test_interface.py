"""The estimators as a user meets them: protocol, grids, odd data and bad input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import estimators as est

NAMES = ["Ridge", "Lasso", "ElasticNet", "AdaptiveLasso", "AsymmetricLasso", "NonNegativeLasso"]
TUNED = [getattr(est, f"{name}CV")(random_state=0) for name in NAMES]
EVERY = [getattr(est, name)() for name in NAMES] + TUNED
rng = np.random.default_rng(0)
X = rng.normal(size=(43, 12))
y = X[:, :3] @ [2, -1, 1] + rng.normal(size=43)
X.flags.writeable = y.flags.writeable = False


@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_scikit_learn_protocol(model):
    check_estimator(model, on_skip=None)


def test_data_frames_pipelines_and_groups():
    frame = pd.DataFrame(X).add_prefix("x")
    model = est.LassoCV(random_state=0).fit(frame, pd.Series(y))
    assert list(model.feature_names_in_) == list(frame)
    pipeline = make_pipeline(StandardScaler(), clone(model)).fit(frame, y)
    assert_allclose(pipeline.predict(frame), model.predict(frame), atol=1e-5)
    assert est.RidgeCV(cv=GroupKFold(3)).fit(X, y, np.arange(43) % 6).mse_path_.shape == (100, 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_constants(model):
    flat = clone(model).fit(X, np.full(43, 0.1))
    assert not flat.coef_.any() and flat.intercept_ == pytest.approx(0.1)
    odd = np.c_[X, np.full(43, 0.1), np.arange(43) == 0]
    fitted = clone(model).fit(odd, y)
    assert fitted.coef_[-2] == 0 and np.isfinite(fitted.coef_).all()
    assert np.isfinite(getattr(fitted, "mse_path_", 0)).all()
    assert not clone(model).fit(np.ones((43, 2)), y).coef_.any()


@pytest.mark.parametrize("model", TUNED, ids=repr)
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_shifts_and_scales_change_nothing_else(model, scale):
    plain, moved = clone(model).fit(X, y), clone(model).fit(X + 1e9, y * scale)
    assert moved.alpha_ / scale == pytest.approx(plain.alpha_, rel=1e-5)
    assert_allclose(moved.predict(X + 1e9) / scale, plain.predict(X), atol=1e-4)


@pytest.mark.parametrize("model", TUNED, ids=repr)
def test_the_path_holds_the_fit_and_starts_at_the_null_model(model):
    model = clone(model).set_params(rule="1se").fit(X, y)
    assert model.alpha_ >= model.curve_.alpha_min
    path = model.coefficient_path(X, y)
    assert_allclose(path.coefs[path.alphas == model.alpha_][0], model.coef_, atol=1e-5)
    assert np.abs(path.coefs[0]).max() < (1e-3 if isinstance(model, est.RidgeCV) else 1e-12)
    assert path.coefs[1].any()
    assert_array_equal(clone(model).fit(np.asfortranarray(X), y).mse_path_, model.mse_path_)


def test_the_grid_respects_signs_and_unpenalised_features():
    square = np.array([[1.0, 1], [1, -1]])
    model = est.LassoCV(positive=True, fit_intercept=False, cv=2).fit(square, square @ [1, -1000])
    assert model.alphas_[0] == pytest.approx(1)
    path = est.Lasso(penalty_factor=[0] + [1] * 11).fit(X, y).coefficient_path(X, y)
    assert (
        path.coefs[0, 0]
        and np.abs(path.coefs[0, 1:]).max() < 1e-9 < np.abs(path.coefs[1, 1:]).max()
    )


def test_ties_and_grid_ends():
    tied = est.LassoCV(alphas=[50, 100, 70], cv=KFold(3)).fit(X, y)
    assert tied.alpha_ == 100 and not tied.at_grid_end_
    assert est.LassoCV(eps=0.5, cv=KFold(3)).fit(X, y).at_grid_end_
    assert not est.LassoCV(cv=KFold(3)).fit(X, y).at_grid_end_


@pytest.mark.parametrize("model", [est.Lasso(0.001), est.LassoCV(), est.RidgeCV()], ids=repr)
def test_a_fit_that_has_not_converged_says_so(model):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not clone(model).set_params(max_iter=1).fit(X, y).converged_


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (est.Lasso(-1), "alpha must"),
        (est.Ridge(np.nan), "alpha must"),
        (est.ElasticNet(l1_ratio=[0.1, 0.2]), "one number"),
        (est.ElasticNetCV(l1_ratio=1.5), "l1_ratio must"),
        (est.ElasticNetCV(l1_ratio=[]), "l1_ratio must"),
        (est.AsymmetricLassoCV(tau=1), "tau must"),
        (est.AdaptiveLasso(initial="forest"), "initial must"),
        (est.AdaptiveLassoCV(initial="ols", cv=[(range(9), range(9, 43))]), "more training rows"),
        (est.LassoCV(cv=44), "more folds than rows"),
        (est.LassoCV(cv=1), "cv must"),
        (est.LassoCV(cv=[]), "at least one split"),
        (est.LassoCV(alphas=0.1), "count or a list"),
        (est.LassoCV(alphas=[1, 0]), "alphas must"),
        (est.LassoCV(eps=2), "eps must"),
        (est.LassoCV(rule="2se"), "rule must"),
        (est.Lasso(standardize="no"), "standardize must"),
        (est.Lasso(penalty_factor=[1]), "12 features"),
        (est.Lasso(penalty_factor=[-1] * 12), "negative"),
    ],
)
def test_bad_arguments(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
