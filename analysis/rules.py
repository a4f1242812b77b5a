"""Readable rules for where each method wins, found on half the data and scored on the rest."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ._boxes import Condition, Cuts, best_box, holds
from ._means import check_level
from ._points import Points, design_points, varying_scales
from ._sides import sides

MIN_POINTS = 20
_COLUMNS = "rule winner loser where conditions share points mean low high win_rate pvalue".split()  # noqa: SIM905


def winner_rules(
    table: pd.DataFrame,
    response: str,
    factors: str | Iterable[str],
    *,
    higher_is_better: bool = False,
    methods: Sequence[str] | None = None,
    max_rules: int = 4,
    level: float = 0.95,
    rng: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Boxes of up to three factors in which one method beats the other on average.

    The response is W_AB; `methods` is (A, B), by default read from a response named "A − B".
    Boxes are sought on a random half of the points (of the replicates, in a replicated full
    factorial). Every figure but `share`, the part of the design that a rule covers, comes from the
    other half. A rule is kept only if its interval there, widened for the number of boxes tried,
    excludes 0; so the table is empty when nothing is confirmed. The first rule that fits a point
    applies, and a rule that overlaps an earlier one begins with "otherwise".

    >>> rng = np.random.default_rng(0)
    >>> table = pd.DataFrame({"phi": np.repeat([0.1, 0.5, 0.9], 40)})
    >>> table["lasso − ridge"] = rng.normal(np.where(table["phi"] < 0.5, -1, 1), 0.5)
    >>> winner_rules(table, "lasso − ridge", ["phi"], rng=0)["rule"].tolist()
    ['lasso beats ridge where phi ≤ 0.1', 'ridge beats lasso elsewhere']
    """
    check_level(level)
    if max_rules < 1:
        raise ValueError(f"max_rules must be at least 1, not {max_rules}.")
    points = design_points(table, response, factors)
    points.require_streams()
    winners = sides(response, methods, higher_is_better)
    if not points.on_grid and len(points) < MIN_POINTS:
        raise ValueError(
            f"Finding and scoring rules needs {MIN_POINTS} design points or a replicated full "
            f"factorial, and {response!r} has {len(points)} points."
        )
    held_out = points.folds(2, np.random.default_rng(rng)) == 1
    boxes = _propose(points, ~held_out, max_rules)
    taken, rules = np.zeros(len(points), dtype=bool), []
    for sign, conditions in boxes:
        box = holds(conditions, points.factors)
        rows = (box & ~taken)[points.index] & held_out
        if not rows.any():
            continue
        mean = points.mean_of(rows)
        pvalue = min(len(boxes) * mean.pvalue(), 1.0)
        if not (pvalue < 1 - level and sign * mean.value > 0):
            continue
        low, high = mean.interval(1 - (1 - level) / len(boxes))
        where, overlaps = _describe(conditions), (box & taken).any()
        claim = f"{winners[sign]} beats {winners[-sign]}"
        if where:
            rule = f"{'otherwise, ' if overlaps else ''}{claim} where {where}"
        else:
            where = "elsewhere" if overlaps else "over the design as a whole"
            rule = f"{claim} {where}"
        wins = points.mean_of(rows, (1 + np.sign(sign * points.values)) / 2).value
        described = [rule, winners[sign], winners[-sign], where, conditions, np.mean(box & ~taken)]
        rules.append([*described, mean.points, mean.value, low, high, wins, pvalue])
        taken |= box
    frame = pd.DataFrame(rules, columns=_COLUMNS)
    frame.insert(0, "response", response)
    return frame


def _propose(
    points: Points, rows: np.ndarray, limit: int
) -> list[tuple[int, tuple[Condition, ...]]]:
    """Boxes and their signs, the rarer sign first, each sought among what the last ones left."""
    train, kept = points.take(rows)
    values, index = (train.values, kept[train.index]) if points.on_grid else (train.means, kept)
    cuts = [Cuts.of(scale, points.factors) for scale in varying_scales(points.factors)]
    codes = np.array([cut.codes[index] for cut in cuts])
    # A few huge differences must not draw the box round themselves.
    usual = np.quantile(np.abs(values[values != 0]), 0.9) if values.any() else 1.0
    values = np.arcsinh(values / usual)
    common = 1 if np.sign(values).sum() >= 0 else -1
    left = np.ones(len(values), dtype=bool)
    boxes: list[tuple[int, tuple[Condition, ...]]] = []
    for sign, room in ((-common, limit - 1), (common, limit)):
        while len(boxes) < room:
            conditions = best_box(cuts, codes[:, left], sign * values[left])
            if conditions is None:
                break
            boxes.append((sign, conditions))
            left &= ~holds(conditions, points.factors)[index]
    return boxes


def _describe(conditions: tuple[Condition, ...]) -> str:
    parts: dict[str, str] = {}
    for factor, relation, value in conditions:
        if relation == "in":
            parts[factor] = f"{factor} is {' or '.join(map(str, value))}"
        elif factor in parts:  # a lower bound came first
            _, lower, bound = next(each for each in conditions if each[0] == factor)
            below = "<" if lower == ">" else "≤"
            between = f"{bound:.12g} {below} {factor} {relation} {value:.12g}"
            parts[factor] = f"{factor} = {value:.12g}" if bound == value else between
        else:
            parts[factor] = f"{factor} {relation} {value:.12g}"
    return " and ".join(parts.values())
