"""Which rows are one design point, which share random numbers, and which are independent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from _simdoe.description import Description
from _simdoe.names import names, require

from .columns import TooLittleDataError
from .groups import Codes, Floats, codes, crossed, first_rows, ranks_within

# With fewer, errors within points have usefully more degrees of freedom than whole replicates.
_MANY_REPLICATES = 30


@dataclass(frozen=True)
class Units:
    """The design behind some rows. Each array has a number for each row."""

    point: Codes
    replicate: Codes
    stream: Codes  # points that are known to share their random numbers have the same
    site: Codes  # the sampled point, which a crossed design repeats
    planned: Codes  # the data sets at the row's point, with or without a value
    sampled: bool  # the points stand for ranges, and not just for themselves
    replicated: bool
    separate: bool  # different streams are known to be independent
    by_replicate: bool  # each replicate number is one cluster, across all points
    across: Codes | None = None  # the point of a second sample, crossed with that of `site`
    stopped: bool = False  # each point's own values decided how many it has

    @classmethod
    def of(cls, table: pd.DataFrame, factors: Iterable[str] = ()) -> Self:
        """From the table's description and its columns `point`, `replicate` and `stream`.

        `factors` tell points apart too.
        """
        said, factors = Description.of(table), names(factors)
        require(table, factors)
        known = names([*(name for name in said.factors if name in table), *factors])
        named = codes(table, ["point"] if "point" in table else [n for n in known if n != "method"])
        point = crossed(named, codes(table, factors)) if factors else named
        series = crossed(point, codes(table, ["method"])) if "method" in table else point
        numbered = "replicate" in table and "replicate" not in factors
        if numbered:
            replicate = codes(table, ["replicate"])
            if (repeat := crossed(series, replicate)).max() + 1 < len(table):
                # A number that recurs at a point shows a factor that was not named.
                copy = ranks_within(repeat, np.arange(len(table)))
                point, series = crossed(point, copy), crossed(series, copy)
                named = named if "point" in table else crossed(named, copy)
        else:
            replicate = ranks_within(series, np.arange(len(table)))
        counts = np.bincount(series)
        replicated = bool(np.mean(counts > 1) > 0.5)
        design = table[known].iloc[first_rows(point)]
        undeclared = said.sampled is None and not replicated
        if known and (undeclared or not set(known) <= set(said.factors)):
            said = said.completed(design, replicated=replicated)
        sampled = bool(said.sampled) or (said.sampled is None and not replicated)
        separate = "stream" in table or said.shared == [] or not numbered
        planned = _planned(table, named)
        usual = planned.min() if np.ptp(planned) else np.median(counts)
        many = numbered and replicated and not sampled and usual >= _MANY_REPLICATES
        is_crossed = said.sampled and set(said.factors) - set(said.sampled)
        site, across = _sites(design, said)[point] if is_crossed else named, None
        samples = [codes(design, [n for n in each if n in design]) for each in said.samples]
        if len(samples := sorted((each for each in samples if each.any()), key=np.max)) > 1:
            site, across = samples[0][point], crossed(*samples[1:])[point]
        return cls(
            point=point,
            replicate=replicate,
            stream=codes(table, ["stream"]) if "stream" in table else named,
            site=site,
            planned=planned,
            across=across,
            stopped=said.stopped,
            sampled=sampled,
            replicated=replicated,
            separate=separate,
            by_replicate=bool(many) or not separate,
        )

    def asking(self, *, fixed: bool | None) -> Self:
        """The same rows, taken as fixed scenarios or as a sample whatever the design says."""
        if fixed and not self.replicated:
            raise TooLittleDataError(
                "fixed_design=True needs replicates, and each point has one data set."
            )
        return self if fixed is None else replace(self, sampled=not fixed)

    def take(self, rows: Any) -> Self:
        arrays = ["point", "replicate", "stream", "site", "planned"]
        arrays += ["across"] * (self.across is not None)
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @property
    def fixed(self) -> bool:
        """Whether the error is only what another seed would change."""
        return self.replicated and not self.sampled

    @cached_property
    def even(self) -> bool:
        """Whether every point has as many replicates."""
        return not len(self.planned) or not np.ptp(self.planned)

    @cached_property
    def weights(self) -> Floats:
        """For statistics over rows, so that each point counts equally. All 1 if `even`."""
        return self.planned.max(initial=1) / self.planned

    @cached_property
    def draw(self) -> Codes:
        """Rows with different numbers surely have different random numbers."""
        return crossed(self.stream, self.replicate) if self.separate else self.replicate

    @property
    def cluster(self) -> Codes:
        """The independent units of the noise."""
        return self.replicate if self.by_replicate else self.draw

    @property
    def stratum(self) -> Codes:
        """The sets of clusters that are alike in their variance."""
        return 0 * self.stream if self.by_replicate else self.stream

    @cached_property
    def group(self) -> Codes:
        """The sets of points that are tied by a sampled point or by random numbers."""
        from scipy.sparse.csgraph import connected_components

        sites = self.site.max() + 1
        shape = (sites + self.stream.max() + 1,) * 2
        ties = sparse.coo_array((np.ones(len(self.site)), (self.site, sites + self.stream)), shape)
        return crossed(0 * self.site, connected_components(ties, directed=False)[1][self.site])

    @property
    def between(self) -> Codes:
        """The independent units of a sample. Without replicates, shared noise ties them too."""
        return self.site if self.replicated else self.group

    def words(self, points: int) -> dict[str, str]:
        """The independent unit of a result on so many points, and what it speaks of."""
        noise = "replicate" if self.by_replicate else "data set"
        if points <= 1:
            return {"independent_unit": "replicate", "speaks_of": "this scenario"}
        if self.sampled:
            return {"independent_unit": "sampled point", "speaks_of": "the sampled ranges"}
        unit = noise if self.replicated else "scenario"
        return {"independent_unit": unit, "speaks_of": f"these {points:,} scenarios"}


def _planned(table: pd.DataFrame, point: Codes) -> Codes:
    """The most rows that a method has at each row's point."""
    if "point" not in table and "replicate" not in table:  # plain observations, each its own
        return np.ones(len(table), dtype=np.intp)
    series = crossed(point, codes(table, ["method"])) if "method" in table else point
    most = np.zeros(point.max(initial=0) + 1, dtype=np.intp)
    np.maximum.at(most, point[first_rows(series)], np.bincount(series))
    return most[point]


def _sites(design: pd.DataFrame, said: Description) -> Codes:
    """Each point's row in the sample that was crossed with other factors."""
    sampled = [name for name in said.sampled or () if name in design]
    present = [name for name in said.factors if name in design]
    copy = ranks_within(codes(design, present), np.arange(len(design)))
    if len(present) == len(said.factors):  # equal rows of the sample are separate points
        return crossed(codes(design, sampled), copy)
    if not sampled or (copy.any() and set(said.factors) - set(present) <= set(said.sampled or ())):
        raise ValueError(
            f"The design repeats a sample of {said.sampled}, and the errors depend on which "
            "points are repeats. Keep those columns in the table."
        )
    return codes(design, sampled)
