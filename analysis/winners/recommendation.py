"""Which method to use at a user's own point, and how sure that is."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from _simdoe.words import number

from ..core.columns import Table, TooLittleDataError, table_of
from ..core.gaps import worst_cases
from ..core.inference import check_level
from ..core.paired import Paired
from ..core.points import Factors, factors_of, points_of
from .local import Local, estimate_at, place


@dataclass(frozen=True)
class Recommendation:
    """The method that looks best at a point, and each rival's gap to it.

    `decided` says that the point lies within the design and that every rival is surely worse.
    `outside` names the factors for which the design holds nothing like the point.
    """

    metric: str
    best: Hashable
    decided: bool
    outside: list[str]
    text: str
    table: pd.DataFrame

    def __str__(self) -> str:
        return f"{self.text}\n{self.table.to_string(index=False)}"


def recommend(
    table: Table,
    metric: str,
    factors: Factors = None,
    at: Mapping[str, Any] | None = None,
    *,
    higher_is_better: bool | None = None,
    level: float = 0.95,
    rng: int | np.random.Generator | None = None,
) -> Recommendation:
    """Rank the methods of a long table by their expected `metric` at the point `at`.

    `gap` is how much worse than the best a method is expected to be, from their paired
    differences; the intervals hold for all rivals at once. `win_rate` is how often the method
    would still beat the best on one data set. At a replicated design point these come from its
    replicates, and elsewhere from a cross-validated surrogate and its residuals nearby. Between
    a factorial's levels, an interval spans those of the levels on both sides. Nothing is
    extrapolated: outside the design, the figures are those at its edge and nothing is `decided`.
    Nor is it if the lead could rest on missing values.

    >>> rng = np.random.default_rng(0)
    >>> runs = pd.MultiIndex.from_product([[10, 100], range(20), ["ridge", "lasso"]])
    >>> table = runs.to_frame(index=False, name=["n", "replicate", "method"])
    >>> table["mse"] = rng.normal((table["method"] == "ridge") == (table["n"] == 100), 0.1)
    >>> advice = recommend(table, "mse", ["n"], {"n": 100})
    >>> advice.best, advice.decided
    ('lasso', True)
    >>> recommend(table, "mse", ["n"], {"n": 5000}).outside
    ['n']
    """
    check_level(level)
    factors, at = factors_of(table_of(table), factors, metric), dict({} if at is None else at)
    if set(at) != set(factors):
        raise ValueError(f"`at` must give one value for each of {factors}, and it has {list(at)}.")
    paired = Paired.of(table, metric, factors, higher_is_better)
    paired.require_pairs()
    if paired.rates and not isinstance(paired.better, str):
        raise TooLittleDataError("A rate has no distance from its target on one data set.")
    sign, seed = paired.sign, int(np.random.default_rng(rng).integers(2**63))
    present = np.flatnonzero(~np.isnan(paired.values).all(axis=0))
    gaps_in_design: dict[str, str] = {}

    def estimate(values: np.ndarray) -> Local:
        points = points_of(paired.datasets, metric, values, factors).complete()
        nearest, reasons = place(points, at)
        gaps_in_design.update(reasons)
        return estimate_at(points, nearest, 1 - (1 - level) / (len(present) - 1), seed)

    @cache
    def gap(rival: int, leader: int) -> Local:
        return estimate(sign * paired.contrast(rival, leader))

    best = present[0]
    for rival in present[1:]:
        best = rival if gap(rival, best).value < 0 else best
    base = estimate(paired.scores(paired.values[:, best])).value
    rows = [(paired.methods[best], base, 0.0, np.nan, np.nan, np.nan, "best")]
    for rival in sorted(set(present) - {best}, key=lambda rival: gap(rival, best).value):
        local = gap(rival, best)
        cases = map(paired.scores, worst_cases(paired, *paired.given.T[[rival, best]]))
        sure = local.low > 0 and all(estimate(sign * (a - b)).low > 0 for a, b in cases)
        verdict = "worse" if sure and not gaps_in_design else "undecided"
        figures = (base + sign * local.value, local.value, local.low, local.high, local.negative)
        rows.append((paired.methods[rival], *figures, verdict))
    ranking = pd.DataFrame(
        rows, columns=["method", "predicted", "gap", "low", "high", "win_rate", "verdict"]
    )
    decided = not (ranking["verdict"] == "undecided").any()
    text = _sentence(metric, ranking, list(dict.fromkeys(gaps_in_design.values())), level)
    for absent in sorted(set(range(len(paired.methods))) - set(present)):
        text += f" {paired.methods[absent]} has no values and is left out."
    return Recommendation(
        metric, paired.methods[best], decided, list(gaps_in_design), text, ranking
    )


def _sentence(metric: str, ranking: pd.DataFrame, reasons: list[str], level: float) -> str:
    best, second = ranking.iloc[0]["method"], ranking.iloc[1]
    if reasons:
        return (
            f"The point is outside the design: {'; '.join(reasons)}. Nearby {best} looks best on "
            f"{metric}, but that need not hold at the point. Simulate there to find out."
        )
    if rivals := [str(name) for name in ranking["method"][ranking["verdict"] == "undecided"]]:
        return f"{best} looks best on {metric} here, but can't be told from {' or '.join(rivals)}."
    return (
        f"Use {best}: its {metric} here is better than that of {second['method']}, the runner-up, "
        f"by {number(second['gap'])} ({level:.0%} interval {number(second['low'])} to "
        f"{number(second['high'])})."
    )
