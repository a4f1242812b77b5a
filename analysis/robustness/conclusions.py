"""The conclusions of a method comparison, drawn from any part of its data sets."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..compare.pairs import compared
from ..core.columns import TooLittleDataError
from ..core.groups import is_constant
from ..core.means import Cells
from ..core.paired import Paired
from ..core.points import Points
from ..factors.shares import first_factor
from ..factors.terms import Terms

Conclusions = dict[tuple[str, str], str]  # (kind, subject) -> what is concluded


def ranking(paired: Paired) -> Conclusions:
    """By the mean of the points' means, on the data sets where no method failed."""
    losses = paired.sign * paired.scores(paired.values)
    losses[np.isnan(losses).any(axis=1)] = np.nan
    if len(paired.methods) < 2 or np.isnan(losses).all():
        return {}
    cells, methods = Cells(paired.units), np.array(paired.methods, dtype=str)
    means = np.concatenate([cells.average(column) for column in losses.T])
    places = [" = ".join(methods[means == mean]) for mean in np.unique(means)]
    return {("ranking", "all methods"): f"best first: {', '.join(places)}"}


def verdicts(paired: Paired, level: float, margin: float = 0.0) -> Conclusions:
    """Those of `pairwise`."""
    found = {}
    for pair in compared(paired, level, margin).itertuples() if len(paired.methods) > 1 else ():
        a, b = pair.method_a, pair.method_b
        wins = {a: f"{a} beats {b}", b: f"{b} beats {a}"}
        if not np.isnan(pair.pvalue):
            found["pairwise", pair.contrast] = wins.get(
                pair.better, f"{a} and {b} are not told apart"
            )
    return found


def leaders(paired: Paired, every: Points, level: float) -> Conclusions:
    """The leading factor of each method and each contrast, where it is significant."""
    responses = {
        f"{every.response} of {m}": v for m, v in zip(paired.methods, paired.values.T, strict=True)
    }
    responses |= {name: paired.contrast(a, b) for name, a, b in paired.pairs()}
    models: dict[bytes, Terms] = {}
    found = {}
    for subject, values in responses.items():
        with suppress(TooLittleDataError):
            points = replace(every, values=values).complete()
            if is_constant(points.values):
                continue
            if (pattern := np.isnan(values).tobytes()) not in models:
                models[pattern] = Terms(points, interactions=False)
            if first := first_factor(models[pattern], points):
                outcome = (
                    f"{first[0]} matters most" if first[1] < 1 - level else "no factor stands out"
                )
                found["leading factor", subject] = f"{outcome} for {subject}"
    return found
