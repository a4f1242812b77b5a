"""What the three reports share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from _simdoe.figures import axes
from studies import Report, Results, write_table


def averaged(frame: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """The mean of `value` in each group, with its Monte Carlo error and its count."""
    groups = frame.groupby(by, sort=False, observed=True)[value]
    return groups.agg(mean="mean", mcse="sem", count="count").reset_index()


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Any, Any]:
    """A page-wide figure, and its axes as a flat array."""
    import matplotlib.pyplot as plt

    figure, grid = plt.subplots(
        rows, columns, figsize=(9, height), layout="constrained", squeeze=False, **options
    )
    for ax in grid.flat:
        axes(ax)
    return figure, grid.ravel()


def legend_above(figure: Any, ax: Any) -> None:
    """One legend for all panels, from the labels in `ax`."""
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)


def publish(report: Report, runs: Mapping[str, Results], folder: str | Path) -> None:
    """Write report.html and each run's rows as NAME.csv, and print the findings."""
    report.provenance(runs)
    for name, results in runs.items():
        write_table(results.table, Path(folder, f"{name}.csv"))
    path = report.write(Path(folder, "report.html"))
    print(*(f"- {finding}" for finding in report.findings), f"Report: {path}", sep="\n")
