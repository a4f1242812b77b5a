"""The results of a study: one long table, and what is needed to read it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Results:
    """`table` has one row for each point, replicate and method.

    `missing` counts the rows that the study asks for and that are not computed yet.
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

    def summary(self) -> pd.DataFrame:
        """For each method: failures, warnings, choices at the grid's end, and total seconds."""
        known = self.table.reindex(columns=["error", "warning", "at_grid_end_", "seconds"])
        groups = known.groupby(pd.Categorical(self.table["method"], self.methods), observed=False)
        rows, failures, warned = groups.size(), groups["error"].count(), groups["warning"].count()
        return pd.DataFrame(
            {
                "method": self.methods,
                "rows": rows.to_numpy(),
                "failures": failures.to_numpy(),
                "failure_rate": (failures / rows).to_numpy(),
                "warnings": warned.to_numpy(),
                "warning_rate": (warned / rows).to_numpy(),
                "grid_end_rate": groups["at_grid_end_"].mean().to_numpy(),
                "seconds": groups["seconds"].sum(min_count=1).to_numpy(),
            }
        )

    def failures(self) -> pd.DataFrame:
        """The failed rows with their tracebacks; `Study.replay` takes the first three columns."""
        known = self.table.reindex(columns=["point", "replicate", "method", *self.factors, "error"])
        failed = known[known["error"].notna()]
        return failed.assign(traceback=self.tracebacks)

    def elements(self, metric: str) -> pd.DataFrame:
        """A vector metric in long form, with `element` counting from 1."""
        if metric not in self.metrics:
            raise ValueError(f"There is no metric {metric!r}. Choose from {self.metrics}.")
        rows = self.table[self.table[metric].notna()]
        vectors = [np.atleast_1d(vector) for vector in rows[metric]]
        lengths = np.array([len(vector) for vector in vectors], dtype=int)
        keys = [name for name in ("point", "replicate", "method", *self.factors) if name in rows]
        long = rows[keys].iloc[np.repeat(np.arange(len(rows)), lengths)].reset_index(drop=True)
        long["element"] = np.arange(len(long)) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
        long[metric] = np.concatenate([np.empty(0), *vectors])
        return long
