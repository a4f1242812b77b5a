"""When an automatic pilot looks at its data, and how strict each look must be."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import analysis

ALPHA = 0.05  # over all looks, of each of the two false verdicts
DEFAULT_CAP = 1000
# Data sets a setting, and then twice as many each time. Most identical settings pass near 200.
_SIZES = (50, 160, 220, 300, 500)
_FIRST_RISK = 0.001  # 50 data sets can show a difference, but hardly ever rule one out
_GRID = 400


class Look(NamedTuple):
    replicates: int  # for each setting and point
    level: float  # of each one-sided bound
    alpha: float  # of the test for a difference


def looks_up_to(cap: int, points: int = 1) -> list[Look]:
    """The looks of a pilot with at most `cap` replicates at each of so many `points`.

    The bounds share their 5% by Pocock's (1977) rule. The tests share theirs equally, by
    Bonferroni's, since DISCO's statistic is far from normal where settings are identical.
    """
    sizes = [*_SIZES, *(_SIZES[-1] * 2**power for power in range(1, 20))]
    wanted = {-(-size // points) for size in sizes}
    counts = [*sorted(count for count in wanted if 1.2 * count <= cap), cap]
    early = len(counts) > 1 and counts[0] * points < _SIZES[1] / 2
    risk = _pocock(tuple(counts[early:]), ALPHA - early * _FIRST_RISK)
    risks = [_FIRST_RISK] * early + [risk] * (len(counts) - early)
    return [
        Look(count, round(1 - each, 12), ALPHA / len(counts))
        for count, each in zip(counts, risks, strict=True)
    ]


def until_decided(
    looks: Sequence[Look], test: Callable[[Look], pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The last look's tests; and a row for each look, whose `verdict` is empty if not reached."""
    record = pd.DataFrame(looks).assign(verdict=pd.Series(dtype="str"))
    for at, look in enumerate(looks):
        try:
            tests = test(look)
        except analysis.TooLittleDataError:
            if look is looks[-1]:
                raise
            record.loc[at, "verdict"] = "inconclusive"
            continue
        record.loc[at, "verdict"] = verdict = analysis.ratio_verdict(tests)
        if verdict != "inconclusive":
            break
    return tests, record


@cache
def _pocock(counts: tuple[int, ...], total: float) -> float:
    """The risk at each look at which a normal statistic errs at some look with chance `total`."""
    if len(counts) == 1:
        return total
    from scipy.optimize import brentq

    risk = brentq(lambda each: _ever(counts, each) - total, total / len(counts) / 2, total)
    return float(np.floor(risk * 1e4) / 1e4)


def _ever(counts: tuple[int, ...], risk: float) -> float:
    """By carrying the density of the paths that have not crossed from one look to the next."""
    values = np.zeros(1)
    chances = np.ones(1)
    for before, count in zip((0, *counts), counts, strict=False):
        edges = np.sqrt(count) * np.linspace(-7, -special.ndtri(risk), _GRID + 1)
        below = special.ndtr((edges[:, None] - values) / np.sqrt(count - before))
        chances = np.diff(below, axis=0) @ chances
        values = (edges[1:] + edges[:-1]) / 2
    return float(1 - chances.sum())
