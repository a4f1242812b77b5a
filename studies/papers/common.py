"""What the three reports share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import analysis
from studies import Report, Results, write_table


def averaged(frame: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """`analysis.metric_means` of any frame that keeps its rows' `point` and `replicate`."""
    keys = [name for name in by if name != "method"]
    means = analysis.metric_means(
        frame if "method" in by else frame.assign(method=""), value, by=keys
    )
    shown = means[["method", "value", "mcse", "low", "high", "count"]].rename(
        columns={"value": "mean"}
    )
    grouped = means.iloc[:, : len(keys)].set_axis(keys, axis=1).join(shown)
    return grouped[[*by, *shown.columns[1:]]]


def against_zero(differences: pd.Series, level: float = 0.95) -> pd.Series:
    """The row of `analysis.pairwise` for differences that are indexed by their data sets."""
    keys = differences.index.to_frame(index=False).filter(["point", "replicate"])
    sides = {"none": 0.0, "difference": differences.to_numpy(dtype=float)}
    table = pd.concat(keys.assign(method=name, y=values) for name, values in sides.items())
    return analysis.pairwise(table, "y", higher_is_better=False, level=level).iloc[0]


def error_bars(means: pd.DataFrame) -> Any:
    """The limits of `averaged`, as matplotlib's `errorbar` takes them."""
    return (means[["low", "high"]].sub(means["mean"], axis=0)).abs().to_numpy().T


def publish(report: Report, runs: Mapping[str, Results], folder: str | Path) -> None:
    """Write report.html and each run's rows as NAME.csv, and print the findings."""
    report.provenance(runs)
    for name, results in runs.items():
        write_table(results.table, Path(folder, f"{name}.csv"))
    path = report.write(Path(folder, "report.html"))
    print(*(f"- {finding}" for finding in report.findings), f"Report: {path}", sep="\n")
