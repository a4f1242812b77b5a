"""Data models, metrics and bounds, beside NumPy, scikit-learn and SciPy used the plain way."""

import copy
import itertools
import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import linalg, optimize, signal, special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, mean_squared_error, recall_score, roc_auc_score

from estimators import LassoCV, compatibility_constant, plot_cv, plot_path
from studies import metrics
from studies.models import (
    OracleFit,
    block_regression,
    linear_regression,
    logistic_regression,
    oracle,
    poisson_regression,
    real_regression,
    survival_regression,
)

from .harness import Measurement, run_r, timed


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    block_regression(rng, 2, 1)
    sizes = [(100, 300), (300, 2000)] if quick else [(100, 300), (1000, 40_000)]
    for n, p in sizes:
        n, p = (int(size * rng.uniform(0.8, 1)) for size in (n, p))
        yield from _models(rng, n, p)
        yield from _metrics(rng, n, p)
    yield from _outcomes(rng)
    yield from _binary_metrics(rng)
    yield from _concordance(rng, 5000 if quick else 200_000)
    yield from _compatibility(rng, quick)
    yield from _plots(rng, 200 if quick else 5000)


def _models(rng: np.random.Generator, n: int, p: int) -> Iterator[Measurement]:
    rho, case = rng.uniform(0.1, 0.9), f"{n} × {p}"

    def filtered() -> None:
        for _ in ("training", "test"):
            X = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal((n, p)))
            y = X @ rng.standard_normal(p) + rng.standard_normal(n)
            stats.zscore(X, ddof=1), stats.zscore(y, ddof=1)

    peer_seconds, _ = timed(filtered)
    seconds, data = timed(lambda: block_regression(rng, n, p, rho=rho))
    lagged = np.vecdot(data.X.T[1:], data.X.T[:-1])[np.diff(data.groups) == 0].mean() / (n - 1)
    accuracy = f"lag-1 correlation {lagged:.3f} for {rho:.3f}"
    yield Measurement("block_regression", case, seconds, "lfilter, zscore", peer_seconds, accuracy)

    def one_factor() -> None:
        for _ in ("training", "test"):
            X = np.sqrt(1 - rho) * rng.standard_normal((n, p))
            X += np.sqrt(rho) * rng.standard_normal((n, 1))
            X @ rng.standard_normal(p) + rng.standard_normal(n)

    peer_seconds, _ = timed(one_factor)
    seconds, data = timed(
        lambda: linear_regression(rng, n, p, correlation="equal", rho=rho, phi=0.1, snr=2)
    )
    accuracy = f"signal/noise {np.var(data.y - data.noise) / data.sigma**2:.2f} for 2"
    work = "linear_regression, equal correlations"
    yield Measurement(work, case, seconds, "NumPy, one factor", peer_seconds, accuracy)

    simulate = real_regression(data.X)
    seconds, data = timed(lambda: simulate(rng, n // 2, s=10, snr=2))
    accuracy = f"signal/noise {np.var(data.y - data.noise) / data.sigma**2:.2f} for 2"
    yield Measurement("real_regression", case, seconds, accuracy=accuracy)


def _metrics(rng: np.random.Generator, n: int, p: int) -> Iterator[Measurement]:
    data = linear_regression(rng, n, p, s=n // 10)

    def ours() -> tuple[float, float | None]:
        fit = oracle(data)
        return metrics.mse(fit, data), metrics.tpr(fit, data)

    def peer() -> tuple[float, float]:
        fit = LinearRegression().fit(data.X[:, data.support], data.y)
        selected = np.zeros(p, dtype=bool)
        selected[data.support] = fit.coef_ != 0
        predicted = fit.predict(data.X_test[:, data.support])
        return mean_squared_error(data.y_test, predicted), recall_score(data.support, selected)

    (seconds, found), (peer_seconds, expected) = timed(ours), timed(peer)
    accuracy = f"differs by {np.abs(np.subtract(found, expected)).max():.0e}"
    work = "oracle, mse and tpr"
    yield Measurement(work, f"{n} × {p}", seconds, "scikit-learn", peer_seconds, accuracy)


def _outcomes(rng: np.random.Generator) -> Iterator[Measurement]:
    n, p = 300, 10
    peer_seconds, _ = timed(lambda: rng.standard_normal((n + 1000, p)))
    for model, targets, varied in (
        (logistic_regression, {"auc": 0.85}, "prevalence"),
        (poisson_regression, {"signal": 1}, "mean"),
        (survival_regression, {"concordance": 0.75}, "censored"),
    ):
        draw = partial(model, rng, n, p, **targets)
        draw(**{varied: 0.2})
        seconds, _ = timed(partial(draw, **{varied: 0.2}))
        first, _ = timed(lambda draw=draw, varied=varied: draw(**{varied: rng.uniform(0.1, 0.5)}))
        accuracy = f"{first * 1000:.2f} ms at a new point"
        peer = "NumPy, the features alone"
        yield Measurement(model.__name__, f"{n} × {p}", seconds, peer, peer_seconds, accuracy)


def _binary_metrics(rng: np.random.Generator) -> Iterator[Measurement]:
    """The peer needs a large test set to come near the population's values."""
    model = partial(logistic_regression, rng, 300, 10, prevalence=0.2, auc=0.85)
    data = model()
    large = model(n_test=100_000)
    fit = LogisticRegression(C=np.inf).fit(data.X, data.y)
    chosen = metrics.auc, metrics.brier, metrics.mape, metrics.calibration_slope

    def ours() -> list[float | None]:
        own = copy.copy(data)  # so that no repeat finds the prediction made
        return [metric(fit, own) for metric in chosen]

    def peer() -> list[float]:
        risks = fit.predict_proba(large.X_test)[:, 1]
        line = sm.Logit(large.y_test, sm.add_constant(special.logit(risks))).fit(disp=False)
        return [
            roc_auc_score(large.y_test, risks),
            brier_score_loss(large.y_test, risks),
            np.abs(risks - large.mean_test).mean(),
            line.params[1],
        ]

    seconds, found = timed(ours)
    peer_seconds, expected = timed(peer)
    accuracy = f"differs by {np.abs(np.subtract(found, expected)).max():.0e}"
    work = "auc, brier, mape and calibration_slope"
    name = "scikit-learn and statsmodels on 100,000 rows"
    yield Measurement(work, "10 features", seconds, name, peer_seconds, accuracy)


def _concordance(rng: np.random.Generator, rows: int) -> Iterator[Measurement]:
    drawn = survival_regression(rng, 2, 1, censored=0.4, concordance=0.75, n_test=rows)
    data = {"X_test": drawn.X_test.round(2), "y_test": drawn.y_test.round(2)}  # with ties in both
    seconds, found = timed(partial(metrics.concordance, OracleFit(np.ones(1), 0), data))
    case = f"{rows:,} rows with ties"
    if not shutil.which("Rscript"):
        yield Measurement("concordance", case, seconds)
        return
    code = """library(survival)
    seconds <- system.time(fit <- concordance(Surv(y[, 1], y[, 2]) ~ x, reverse = TRUE))[3]
    result <- c(fit$concordance, seconds)"""
    expected, peer_seconds = run_r(code, x=data["X_test"].ravel(), y=data["y_test"])
    accuracy = f"differs by {abs(found - expected):.0e}"
    yield Measurement("concordance", case, seconds, "R's survival", peer_seconds, accuracy)


def _by_slsqp(X: np.ndarray, s: int) -> float:
    def minimum(signs: tuple[int, ...]) -> float:
        A = np.hstack([X[:, :s] * (1, *signs), X[:, s:], -X[:, s:]])
        gram, inside = s * A.T @ A / len(X), np.arange(A.shape[1]) < s
        sums = optimize.LinearConstraint(inside, 1, 1), optimize.LinearConstraint(~inside, ub=3)
        return optimize.minimize(
            lambda u: (u @ gram @ u, 2 * gram @ u), inside / s, jac=True, method="SLSQP",
            bounds=optimize.Bounds(0), constraints=sums, options={"ftol": 1e-12, "maxiter": 999},
        ).fun  # fmt: skip

    return min(map(minimum, itertools.product((1, -1), repeat=s - 1)))


def _compatibility(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    compatibility_constant(linalg.hadamard(2), [0])
    large = [(200, 300, 4)] if quick else [(400, 800, 6), (400, 100, 20)]
    for n, p, s in [(60, 30, 3), *large]:
        X = stats.zscore(linear_regression(rng, n, p, s=1, rho=rng.uniform(0, 0.6)).X)
        seconds, found = timed(partial(compatibility_constant, X, range(s)))
        work, case = "compatibility_constant", f"{n} × {p}, s = {s}"
        if p > 30:
            bracket = f"between {found.lower:.6f} and {found.upper:.6f}"
            yield Measurement(work, case, seconds, accuracy=bracket)
        else:
            peer_seconds, expected = timed(partial(_by_slsqp, X, s))
            accuracy = f"differs by {abs(found.lower - expected):.0e}"
            yield Measurement(work, case, seconds, "SLSQP", peer_seconds, accuracy)


def _plots(rng: np.random.Generator, p: int) -> Iterator[Measurement]:
    import matplotlib.pyplot as plt

    data = block_regression(rng, 100, p, phi=0.02)
    fit = LassoCV(random_state=0).fit(data.X, data.y)
    path = fit.coefficient_path(data.X, data.y)

    def drawn(ours: bool) -> None:
        figure, (left, right) = plt.subplots(1, 2)
        if ours:
            plot_path(path, groups=data.groups, beta=data.beta, ax=left)
            plot_cv(fit, ax=right)
        else:
            left.semilogx(path.alphas, path.coefs)
            right.semilogx(fit.curve_.alphas, fit.curve_.mean)
        figure.canvas.draw()
        plt.close(figure)

    drawn(True)
    seconds, peer_seconds = (timed(partial(drawn, ours))[0] for ours in (True, False))
    yield Measurement("plot_path and plot_cv", f"100 × {p}", seconds, "pyplot", peer_seconds)
