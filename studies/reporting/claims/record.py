"""A claim, and the subject that claims are about."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import analysis
from _simdoe.description import Better, Description
from _simdoe.names import contrast_name, unused_name

ALPHA = 0.05  # the chance of any false finding about one metric
FOUND, RULED_OUT, UNDECIDED = "found", "ruled out", "undecided"
PAIRS = ("winner", "difference", "accuracy", "more power")  # the kinds that compare two methods
_EXPLAINED = 6  # methods
_RIVALS = 3


@dataclass(frozen=True)
class Claim:
    """One row of `Report.claims`. `facts` holds what else its sentence needs."""

    kind: str
    metric: str | None
    method: str | None = None
    other: str | None = None
    verdict: str = UNDECIDED
    where: str | None = None
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    pvalue: float = np.nan  # adjusted over the metric's family
    margin: float = np.nan
    independent_unit: str | None = None
    speaks_of: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def found(self) -> bool:
        return self.verdict == FOUND


COLUMNS = [each.name for each in fields(Claim) if each.name != "facts"]


def basis(result: Any) -> dict[str, Any]:
    """What an analysis says of its independent unit and its scope."""
    return {name: result[name] for name in ("independent_unit", "speaks_of")}


@dataclass
class Subject:
    """One scalar metric of the methods that have values of it, and the evidence gathered on it."""

    name: str
    table: pd.DataFrame
    metric: str
    factors: list[str]
    seed: int
    claims: list[Claim] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, list[str]] = field(default_factory=dict)  # by topic

    @cached_property
    def description(self) -> Description:
        return Description.of(self.table)

    @property
    def better(self) -> Better:
        return self.description.better[self.metric]

    @cached_property
    def means(self) -> pd.DataFrame:
        return analysis.metric_means(self.table, self.metric)

    @cached_property
    def points(self) -> int:
        return int(self.table["point"].nunique())

    @cached_property
    def fixed(self) -> bool:
        """Whether the design is several scenarios, each with replicates of its own."""
        within = self.means["independent_unit"].isin(["replicate", "data set"]).all()
        return self.points > 1 and bool(within)

    @cached_property
    def ranked(self) -> list[str]:
        """The methods, the best first: by paired differences, which failures flatter less."""
        order = dict.fromkeys(self.table["method"].unique(), 0.0)
        sign = -1 if self.better == "higher" else 1
        for pair in (
            self.evidence["pairs"].dropna(subset="mean").itertuples()
            if "pairs" in self.evidence
            else ()
        ):
            winner = pair.method_b if sign * pair.mean > 0 else pair.method_a
            order[winner] -= 1 if pair.survives else 0.25
        return sorted(order, key=lambda method: order[method])

    @cached_property
    def responses(self) -> dict[str, Any]:
        """What the factors are to explain, each with its `method=`: methods, then contrasts."""
        methods = list(self.means["method"])
        pairs = [(a, b) for at, b in enumerate(methods) for a in methods[at + 1 :]]
        if len(pairs) > _RIVALS:
            leader, *rivals = self.ranked[: _RIVALS + 1]
            pairs = [pair for pair in pairs if leader in pair and set(pair) & set(rivals)]
        own: dict[str, Any] = {method: method for method in self.ranked[:_EXPLAINED]}
        return own | {contrast_name(*pair): pair for pair in pairs}

    def halved(self, factor: str) -> tuple[pd.DataFrame, str]:
        """The table with a column for the half of the factor's range, and that column's name."""
        name = unused_name("half", self.table.columns)
        return self.table.assign(**{name: analysis.halves(self.table, factor)}), name

    @contextmanager
    def attempt(self, topic: str, what: str) -> Iterator[None]:
        """Keep the reason why these data allow no such analysis. Any other error is a bug."""
        try:
            yield
        except analysis.TooLittleDataError as reason:
            self.reasons.setdefault(topic, []).append(f"{what}: not shown. {reason}")
