"""A pilot's long results as one row for each data set, with a column for each response."""

from dataclasses import dataclass

import pandas as pd

import analysis

from ..results import Results

FAILED = "failed"


@dataclass(frozen=True)
class Responses:
    """`metrics` gives the metric behind each response column of `data`."""

    data: pd.DataFrame
    metrics: dict[str, str]


def responses_of(results: Results, metrics: list[str] | None, compare: bool) -> Responses:
    """Each method's metrics, or with `compare` each pair's differences.

    A method's failures are a response too: leaving them out could hide a setting that breaks it.
    """
    table = results.table
    scalars = [name for name in results.metrics if pd.api.types.is_numeric_dtype(table[name])]
    metrics = scalars if metrics is None else metrics
    if not metrics or not set(metrics) <= set(scalars):
        raise ValueError(
            f"The responses must be metrics with one number for each data set. This pilot "
            f"records {scalars or 'none'}, and was asked for {metrics}."
        )
    keys = ["point", "replicate"]
    data = table.drop_duplicates(keys).set_index(keys)[results.design_columns]
    columns: dict[str, tuple[str, pd.Series]] = {}
    for metric in metrics:
        if compare:
            wide = analysis.contrasts(table, metric).set_index(keys)
            wide = wide.drop(columns=["stream", *results.design_columns], errors="ignore")
        else:
            wide = table.pivot(index=keys, columns="method", values=metric)[results.methods]
        for label, values in wide.dropna(axis=1, how="all").items():
            if len(metrics) > 1 or label in data or label in keys:
                label = f"{label}: {metric}"
            columns[label] = metric, values
    lost = results.failures()
    lost = lost.index[lost.iloc[:, -1].isna() | lost.iloc[:, -1].isin(metrics)]
    failed = table.assign(error=table.index.isin(lost)).pivot(
        index=keys, columns="method", values="error"
    )
    for method in results.methods:
        if failed[method].any():
            columns[f"{method}: {FAILED}"] = FAILED, failed[method].astype(float)
    values = pd.DataFrame({label: column for label, (_, column) in columns.items()})
    return Responses(
        data.join(values).reset_index(), {label: metric for label, (metric, _) in columns.items()}
    )


def block_numbers(data: pd.DataFrame, parts: list[str], shared: list[str]) -> pd.Series:
    """Number the sets of data sets that differ only in their setting."""
    # Equal rows of a design are distinct points, and each is a block of its own.
    copy = data.groupby([*parts, *shared, "replicate"], sort=False, dropna=False).cumcount()
    keys = [copy, data["replicate"], *(data[name] for name in shared)]
    return data.groupby(keys, sort=False, dropna=False).ngroup()
