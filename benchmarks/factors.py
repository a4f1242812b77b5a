"""Effects, ANOVA, distance correlation, Sobol indices, maps, rules and recommendations."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_validate
from sklearn.tree import DecisionTreeRegressor

import analysis
from analysis.energy.library import load_dcor

from .harness import Measurement, timed

FACTORS = list("abcde")
BOOSTING = "5-fold boosting"
# All the analyses of one response on 10,000 points, as a report runs them.
REPORT_SECONDS = 3.0

Row = Callable[..., Measurement]


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    weights = np.sort(rng.uniform(0, 3, len(FACTORS)) ** 2)
    _analyse(_g_function(rng, 200, weights)[0])  # imports are timed with start-up
    totals = {}
    for size in (int(rng.integers(300, 600)), *(() if quick else (10_000,))):
        table, truth = _g_function(rng, size, weights)
        for compare in (_effects, _anova, _correlation, _sobol, _rules, _recommendation):
            yield from compare(table, truth, partial(_compare, f"{size:,} points, 5 factors"))
    for size in (10_000,) if quick else (10_000, 100_000):
        totals[size] = timed(partial(_analyse, _g_function(rng, size, weights)[0]))[0]
        limit = REPORT_SECONDS if size == 10_000 else 15 * totals[10_000]
        yield Measurement(
            "all analyses of one response",
            f"{size:,} points, 5 factors",
            totals[size],
            target=f"under {limit:.0f} s" if size == 10_000 else "under 15× a tenth of the points",
            met=totals[size] < limit,
        )


def _g_function(
    rng: np.random.Generator, size: int, weights: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """Sobol's g-function less its mean, as `f`, and with noise, as `w`; and its total indices."""
    unit = stats.qmc.LatinHypercube(len(FACTORS), rng=rng).random(size)
    values = np.prod((np.abs(4 * unit - 2) + weights) / (1 + weights), axis=1) - 1
    alone = 1 / (3 * (1 + weights) ** 2)
    whole = np.prod(1 + alone)
    table = pd.DataFrame(unit, columns=FACTORS).assign(
        f=values, w=rng.normal(values, values.std() / 2)
    )
    return table, alone * whole / (1 + alone) / (whole - 1)


def _analyse(table: pd.DataFrame) -> None:
    for name in (
        "main_effects",
        "interaction_effects",
        "anova",
        "distance_correlation",
        "winner_map",
    ):
        getattr(analysis, name)(table, "w", FACTORS)
    analysis.sensitivity(table, "w", FACTORS, rng=0)
    analysis.winner_rules(table, "w", FACTORS, rng=0)


def _compare(
    case: str, work: str, ours: Callable, peer: str, theirs: Callable, judge: Callable[..., str]
) -> Measurement:
    (seconds, found), (peer_seconds, expected) = timed(ours, budget=0.5), timed(theirs, budget=0.5)
    return Measurement(work, case, seconds, peer, peer_seconds, judge(found, expected))


def _effects(table: pd.DataFrame, _: np.ndarray, row: Row) -> Iterator[Measurement]:
    def grouped(*crossings: dict[str, int]) -> pd.DataFrame:
        return pd.concat(
            table.groupby(
                [pd.cut(table[name], count) for name, count in bins.items()], observed=False
            )["w"].describe()
            for bins in crossings
        )

    def judge(found: pd.DataFrame, expected: pd.DataFrame) -> str:
        return f"means within {np.nanmax(np.abs(found['mean'] - expected['mean'].to_numpy())):.0e}"

    for name, options, crossings in (
        ("main_effects", {}, [{factor: 10} for factor in FACTORS]),
        ("interaction_effects", {}, [{"a": 10, "b": 3}]),
        ("winner_map", {"bins": 10}, [{"a": 10, "b": 10}]),
    ):
        ours = partial(getattr(analysis, name), table, "w", FACTORS, **options)
        yield row(name, ours, "pandas groupby.describe", partial(grouped, *crossings), judge)


def _anova(table: pd.DataFrame, _: np.ndarray, row: Row) -> Iterator[Measurement]:
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    formula = f"w ~ ({' + '.join(f'bs({name}, df=4)' for name in FACTORS)}) ** 2"
    yield row(
        "anova",
        lambda: analysis.anova(table, "w", FACTORS),
        "statsmodels anova_lm on splines",
        lambda: anova_lm(ols(formula, table).fit(), typ=2),
        lambda found, expected: "residual variance {:.4f}, peer {:.4f}".format(
            *(terms["sum_sq"].iloc[-1] / terms["df"].iloc[-1] for terms in (found, expected))
        ),
    )


def _correlation(table: pd.DataFrame, _: np.ndarray, row: Row) -> Iterator[Measurement]:
    dcor = load_dcor()

    def direct() -> list[float]:
        return [
            dcor.u_distance_correlation_sqr(
                table[name].to_numpy(copy=True), table["w"].to_numpy(copy=True)
            )
            for name in FACTORS
        ]

    dcor.u_distance_correlation_sqr(*np.arange(200.0).reshape(2, -1))  # compiles the peer's kernels
    yield row(
        "distance_correlation",
        lambda: analysis.distance_correlation(table, "w", FACTORS),
        "dcor, without a test",
        direct,
        lambda found, expected: (
            f"squares within {np.abs(found['dcor'] ** 2 - np.maximum(expected, 0)).max():.0e}"
        ),
    )


def _boosted(table: pd.DataFrame) -> Callable[[np.ndarray], np.ndarray]:
    trees = HistGradientBoostingRegressor(random_state=0)
    fits = cross_validate(trees, table[FACTORS].to_numpy(), table["w"], return_estimator=True)
    return lambda points: np.mean([fit.predict(points) for fit in fits["estimator"]], axis=0)


def _sobol(table: pd.DataFrame, truth: np.ndarray, row: Row) -> Iterator[Measurement]:
    def sampled() -> np.ndarray:
        predict, uniform = _boosted(table), [stats.uniform()] * len(FACTORS)
        return stats.sobol_indices(
            func=lambda x: predict(x.T), n=1024, dists=uniform, rng=0
        ).total_order

    yield row(
        "sensitivity",
        lambda: analysis.sensitivity(table, "w", FACTORS, rng=0).indices["total"],
        f"{BOOSTING}, scipy sobol_indices",
        sampled,
        lambda *totals: "worst error {:.3f}, peer {:.3f}".format(
            *(np.abs(each - truth).max() for each in totals)
        ),
    )


def _rules(table: pd.DataFrame, _: np.ndarray, row: Row) -> Iterator[Measurement]:
    planted = (table["a"] < 0.3) & (table["b"] > 0.6)
    table = table.assign(
        w=0.5 - planted + 0.3 * (table["w"] - table["f"]) / (table["w"] - table["f"]).std()
    )

    def judge(rules: pd.DataFrame, tree: DecisionTreeRegressor) -> str:
        ours = table.eval(
            " and ".join(f"{a} {b} {c}" for a, b, c in rules["conditions"][0]).replace("≤", "<=")
        )
        wrong = (np.mean(inside != planted) for inside in (ours, tree.predict(table[FACTORS]) < 0))
        return "points misplaced {:.1%}, peer {:.1%}".format(*wrong)

    yield row(
        "winner_rules",
        lambda: analysis.winner_rules(table, "w", FACTORS, rng=0),
        "a cross-validated tree of depth 3",
        lambda: cross_validate(
            DecisionTreeRegressor(max_depth=3), table[FACTORS], table["w"], return_estimator=True
        )["estimator"][0],
        judge,
    )


def _recommendation(table: pd.DataFrame, _: np.ndarray, row: Row) -> Iterator[Measurement]:
    at, truth, rest = table[FACTORS].iloc[0], table["f"].iloc[0], table.iloc[1:]
    long = pd.concat(
        [rest.assign(method="A", w=rest["c"]), rest.assign(method="B", w=rest["c"] + rest["w"])]
    )

    def judge(advice: analysis.Recommendation, predicted: np.ndarray) -> str:
        gap = advice.table["gap"][1] * (1 if advice.best == "A" else -1)
        return f"error {abs(gap - truth):.3f}, peer {abs(predicted[0] - truth):.3f}"

    yield row(
        "recommend",
        lambda: analysis.recommend(long, "w", FACTORS, at, rng=0),
        BOOSTING,
        lambda: _boosted(rest)(at.to_numpy()[None]),
        judge,
    )
