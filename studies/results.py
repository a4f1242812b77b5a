"""The results of a study: one long table, and what is needed to read it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from _simdoe.description import Description, usual_direction
from _simdoe.names import names, unused_name
from _simdoe.weights import of_design

from .declarations import columns_of
from .goals import Goal


@dataclass(frozen=True, eq=False)
class Results:
    """`table` has one row for each point, replicate and method.

    `factors` leaves out derived columns and labels, and `metrics` the columns that serve an
    estimand. `missing` counts the rows that the study asks for and that are not computed yet,
    and `unmeasured` those that lack a metric that was added. `accepted` lists the edits that
    `accept_changes` let pass, and `not_shown` says what else the folder holds. `replicates`
    is the most at any point. After `run_until`, `goal` says what was asked, and where it is unmet.
    """

    table: pd.DataFrame = field(repr=False)
    factors: list[str]
    metrics: list[str]
    methods: list[str]
    seed: int | None = None
    replicates: int | None = None
    versions: dict[str, str] = field(default_factory=dict, repr=False)
    descriptions: dict[str, str] = field(default_factory=dict, repr=False)
    folder: Path | None = None
    missing: int = 0
    tracebacks: pd.Series | None = field(default=None, repr=False)
    lost: pd.DataFrame | None = field(default=None, repr=False)  # single values, by row
    unmeasured: int = field(default=0, repr=False)
    accepted: list[str] = field(default_factory=list, repr=False)
    not_shown: list[str] = field(default_factory=list, repr=False)
    goal: Goal | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        said = Description.of(self.table)
        unrelated = {*said.derived, *said.labels} - set(said.factors)
        factors = [name for name in self.factors if name not in unrelated]
        serving = set(columns_of(said.estimands)) - set(said.better)
        metrics = [name for name in self.metrics if name not in serving]
        if not self.table.attrs:
            said = replace(said, factors=factors, methods=self.methods)
        better = {name: way for name in metrics if (way := usual_direction(self.table[name]))}
        table = replace(said, better=better | said.better).on(self.table)
        for name, value in {"table": table, "factors": factors, "metrics": metrics}.items():
            object.__setattr__(self, name, value)

    @property
    def description(self) -> Description:
        """What the design, the metrics and the estimands mean. `table` carries it along."""
        return Description.of(self.table)

    @property
    def design_columns(self) -> list[str]:
        """The factors, derived columns and labels."""
        said = self.description
        return [n for n in names([*self.factors, *said.derived, *said.labels]) if n in self.table]

    @property
    def counts(self) -> pd.Series:
        """The replicates in the table at each point id, without points chosen by their results."""
        groups = of_design(self.table).groupby("point", sort=False)
        return groups["replicate"].nunique().rename("replicates")

    def summary(self) -> pd.DataFrame:
        """By method: failures, lost values, warnings, choices at the grid's end, and seconds."""
        known = self.table.reindex(columns=["error", "warning", "at_grid_end_", "seconds"])
        groups = known.groupby(pd.Categorical(self.table["method"], self.methods), observed=False)
        lost = self.failures().iloc[:, [2, -1]].dropna()["method"].value_counts()
        rows, failures, warned = groups.size(), groups["error"].count(), groups["warning"].count()
        return pd.DataFrame(
            {
                "method": self.methods,
                "rows": rows.to_numpy(),
                "failures": failures.to_numpy(),
                "failure_rate": (failures / rows).to_numpy(),
                "lost_values": lost.reindex(self.methods, fill_value=0).to_numpy(),
                "warnings": warned.to_numpy(),
                "warning_rate": (warned / rows).to_numpy(),
                "grid_end_rate": groups["at_grid_end_"].mean().to_numpy(),
                "seconds": groups["seconds"].sum(min_count=1).to_numpy(),
            }
        )

    def failures(self) -> pd.DataFrame:
        """The failed rows and the lost values, each with its `error` and any traceback.

        `metric` names a lost value, and is empty for a whole row. `Study.replay` takes the first
        three columns.
        """
        known = self.table.reindex(
            columns=["point", "replicate", "method", *self.design_columns, "error"]
        )
        failed = known[known["error"].notna()].assign(traceback=self.tracebacks)
        column = unused_name("metric", known)
        failed[column] = pd.Series(dtype="str")
        if self.lost is None or self.lost.empty:
            return failed
        lost = known.drop(columns="error").join(
            self.lost.rename(columns={"metric": column}), how="inner"
        )
        return pd.concat([failed, lost]).sort_index(kind="stable")

    def elements(self, metric: str) -> pd.DataFrame:
        """A vector metric in long form, with `element` counting from 1."""
        if metric not in self.metrics:
            raise ValueError(f"There is no metric {metric!r}. Choose from {self.metrics}.")
        rows = self.table[self.table[metric].notna()]
        vectors = [np.atleast_1d(vector) for vector in rows[metric]]
        lengths = np.array([len(vector) for vector in vectors], dtype=int)
        keys = [
            name for name in ("point", "replicate", "method", *self.design_columns) if name in rows
        ]
        long = rows[keys].iloc[np.repeat(np.arange(len(rows)), lengths)].reset_index(drop=True)
        long["element"] = np.arange(len(long)) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
        long[metric] = np.concatenate([np.empty(0), *vectors])
        return long
