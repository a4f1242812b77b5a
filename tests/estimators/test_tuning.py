"""Weights, offsets, validation sets and the grid that goes on, for every kind of outcome."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import estimators as est
from estimators._grids import follow_down
from studies.metrics import mse
from studies.models import block_regression
from tests.estimators.family_answers import NAMES, problem

GAUSSIAN = ["Ridge", "Lasso", "ElasticNet", "AsymmetricLasso", "NonNegativeLasso", "RelaxedLasso"]
TUNED = [("gaussian", name) for name in GAUSSIAN] + list(NAMES.items())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        est.LogisticNet(0.01),
        est.PoissonNet(0.01),
        est.LogisticNetCV(cv=3, random_state=0),
        est.PoissonNetCV(cv=3, random_state=0),
        est.RelaxedLassoCV(alphas=10, cv=3, random_state=0),
        est.FirthLogistic(),
    ],
    ids=repr,
)
def test_scikit_learn_protocol(model):
    no_estimate = ["check_sample_weight_equivalence_on_dense_data"] * (
        not hasattr(model, "positive")
    )
    expected = dict.fromkeys(no_estimate, "Firth's has none for more features than rows")
    check_estimator(model, on_skip=None, expected_failed_checks=expected)


@pytest.mark.parametrize(("family", "name"), TUNED)
@pytest.mark.parametrize("standardize", [True, False])
def test_whole_weights_are_repeated_rows(family, name, standardize):
    X, y, _, offset, fold = problem(family, "plain")
    counts = np.arange(len(X)) % 7 % 4
    rows = np.repeat(np.arange(len(X)), counts)
    model = getattr(est, f"{name}CV")(alphas=12, standardize=standardize, tol=1e-16)
    weighted = clone(model).set_params(cv=PredefinedSplit(fold))
    weighted.fit(X, y, sample_weight=counts, offset=offset)
    model.set_params(cv=PredefinedSplit(fold[rows])).fit(X[rows], y[rows], offset=offset[rows])
    assert_allclose(weighted.curve_.mean, model.curve_.mean, rtol=1e-6)
    assert_allclose(weighted.coef_, model.coef_, atol=1e-8)
    path = weighted.coefficient_path(X, y, sample_weight=counts, offset=offset)
    assert_allclose(path.coefs[path.alphas == weighted.alpha_][0], model.coef_, atol=1e-8)


def test_the_adaptive_lasso_starts_from_the_weighted_fit():
    X, y, weights, *_ = problem("gaussian", "plain")
    model = est.AdaptiveLasso(0.01, initial="ols", standardize=False).fit(X, y, weights)
    root = np.sqrt(weights)
    start = np.linalg.lstsq(np.c_[X, np.ones(len(X))] * root[:, None], y * root)[0][:-1]
    assert_allclose(model.weights_, 1 / np.abs(start))
    tuned = est.AdaptiveLassoCV(random_state=0)
    once, scaled = (clone(tuned).fit(X, y, sample_weight=k * weights) for k in (1, 1000))
    assert_allclose(once.coef_, scaled.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "name", "error"),
    [
        ("gaussian", "Lasso", mean_squared_error),
        ("binomial", "LogisticNet", lambda *given, **options: 2 * log_loss(*given, **options)),
        ("poisson", "PoissonNet", mean_poisson_deviance),
    ],
)
def test_a_validation_set_chooses_the_penalty_and_does_nothing_else(family, name, error):
    X, y, w, offset, _ = problem(family, "plain")
    a, b = slice(80), slice(80, None)
    model = getattr(est, f"{name}CV")(cv="validation", alphas=8, eps=0.05, tol=1e-16)
    held_out = {"X_val": X[b], "y_val": y[b], "sample_weight_val": w[b], "offset_val": offset[b]}
    model.fit(X[a], y[a], sample_weight=w[a], offset=offset[a], **held_out)
    fits = [getattr(est, name)(alpha).fit(X[a], y[a], w[a], offset[a]) for alpha in model.alphas_]
    predictions = [getattr(fit, "predict_proba", fit.predict)(X[b], offset[b]) for fit in fits]
    errors = [error(y[b], each, sample_weight=w[b]) for each in predictions]
    assert_allclose(model.curve_.mean, errors, rtol=1e-6)
    assert_allclose(model.coef_, fits[np.argmin(errors)].coef_, atol=1e-6)
    assert model.curve_.se.all()


def test_the_default_grid_goes_on_while_the_error_falls():
    errors = []
    for seed in range(3):
        data = block_regression(seed, n=300, p=330, phi=0.9, eta=3, rho=0.3, n_test=2000)
        fixed, default, long = fits = [
            est.LassoCV(random_state=0, **grid).fit(data.X, data.y)
            for grid in ({"alphas": 100}, {}, {"eps": 1e-4})
        ]
        assert len(fixed.alphas_) == len(long.alphas_) == 100
        assert (len(default.alphas_) > 100) == (fixed.alpha_ <= fixed.alphas_[-6])
        assert_allclose(default.alphas_[:100], fixed.alphas_)
        errors.append([mse(fit, data) for fit in fits])
    fixed, default, long = np.mean(errors, axis=0)
    assert default == pytest.approx(long, rel=0.05) and fixed > 1.3 * default


def test_shapes_that_stop_early_repeat_their_last_penalty():
    X = np.random.default_rng(0).normal(size=(40, 60))
    model = est.ElasticNetCV(l1_ratio=[0, 1], random_state=0).fit(X, X[:, 0])
    ridge, lasso = model.alphas_
    assert np.all(ridge[99:] == ridge[99]) and np.all(np.diff(lasso) < 0)
    assert model.curve_.mean[-1] < 1e-6 * model.curve_.mean[0]  # without noise it falls for ever
    assert model.at_grid_end_ and np.isfinite(model.mse_path_).all()


def test_any_two_labels_data_frames_and_pipelines():
    X, y, *_ = problem("binomial", "plain")
    frame, words = pd.DataFrame(X).add_prefix("x"), pd.Series(np.where(y, "ill", "well"))
    plain = est.LogisticNetCV(cv=StratifiedKFold(4)).fit(X, y)
    pipeline = make_pipeline(StandardScaler(), clone(plain)).fit(frame, words)
    assert list(pipeline.classes_) == ["ill", "well"]
    assert_allclose(pipeline.predict_proba(frame), plain.predict_proba(X)[:, ::-1], atol=1e-6)
    assert_array_equal(pipeline.predict(frame) == "ill", plain.predict(X))


def test_survival_outcomes_in_each_form():
    X, y, *_ = problem("cox", "tied times")
    model = est.CoxNetCV(random_state=0).fit(X, y)
    structured = np.rec.fromarrays([y[:, 1] == 1, y[:, 0]], names="status,days")
    for form in (structured, pd.DataFrame({"time": y[:, 0], "event": y[:, 1] == 1}), y.tolist()):
        assert_array_equal(clone(model).fit(X, form).coef_, model.coef_)
    assert model.intercept_ == 0 and "fit_intercept" not in model.get_params()
    pipeline = make_pipeline(StandardScaler(), est.CoxNetCV(cv=StratifiedKFold(3)))
    assert cross_val_score(pipeline, X, structured, cv=2).min() > 0.6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("family", "name"), NAMES.items())
def test_two_events_are_enough_and_constant_features_are_left_out(family, name):
    X = np.c_[problem(family, "plain").X[:, :3], np.full(120, 0.1)]
    y = np.isin(np.arange(120), [3, 4])
    y = np.c_[np.arange(120), y] if family == "cox" else y
    for seed in range(10):
        model = getattr(est, f"{name}CV")(l1_ratio=[0, 1], random_state=seed).fit(X, y)
        assert np.isfinite(model.deviance_path_).all() and model.coef_[-1] == 0


def test_a_constant_count_is_its_own_mean():
    X = problem("poisson", "plain").X
    assert_allclose(est.PoissonNetCV(random_state=0).fit(X, np.full(120, 3)).predict(X), 3)


ONE_EVENT, TIMES = np.arange(120) == 0, np.arange(120.0)


@pytest.mark.parametrize(
    ("model", "y", "given", "message"),
    [
        (est.LogisticNet(), np.ones(120), {}, "only one class"),
        (est.FirthLogistic(), ONE_EVENT, {"sample_weight": ~ONE_EVENT}, "only one class"),
        (est.LogisticNetCV(), TIMES % 3, {}, "has 3 labels"),
        (est.LogisticNetCV(), ONE_EVENT, {}, "training set of some fold has only one class"),
        (est.PoissonNetCV(), ONE_EVENT, {}, "training set of some fold has only zero counts"),
        (est.CoxNetCV(), np.c_[TIMES, ONE_EVENT], {}, "training set of some fold has no events"),
        (est.PoissonNet(), TIMES - 1, {}, "negative.*row 0"),
        (est.PoissonNet(), 0 * TIMES, {}, "only zero counts"),
        (est.CoxNet(), TIMES, {}, "two columns"),
        (est.CoxNet(), np.c_[ONE_EVENT, TIMES], {}, "event in row 2 is 2"),
        (est.CoxNet(), np.c_[-TIMES, ONE_EVENT], {}, "at least 0"),
        (est.CoxNet(), np.c_[TIMES, 0 * TIMES], {}, "no events"),
        (est.Lasso(), TIMES, {"sample_weight": TIMES - 1}, "no negative"),
        (est.PoissonNet(), TIMES, {"offset": TIMES[1:]}, "each of the 120 rows"),
        (est.PoissonNet(), TIMES, {"offset": np.where(ONE_EVENT, -np.inf, 0)}, "finite"),
        (est.LassoCV(cv="validation"), TIMES, {}, "needs fit"),
        (est.LassoCV(cv="holdout"), TIMES, {}, "'validation'"),
        (est.LassoCV(), TIMES, {"X_val": [[1]], "y_val": [1]}, "cv='validation'"),
        (est.RelaxedLassoCV(gamma=2), TIMES, {}, "from 0 to 1"),
    ],
)
def test_bad_data(model, y, given, message):
    with pytest.raises(ValueError, match=message):
        model.fit(problem("gaussian", "plain").X, y, **given)


def test_an_offset_is_needed_in_both_fit_and_prediction():
    X, y, _, offset, _ = problem("poisson", "plain")
    with pytest.raises(ValueError, match="pass offset"):
        est.PoissonNet().fit(X, y, offset=offset).predict(X)
    with pytest.raises(ValueError, match="without an offset"):
        est.PoissonNet().fit(X, y).predict(X, offset)


def test_firth_refuses_dependent_features():
    X, y, *_ = problem("binomial", "plain")
    with pytest.raises(ValueError, match="linearly dependent"):
        est.FirthLogistic().fit(np.c_[X, X[:, 0] + X[:, 1]], y)
    with pytest.raises(ValueError, match="a row for each"):
        est.FirthLogistic().fit(X[:10], y[:10])


def test_a_wiggle_at_the_end_does_not_stop_a_falling_curve():
    def errors_of(shapes, grids, tol):
        errors = 1 + 100 * grids[..., None]
        errors[:, 98:100] *= 1.05
        return errors

    grids, _ = follow_down(np.geomspace(1, 0.01, 100)[None], np.ones(1), 1e-7, errors_of)
    assert grids.min() < 1e-4
