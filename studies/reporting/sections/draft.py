"""What the sections share: the report being written, and the metric that they describe."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis._paired import Paired, contrast_name
from analysis._points import design_points

from ..formats import counted, listing, number
from ..page import Report, Section

ALPHA = 0.05
_CONTRASTS = 3


@dataclass(frozen=True)
class Draft:
    """A report in the making, with a sentence for each kind of analysis that went into it."""

    report: Report
    seed: int
    methods: list[str] = field(default_factory=list)
    undirected: list[str] = field(default_factory=list)  # metrics compared without a better end

    def used(self, sentence: str) -> None:
        """Add a sentence to the methods paragraph, once."""
        if sentence not in self.methods:
            self.methods.append(sentence)


class Subject:
    """One scalar metric, lined up by data set.

    `higher_is_better` is None where nobody said, and then no method is called better.
    `wide` has a row for each data set, with each method's value and the leading contrasts.
    """

    def __init__(
        self, table: pd.DataFrame, metric: str, factors: list[str], higher_is_better: bool | None
    ) -> None:
        self.metric, self.factors, self.higher_is_better = metric, factors, higher_is_better
        table = table[[*identifiers(table), "method", *factors, metric]]
        self.table = table[table[metric].notna().groupby(table["method"]).transform("any")]
        if self.table.empty:
            raise ValueError(f"No method has a value of {metric}.")
        if (infinite := self.table[metric].isin([np.inf, -np.inf])).any():
            culprits = listing(self.table.loc[infinite, "method"].unique())
            rows = counted(int(infinite.sum()), "row")
            raise ValueError(f"It is infinite in {rows} of {culprits}, and so has no mean.")
        self.absent = sorted(set(table["method"]) - set(self.table["method"]))
        paired = Paired.of(self.table, metric, factors)
        self.methods = [str(method) for method in paired.methods]
        self.fixed = is_grid(paired.datasets, factors)
        self.extent = np.nanmin(paired.values), np.nanmax(paired.values)

        values = dict(zip(self.methods, paired.values.T, strict=True))
        self.counts = {method: int(np.isfinite(column).sum()) for method, column in values.items()}
        self.means = {
            method: paired.mean(column, fixed=self.fixed) for method, column in values.items()
        }
        sign = -1 if higher_is_better else 1
        self.ranked = sorted(self.methods, key=lambda method: sign * self.means[method].value)
        pairs = [(a, b) for j, b in enumerate(self.methods) for a in self.methods[j + 1 :]]
        if len(pairs) > _CONTRASTS:
            leader, *rivals = self.ranked[: _CONTRASTS + 1]
            pairs = [pair for pair in pairs if leader in pair and set(pair) & set(rivals)]
        self.contrasts = {contrast_name(a, b): (a, b) for a, b in pairs}
        columns = {self.own(method): column for method, column in values.items()}
        columns |= {name: values[a] - values[b] for name, (a, b) in self.contrasts.items()}
        self.wide = pd.concat([paired.datasets, pd.DataFrame(columns)], axis=1)

    def own(self, method: str) -> str:
        """The name of one method's values in `wide`."""
        return f"{self.metric} of {method}"

    @property
    def responses(self) -> list[str]:
        """What the factors are to explain: the leading method's values, and the contrasts."""
        own = [self.own(method) for method in self.ranked]
        varying = next((name for name in own if self.wide[name].nunique() > 1), own[0])
        return [varying, *self.contrasts]

    def worded(self, sentence: str) -> str:
        """An analysis's sentence, which takes lower for better, without that assumption."""
        if self.higher_is_better is not None:
            return sentence
        for judged, plain in _NEUTRAL.items():
            sentence = sentence.replace(judged, plain)
        return sentence


_NEUTRAL = {" beats ": " is lower than ", " wins": " is lower", "best first": "lowest first"}


def identifiers(table: pd.DataFrame) -> list[str]:
    """The columns that say which data set a row is from, and which share random numbers."""
    return [name for name in ("point", "replicate", "stream") if name in table]


def datasets_of(table: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """One row for each data set."""
    return table[[*identifiers(table), *factors]].drop_duplicates(["point", "replicate"])


def is_grid(datasets: pd.DataFrame, factors: list[str]) -> bool:
    """Whether the data sets form a replicated full factorial, so that only noise is random."""
    if not factors or datasets[factors].isna().any(axis=None):
        return False
    name = max(datasets.columns, key=len) + " "
    return design_points(datasets.assign(**{name: 0.0}), name, factors).on_grid


@contextmanager
def attempt(section: Section, what: str) -> Iterator[None]:
    """Print the reason in place of an analysis that these data don't allow."""
    try:
        yield
    except ValueError as reason:
        section.note(f"{what}: not shown. {reason}")


def for_each(
    section: Section, what: str, responses: Iterable[str], analyse: Callable[[str], Any]
) -> dict[str, Any]:
    """One analysis of each response, with each reason for leaving one out printed once."""
    done = {}
    reasons: dict[str, list[str]] = {}
    for response in responses:
        try:
            done[response] = analyse(response)
        except ValueError as reason:
            reasons.setdefault(str(reason), []).append(response)
    for text, failed in reasons.items():
        section.note(f"{what} for {listing(failed)}: not shown. {text}")
    return done


def panels(
    count: int, *, columns: int = 3, height: float = 2.8, width: float = 0, **sharing: Any
) -> list[Any]:
    """Axes in rows of equal length, on one figure as wide as a page at most."""
    rows = -(-count // columns)
    columns = -(-count // rows)
    figure = Figure((width or min(9.0, 1.4 + 3.8 * columns), rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def interval(low: float, high: float) -> str:
    """Two limits, with the digits that tell them apart."""
    if np.isnan(low):
        return "no interval"
    digits = next((d for d in range(3, 12) if number(low, d - 1) != number(high, d - 1)), 3)
    return f"95% interval {number(low, digits)} to {number(high, digits)}"
