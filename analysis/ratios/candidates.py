"""The pairs of columns whose ratio could replace them."""

from collections.abc import Iterable
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from _simdoe.description import Description

from ..core.columns import TooLittleDataError
from ..core.scales import Scale, scale_of

_MOST_PAIRS = 200
_NEARLY = 0.1  # as rounding to whole numbers leaves a product

Pair = tuple[str, str]


def candidates(
    design: pd.DataFrame, factors: list[Scale], pairs: Iterable[Pair] | None
) -> dict[Pair, list[Scale]]:
    """Each pair with the other factors. `design` has a row for each point, derived columns too.

    Where a column is a product, as events = epv × p, one of its factors is a ratio already. The
    question is then about events/p, and epv/p means nothing.
    """
    said = Description.of(design)
    scales = {name: scale_of(design, name) for name in design}
    positive = [n for n, s in scales.items() if not s.categorical and s.levels[0] > 0]
    usable = [name for name in positive if len(scales[name].levels) >= 3]
    named, logs = [scale.name for scale in factors], np.log(design[positive].astype(float))
    found: dict[Pair, set[str]] = {}  # with the factors that each pair stands for
    for name in reversed(usable):
        parts = [other for other in positive if other in named and other != name]
        columns = np.column_stack([np.ones(len(logs)), logs[parts]])
        powers = np.linalg.lstsq(columns, logs[name])[0]
        times = [
            part for part, power in zip(parts, powers[1:], strict=True) if abs(power - 1) < _NEARLY
        ]
        if len(times) > 1 and (logs[name] - columns @ powers).std() < _NEARLY * logs[name].std():
            named = [other for other in named if other != name]
            ratios = set(times) & set(said.labels) or set(times)
            found |= {
                (name, b): {a, b} for a, b in permutations(times, 2) if a in ratios and b in usable
            }
    plain = combinations([name for name in named if name in usable], 2)
    chosen = [*(pair for pair in plain if set(pair) not in found.values()), *found]
    if pairs is not None:
        chosen = [(a, b) for a, b in pairs]
    if not chosen or any(len(set(pair) & set(usable)) != 2 for pair in chosen):
        raise (TooLittleDataError if pairs is None else ValueError)(
            "A ratio needs two factors that are positive numbers and take at least three values. "
            f"Here those are: {', '.join(map(str, usable)) or 'none'}."
        )
    if len(chosen) > _MOST_PAIRS:
        raise TooLittleDataError(
            f"{len(chosen)} pairs are over the limit of {_MOST_PAIRS}. Use pairs=."
        )
    return {
        pair: [scales[name] for name in named if name not in found.get(pair, pair)]
        for pair in chosen
    }
