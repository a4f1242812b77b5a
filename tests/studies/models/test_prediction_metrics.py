from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit, xlogy
from sklearn import metrics as reference
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from estimators import LogisticNet
from studies import metrics
from studies.models import (
    linear_regression,
    logistic_regression,
    poisson_regression,
    survival_regression,
)

CALIBRATION = [metrics.calibration_intercept, metrics.calibration_slope]
OF_RISKS = [metrics.brier, metrics.deviance, *CALIBRATION]
BINARY = [metrics.auc, *OF_RISKS, metrics.mape]
DATA = logistic_regression(1, 150, 4, prevalence=0.3, auc=0.8, rho=0.5, n_test=300)
BARE = {"X_test": DATA.X_test, "y_test": DATA.y_test}


class Linear:
    """predict gives link(a + X·b + offset). Without `shows`, it hides its coefficients."""

    def __init__(self, b, a=0.0, link=lambda eta: eta, shows=True):
        self.b, self.a, self.link = np.array(b, dtype=float), a, link
        if shows:
            self.coef_ = self.b

    def predict(self, X, offset=0):
        return self.link(self.a + X @ self.b + offset)


def values(chosen, fitted, data):
    return [metric(fitted, data) for metric in chosen]


def calibration(family, y, eta, offset=0, **options):
    zeros = np.zeros(len(y))
    level = sm.GLM(y, zeros + 1, family, offset=eta, **options)
    line = sm.GLM(y, sm.add_constant(eta - offset), family, offset=zeros + offset, **options)
    return [level.fit(tol=1e-12).params[0], line.fit(tol=1e-12).params[1]]


def by_libraries(y, risks, weights=None):
    eta = logit(np.clip(risks, 2**-52, 1 - 2**-52))
    return [
        reference.roc_auc_score(y, risks, sample_weight=weights),
        reference.brier_score_loss(y, risks, sample_weight=weights),
        2 * reference.log_loss(y, risks, sample_weight=weights),
        *calibration(sm.families.Binomial(), y, eta, var_weights=weights),
    ]


@pytest.mark.parametrize("labels", [(0, 1), ("case", "control"), (False, True), (-1, 7)])
@pytest.mark.parametrize(
    "model", [LogisticRegression(), GaussianNB(), make_pipeline(StandardScaler(), GaussianNB())]
)
def test_drawn_outcomes_match_scikit_learn_and_statsmodels(model, labels):
    fitted = model.fit(DATA.X, np.take(labels, DATA.y))
    data = SimpleNamespace(X_test=DATA.X_test, y_test=np.take(labels, DATA.y_test))
    expected = by_libraries(DATA.y_test, fitted.predict_proba(DATA.X_test)[:, 1])
    assert values(BINARY[:-1], fitted, data) == pytest.approx(expected, abs=1e-8)
    assert metrics.concordance(fitted, data) == pytest.approx(expected[0])


def test_risks_of_exactly_0_and_1_are_clipped_and_ties_count_half():
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(DATA.X, DATA.y)
    risks = tree.predict_proba(DATA.X_test)[:, 1]
    assert (risks.min(), risks.max()) == (0, 1)
    *found, intercept, slope = values(BINARY[:-1], tree, BARE)
    eta = logit(np.clip(risks, 2**-52, 1 - 2**-52))
    assert found[0] == pytest.approx(reference.roc_auc_score(DATA.y_test, risks))
    assert found[2] == pytest.approx(2 * reference.log_loss(DATA.y_test, risks))
    assert expit(intercept + eta).mean() == pytest.approx(DATA.y_test.mean())
    assert slope == pytest.approx(sm.Logit(DATA.y_test, sm.add_constant(eta)).fit().params[1])


@pytest.mark.parametrize("data", [DATA, BARE])
def test_the_order_of_the_classes_does_not_matter(data):
    fitted = LogisticRegression().fit(DATA.X, DATA.y)
    turned = LogisticRegression().fit(DATA.X, 1 - DATA.y)
    turned.classes_ = np.array([1, 0])
    for metric in BINARY[:-1]:
        assert metric(turned, data) == pytest.approx(metric(fitted, data))
    np.testing.assert_allclose(metrics.bias(turned, DATA), metrics.bias(fitted, DATA))


def test_a_decision_function_gives_the_auc_alone():
    fitted = LinearSVC().fit(DATA.X, DATA.y)
    expected = reference.roc_auc_score(DATA.y_test, fitted.decision_function(DATA.X_test))
    assert metrics.auc(fitted, BARE) == pytest.approx(expected)
    exact = metrics.auc(Linear(fitted.coef_[0], link=expit), DATA)
    assert values(BINARY, fitted, DATA) == [pytest.approx(exact), *[None] * 5]


def test_a_linear_probability_model_is_scored_on_its_own_scale():
    fitted = LinearRegression().fit(DATA.X, DATA.y)
    errors = fitted.predict(DATA.X_test) - DATA.mean_test
    assert metrics.mape(fitted, DATA) == pytest.approx(np.abs(errors).mean())
    assert metrics.brier(fitted, BARE) == pytest.approx(metrics.mse(fitted, BARE))


def test_true_risks_give_the_expectation_over_the_outcomes():
    fitted = GaussianNB().fit(DATA.X, DATA.y)
    risks = fitted.predict_proba(DATA.X_test)[:, 1]
    true = DATA.mean_test
    expected = by_libraries(np.repeat([1, 0], 300), np.tile(risks, 2), np.r_[true, 1 - true])
    pairs = np.outer(true, 1 - true) * (1 - np.eye(300))
    expected[0] = np.sum(pairs * (risks[:, None] > risks)) / pairs.sum()
    assert values(BINARY, fitted, DATA) == pytest.approx([*expected, np.abs(risks - true).mean()])


def population_of(data, points):
    """The same model with evenly spread test rows, on which the means are nearly exact."""
    X = stats.qmc.MultivariateNormalQMC([0, 0], [[1, 0.5], [0.5, 1]], rng=1).random(points)
    link = expit if data.family == "binomial" else np.exp
    means = link(data.intercept + X @ data.beta)
    return replace(data, X_test=X, y_test=np.arange(points) % 2, mean_test=means)


@pytest.mark.parametrize(("b", "a"), [([1, 0.4], -1), ([4, -1], -3), ([-0.3, -0.3], 0)])
def test_quadrature_matches_a_huge_test_set(b, a):
    data = logistic_regression(1, 5, 2, prevalence=0.2, auc=0.85, rho=0.5, n_test=9)
    expected = values(BINARY, Linear(b, a, expit, shows=False), population_of(data, 2**16))
    assert values(BINARY, Linear(b, a, expit), data) == pytest.approx(expected, abs=3e-4)


def test_quadrature_for_counts_matches_closed_forms():
    data = poisson_regression(1, 5, beta=[1.5, 0], mean=3, rho=0.5, n_test=9)
    fitted = Linear([0, 2], -1, np.exp)
    assert values(CALIBRATION, fitted, data) == pytest.approx([np.log(3) - 1, 0.375], abs=1e-6)
    # E[μ(log μ − η)] under the tilted normal, where the means move by the covariances with log μ
    excess = 2 * (3 * (data.intercept + 2.25 + 1 - 1.5) - 3 + np.e)
    truth = Linear(data.beta, data.intercept, np.exp)
    assert metrics.deviance(fitted, data) - metrics.deviance(truth, data) == pytest.approx(excess)


def test_the_truth_scores_as_it_was_asked_to():
    truth = Linear(DATA.beta, DATA.intercept, expit)
    assert metrics.auc(truth, DATA) == pytest.approx(0.8, abs=1e-4)
    assert values([*CALIBRATION, metrics.mape], truth, DATA) == pytest.approx([0, 1, 0], abs=1e-6)


def test_saturated_risks_keep_their_linear_predictor():
    fitted = LogisticRegression().fit(DATA.X, DATA.y)
    before = values([metrics.auc, metrics.calibration_slope], fitted, DATA)
    fitted.coef_ *= 1000  # in place, so that a remembered prediction would be stale
    after = values([metrics.auc, metrics.calibration_slope], fitted, DATA)
    assert after == pytest.approx([before[0], before[1] / 1000])


def test_quadrature_is_not_used_for_another_link_or_an_edited_test_set():
    noisy = replace(DATA, X_test=DATA.X_test.round())
    for link, data in ((stats.norm.cdf, DATA), (expit, noisy)):
        found, expected = (
            values(BINARY, Linear(DATA.beta, -1, link, shows), data) for shows in (True, False)
        )
        assert found == expected


@pytest.mark.parametrize("data", [DATA, BARE])
def test_a_constant_prediction(data):
    for fitted in (Linear(np.zeros(4), -1, expit), DummyClassifier().fit(DATA.X, DATA.y)):
        assert metrics.auc(fitted, data) == 0.5
        if data is DATA or hasattr(fitted, "classes_"):
            assert metrics.calibration_slope(fitted, data) is None
    found = metrics.calibration_intercept(Linear(np.zeros(4), -1, expit), DATA)
    assert found == pytest.approx(logit(0.3) + 1)


def test_one_class_and_separation():
    never = DummyClassifier().fit(DATA.X, 0 * DATA.y)
    assert metrics.brier(never, BARE) == pytest.approx(DATA.y_test.mean())
    fitted = LogisticRegression().fit(DATA.X, DATA.y)
    for label in (0, 1):
        alike = BARE | {"y_test": np.full(300, label)}
        assert values([metrics.auc, *CALIBRATION], fitted, alike) == [None] * 3
    separated = BARE | {"y_test": fitted.predict(DATA.X_test)}
    assert metrics.calibration_slope(fitted, separated) is None


def test_counts_with_an_offset_match_statsmodels():
    data = poisson_regression(1, 5, 3, mean=2, signal=0.8, exposure_sd=0.5, n_test=200)
    fitted = Linear([0.7, 0.1, 0.5], 0.2, np.exp)
    means = fitted.predict(data.X_test, data.offset_test)
    drawn = {name: getattr(data, name) for name in ("X_test", "y_test", "offset_test")}
    assert values([metrics.deviance, metrics.mse, *CALIBRATION], fitted, drawn) == pytest.approx(
        [
            reference.mean_poisson_deviance(data.y_test, means),
            reference.mean_squared_error(data.y_test, means),
            *calibration(sm.families.Poisson(), data.y_test, np.log(means), data.offset_test),
        ]
    )
    assert metrics.calibration_slope(Linear([0, 0, 0], 0.3, np.exp), data) is None
    with pytest.raises(TypeError, match=r"PoissonRegressor\.predict does not take"):
        metrics.deviance(PoissonRegressor().fit(data.X, data.y), data)


@pytest.mark.parametrize("mean", [1e-4, 0.7, 12, 99, 101, 900])
def test_the_expected_poisson_deviance_is_the_sum_over_counts(mean):
    data = {"X_test": np.zeros((2, 1)), "y_test": [0, 0], "mean_test": [mean, mean]}
    data["family"] = "poisson"
    y = np.arange(2000)
    expected = 2 * stats.poisson.pmf(y, mean) @ (xlogy(y, y / (1.1 * mean)) - y + 1.1 * mean)
    found = metrics.deviance(Linear([0], np.log(1.1 * mean), np.exp), data)
    assert found == pytest.approx(expected, rel=1e-6)


def test_gaussian_outcomes():
    data = linear_regression(1, 30, 5, s=2, intercept=1e4)
    fitted = LinearRegression().fit(data.X, data.y)
    predicted = fitted.predict(data.X_test)
    assert values([metrics.deviance, metrics.concordance, *CALIBRATION], fitted, data) == (
        pytest.approx(
            [
                metrics.mse(fitted, data),
                (1 + stats.kendalltau(predicted, data.y_test).statistic) / 2,
                np.mean(data.y_test - predicted),
                stats.linregress(predicted, data.y_test).slope,
            ]
        )
    )


@pytest.mark.parametrize("scale", [1, -1, 500])
def test_survival_with_ties_matches_statsmodels_and_brute_force(scale):
    drawn = survival_regression(1, 5, 2, censored=0.4, signal=1, n_test=120)
    time, event = drawn.y_test.round(1).T
    data = {"X_test": drawn.X_test.round(), "y_test": np.column_stack([time, event])}
    fitted = Linear([scale, scale / 2])
    eta = fitted.predict(data["X_test"])
    earlier = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    ordered = (1 + np.sign(eta[:, None] - eta))[earlier & (event[:, None] == 1)] / 2
    totals = [np.logaddexp.reduce(eta[time >= t]) for t in time[event == 1]]
    ties = np.unique(time[event == 1], return_counts=True)[1]
    expected = [
        ordered.mean(),
        2 * (np.sum(totals) - eta @ event - ties @ np.log(ties)) / 120,
        None,
        sm.PHReg(time, eta[:, None] / scale, event, ties="breslow").fit().params[0] / scale,
    ]
    structured = np.rec.fromarrays([event == 1, time], names="event,time")
    for each in (data, data | {"y_test": structured}):
        found = values([metrics.concordance, metrics.deviance, *CALIBRATION], fitted, each)
        assert found == pytest.approx(expected)


def test_survival_without_information():
    data = survival_regression(1, 5, 1, signal=1, n_test=20)
    chosen = [metrics.concordance, metrics.calibration_slope]
    assert values(chosen, Linear([0]), data) == [0.5, None]
    assert values(chosen, Linear([1]), replace(data, y_test=data.y_test * [1, 0])) == [None, None]
    assert values(chosen, Linear([-1]), replace(data, X_test=data.y_test[:, :1])) == [1, None]


@pytest.mark.parametrize(
    ("metric", "data", "message"),
    [
        (metrics.mape, BARE, "needs data.mean_test"),
        (metrics.relative_risk, BARE, "needs data.population"),
        (metrics.variance_explained, DATA, "needs data.sigma"),
        (metrics.auc, {"X_test": DATA.X_test}, "needs data.y_test"),
        (metrics.auc, BARE | {"y_test": np.arange(300) % 3}, "for two classes"),
        (metrics.brier, poisson_regression(1, 5, 4, signal=1), "these data are poisson"),
        (metrics.deviance, DATA, "which no binomial mean can"),
        (metrics.deviance, BARE, "Give the data a family"),
        (metrics.auc, BARE | {"X_test": DATA.X_test * np.nan}, "gives NaN"),
    ],
)
def test_what_does_not_fit_is_named(metric, data, message):
    with pytest.raises(ValueError, match=message):
        metric(Linear(np.ones(4)), data)


@pytest.mark.calibration
def test_maximum_likelihood_reproduces_samplesizedev():
    """Its README gives these means for 1,000 replicates, rounded as here."""
    published = {metrics.calibration_slope: 0.837, metrics.mape: 0.0509, metrics.auc: 0.836}
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(4000):
        data = logistic_regression(rng, 309, 10, prevalence=0.2, auc=0.85)
        rows.append(values(published, LogisticNet(alpha=0).fit(data.X, data.y), data))
    mean = np.mean(rows, axis=0)
    sd = np.std(rows, axis=0, ddof=1)
    error = sd * np.sqrt(1 / 1000 + 1 / 4000)
    print(f"\nmeans {mean}, SDs {sd}, errors of the differences {error}")
    rounding = np.array([5e-4, 5e-5, 5e-4])
    assert (np.abs(mean - list(published.values())) < 3 * error + rounding).all()
    assert abs(sd[0] - 0.123) < 3 * error[0] + rounding[0]
