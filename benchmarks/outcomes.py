"""Binary, count and survival outcomes beside cv.glmnet and others, on the same folds and grid."""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit

import estimators
from studies import models

from .harness import Measurement, geometric_mean, run_r, timed, timed_process

Array = NDArray[Any]
NETS = {"binomial": "LogisticNetCV", "poisson": "PoissonNetCV", "cox": "CoxNetCV"}
MIXES = [0.1, 0.3, 0.5, 0.7, 0.9]
# Each with its family, its values of l1_ratio, and its target.
WORK = {
    "Logistic lasso": ("binomial", [1.0], 15),
    "Logistic elastic net": ("binomial", MIXES, 20),
    "Poisson lasso": ("poisson", [1.0], 10),
    "Cox lasso": ("cox", [1.0], 20),
}
_FLOOR = 5
_SINGLE_PRECISION = 2e-5
_CLOCK = """
clocked <- function(work) {
  seconds <- system.time(found <- work())[["elapsed"]]
  if (seconds < 1) seconds <- median(c(seconds, replicate(4, system.time(work())[["elapsed"]])))
  c(seconds, found)
}
invisible(glmnet::cv.glmnet(matrix(rnorm(90), 30), rnorm(30), nfolds = 3))
"""
_GLMNET = """
if (is.matrix(y)) colnames(y) <- c("time", "status")
result <- clocked(function() sapply(seq_along(ratios), function(k) glmnet::cv.glmnet(X, y,
  family = "%s", alpha = ratios[k], lambda = grids[k, ], foldid = fold + 1)$cvm[1:ncol(grids)]))
"""
_RELAXED = """
result <- clocked(function() min(sapply(glmnet::cv.glmnet(X, y, lambda = grid, foldid = fold + 1,
  relax = TRUE)$relaxed$statlist, function(each) min(each$cvm))))
"""
_FIRTH = """
result <- clocked(function() coef(glm(y ~ X, binomial, method = brglm2::brglmFit))[-1])
"""
_FRESH_FIT = """
import sys, time, numpy, estimators
net, n, p = getattr(estimators, sys.argv[1]), 1_000, 20_000
estimators.warm_up()
rng = numpy.random.default_rng(0)
X = rng.normal(size=(n, p))
y = X[:, :2_000].sum(axis=1) > rng.normal(0, 20, n)
y = numpy.c_[rng.exponential(size=n) / (1 + y), y] if "Cox" in sys.argv[1] else y
start = time.perf_counter()
net(l1_ratio=float(sys.argv[2]), random_state=0).fit(X, y, sample_weight=rng.uniform(1, 2, n))
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Race:
    """One data set with its folds."""

    family: str
    X: Array
    y: Array
    fold: Array

    @classmethod
    def drawn(cls, rng: np.random.Generator, family: str, n: int, p: int) -> "Race":
        shared = {"n": n, "p": p, "rho": rng.uniform(0, 0.8), "n_test": 2}
        shared["s"] = int(rng.integers(3, min(p, 50) + 1))
        strength, share = rng.uniform(0.7, 0.9), rng.uniform(0.15, 0.5)
        if family == "binomial":
            data = models.logistic_regression(rng, auc=strength, prevalence=share, **shared)
        elif family == "poisson":
            data = models.poisson_regression(rng, signal=strength - 0.2, mean=1 / share, **shared)
        else:
            data = models.survival_regression(rng, signal=strength + 0.2, censored=share, **shared)
        fold = np.empty(n, int)
        fold[np.argsort(data.y.reshape(n, -1)[:, -1] > 0, kind="stable")] = np.arange(n) % 10
        return cls(family, data.X, data.y, fold)

    @property
    def case(self) -> str:
        return "{:,} × {:,}".format(*self.X.shape)

    def fitted(self, ratios: list[float]) -> tuple[float, Any]:
        net = getattr(estimators, NETS[self.family])
        model = net(l1_ratio=ratios, alphas=100, cv=PredefinedSplit(self.fold))
        return timed(lambda: model.fit(self.X, self.y))

    def against_glmnet(self, work: str, ratios: list[float]) -> Measurement:
        """Both CV curves are compared with a converged float64 solve."""
        seconds, model = self.fitted(ratios)
        given = {"ratios": ratios, "grids": np.atleast_2d(model.alphas_), "fold": self.fold}
        peer_seconds, *theirs = run_r(_CLOCK + _GLMNET % self.family, X=self.X, y=self.y, **given)
        ours = self._curves(model)
        # Wide Cox paths are percents off by default, and slow to settle further.
        truth = self._curves(
            clone(model)
            .set_params(tol=5e-10 if self.family == "cox" and self.X.size > 1e5 else 1e-11)
            .fit(self.X, self.y)
        )
        error, peer_error = (np.nanmax(np.abs(each / truth - 1)) for each in (ours, theirs))
        regret = truth[ours.argmin()] / truth.min() - 1
        accuracy = f"CV curve {error:.3%} (glmnet {peer_error:.3%}), choice {regret:.2%}"
        accurate = error <= max(peer_error, _SINGLE_PRECISION) and regret <= 0.003
        met = bool(accurate and peer_seconds >= _FLOOR * seconds)
        target = f"{_FLOOR}× at glmnet's accuracy"
        return Measurement(
            work, self.case, seconds, "cv.glmnet", peer_seconds, accuracy, target, met
        )

    def against_python(self, work: str) -> Iterator[Measurement]:
        """The lasso's ten paths alone, at each library's default tolerance."""
        seconds, model = self.fitted([1.0])
        peers: dict[str, Callable[[Array], Any]] = {"skglm": self._skglm}
        peers |= {
            "binomial": {"scikit-learn": self._scikit_learn},
            "cox": {"scikit-survival": self._scikit_survival},
        }.get(self.family, {})
        for name, paths in peers.items():
            with warnings.catch_warnings(action="ignore"):
                paths(model.alphas_[:5])  # compiles
                peer_seconds, _ = timed(lambda paths=paths: paths(model.alphas_))
            met = peer_seconds >= 2 * seconds
            yield Measurement(work, self.case, seconds, name, peer_seconds, "", "2×", met)

    def _curves(self, model: Any) -> Array:
        sizes = np.bincount(self.fold, self.y[:, 1] if self.family == "cox" else None)
        return (model.deviance_path_ @ sizes).ravel() / sizes.sum()

    def _training_sets(self) -> Iterator[tuple[Array, Array]]:
        for train, _ in PredefinedSplit(self.fold).split():
            X = self.X[train]
            yield np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0)), self.y[train]

    def _scikit_learn(self, alphas: Array) -> None:
        inverses, cv = 1 / (0.9 * len(self.y) * alphas), PredefinedSplit(self.fold)
        peer = LogisticRegressionCV(
            Cs=inverses, cv=cv, l1_ratios=[1], solver="liblinear", scoring="neg_log_loss"
        )
        peer.fit(self.X, self.y)

    def _scikit_survival(self, alphas: Array) -> None:
        from sksurv.linear_model import CoxnetSurvivalAnalysis
        from sksurv.util import Surv

        for X, y in self._training_sets():
            peer = CoxnetSurvivalAnalysis(l1_ratio=1.0, alphas=alphas)
            peer.fit(X, Surv.from_arrays(y[:, 1], y[:, 0]))

    def _skglm(self, alphas: Array) -> None:
        from skglm import datafits, penalties, solvers

        loss = {"binomial": datafits.Logistic, "poisson": datafits.Poisson, "cox": datafits.Cox}
        intercept = self.family != "cox"
        for X, y in self._training_sets():
            y = 2.0 * y - 1 if self.family == "binomial" else y.astype(float)
            solver, datafit = solvers.ProxNewton(fit_intercept=intercept), loss[self.family]()
            coef = np.zeros(X.shape[1] + intercept)
            for alpha in alphas:
                start = X @ coef[: X.shape[1]] + coef[-1] * intercept
                coef = solver.solve(X, y, datafit, penalties.L1(alpha), coef, start)[0]


def _rivals(rng: np.random.Generator, n: int, p: int) -> Iterator[Measurement]:
    race = Race.drawn(rng, "binomial", 4 * n, p // 10)
    seconds, firth = timed(lambda: estimators.FirthLogistic().fit(race.X, race.y))
    peer, *coef = run_r(_CLOCK + _FIRTH, X=race.X, y=race.y)
    accuracy = f"coefficients within {np.abs(firth.coef_ - coef).max():.0e}"
    met = bool(peer >= 2 * seconds)
    yield Measurement("FirthLogistic", race.case, seconds, "brglm2", peer, accuracy, "2×", met)
    data, fold = models.linear_regression(rng, n, p, s=5, rho=0.35, snr=2), np.arange(n) % 10
    model = estimators.RelaxedLassoCV(alphas=100, cv=PredefinedSplit(fold))
    seconds, _ = timed(lambda: model.fit(data.X, data.y))
    peer, least = run_r(_CLOCK + _RELAXED, X=data.X, y=data.y, fold=fold, grid=model.alphas_[0])
    accuracy = f"least CV error {model.curve_.mean.min():.4f} (glmnet {least:.4f})"
    met, case = bool(peer >= 2 * seconds), f"{n:,} × {p:,}"
    yield Measurement("RelaxedLassoCV", case, seconds, "cv.glmnet", peer, accuracy, "2×", met)


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    estimators.warm_up()
    # One shape from each of six equal parts of the range of log p, and the range's two ends.
    features = (10 * 500 ** ((np.arange(6) + rng.random(6)) / 6)).astype(int).tolist()
    shapes = [
        (200, 10),
        *zip(rng.integers(200, 501, 6).tolist(), features, strict=True),
        (500, 5_000),
    ]
    shapes = shapes[:3] if quick else shapes
    for work, (family, ratios, times) in WORK.items():
        rows = []
        for n, p in shapes:
            rows.append(Race.drawn(rng, family, n, p).against_glmnet(work, ratios))
            yield rows[-1]
        yield geometric_mean(rows, work, f"{len(rows)} shapes", times)
    for work, (family, ratios, _) in WORK.items():
        if len(ratios) == 1:
            for n, p in [(300, 20)] if quick else [(300, 20), (200, 500)]:
                yield from Race.drawn(rng, family, n, p).against_python(work)
            if not quick:
                yield Race.drawn(rng, family, 20_000, 50).against_glmnet(work, ratios)
    yield from _rivals(rng, 100, 100)
    if quick:
        return
    yield from _rivals(rng, 300, 600)
    for n, p in ((300, 20), (200, 1_000)):
        yield Race.drawn(rng, "binomial", n, p).against_glmnet("Logistic ridge", [0.0])
    for net, ratio in (
        ("PoissonNetCV", 1),
        ("LogisticNetCV", 0),
        ("CoxNetCV", 0.5),
        ("ElasticNetCV", 0.01),
    ):
        _, peak, printed = timed_process([sys.executable, "-c", _FRESH_FIT, net, str(ratio)])
        limit, case = 3 * 160 + 300, f"1,000 × 20,000, weighted, l1_ratio {ratio}"
        memory = (f"peak memory {peak:.0f} MB", f"under {limit} MB", peak < limit)
        yield Measurement(net, case, float(printed.split()[-1]), "", None, *memory)
