"""From stored shards to the results of one plan: no foreign rows, and no duplicates."""

import dataclasses
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..results import Results
from ..tasks.points import ordered, stream_ids
from .folder import Store, stack
from .plans import Plan, refuse_changes

Stored = list[tuple[Plan, pa.Table]]


class Selection(NamedTuple):
    """A plan's stored rows, in table order."""

    rows: pa.Table
    cells: np.ndarray  # each row's place in the points × replicates × methods array
    versions: dict[str, list[str]]


def load(folder: str | os.PathLike[str], *, everything: bool = False) -> Results:
    """The results of the study that was last run in `folder`, without that study's code.

    With `everything`, also the points, replicates and methods that only earlier runs asked for.
    """
    store = Store(folder)
    current, plans = store.current(), store.plans()
    if current not in plans:
        if plans or current:
            raise ValueError(f"The record of the last run in {folder} is damaged. Run it again.")
        inside = [str(path.parent) for path in sorted(store.folder.glob("*/simdoe.json"))]
        mend = f"Choose one of {inside}." if inside else "Give the folder that was passed to run."
        raise FileNotFoundError(f"{folder} holds no simdoe run. {mend}")
    plan, design_id = plans[current]
    points = store.design(design_id)
    stored = read(store)
    if everything:
        for other, other_design in plans.values():
            # A form of a method that never worked must not hide the one that did.
            worked = {name for old, rows in stored if old == other for name in succeeded(rows)}
            methods = {name: code for name, code in other.methods.items() if name in worked}
            alike = dataclasses.replace(other, methods=methods | plan.methods)
            if worked and alike.agrees_on(plan) and set(other.factors) == set(plan.factors):
                # A truth is stored by point, and the earlier one may have been mended since.
                points = pd.concat([points, store.design(other_design)[plan.factors]])
                plan = dataclasses.replace(
                    plan,
                    replicates=max(plan.replicates, other.replicates),
                    methods=plan.methods | alike.methods,
                    descriptions=other.descriptions | plan.descriptions,
                )
        points = ordered(points[~points.index.duplicated()])
        said = plan.description(points).completed(
            points[plan.factors], replicated=plan.replicates > 1
        )
        plan = dataclasses.replace(plan, meaning=said.plain())
    return results_of(plan, points, stored, store.folder)


def read(store: Store, *, set_damaged_aside: bool = False) -> Stored:
    rows = store.rows(set_damaged_aside=set_damaged_aside)
    plans = store.plans()  # after the rows, so that every shard's plan is there
    return [(plans[plan_id][0], table) for plan_id, table in rows.items() if plan_id in plans]


def read_for(plan: Plan, store: Store, *, set_damaged_aside: bool = False) -> Stored:
    """What is stored, once it is known that the plan may add to it."""
    store.current()  # refuses a newer format
    stored = read(store, set_damaged_aside=set_damaged_aside)
    refuse_changes(plan, [(old, succeeded(rows)) for old, rows in stored], store.folder)
    return stored


def succeeded(rows: pa.Table) -> set[str]:
    """The methods with at least one row that did not fail."""
    return set(pc.unique(rows["method"].filter(rows["error"].is_null())).to_pylist())


def select(plan: Plan, points: pd.DataFrame, stored: Stored) -> Selection:
    tables = []
    versions: dict[str, list[str]] = {}
    for other, rows in stored:
        if agreed := plan.agrees_on(other):
            tables.append(rows.filter(pc.is_in(rows["method"], pa.array(agreed))))
            for name, version in other.versions.items():
                versions[name] = sorted({*versions.get(name, []), version})
    rows = stack(tables)
    point = points.index.get_indexer(rows["point"].to_numpy())
    replicate = rows["replicate"].to_numpy()
    method = pc.index_in(rows["method"], pa.array(list(plan.methods))).to_numpy()
    cells = (point * plan.replicates + replicate) * len(plan.methods) + method
    # Of a cell's rows, the oldest success wins, and otherwise the newest failure.
    age = np.arange(len(rows))
    rank = np.where(rows["error"].is_null().to_numpy(), age, 2 * len(rows) - age)
    asked = np.flatnonzero((point >= 0) & (replicate < plan.replicates))
    by_rank = asked[np.argsort(rank[asked], kind="stable")]
    cells, firsts = np.unique(cells[by_rank], return_index=True)
    return Selection(rows.take(by_rank[firsts]), cells, versions)


def results_of(plan: Plan, points: pd.DataFrame, stored: Stored, folder: Path) -> Results:
    rows, cells, versions = select(plan, points, stored)
    positions = cells // (plan.replicates * len(plan.methods))
    columns = {name: rows[name].to_pandas() for name in ("point", "replicate", "method")}
    if plan.common_random_numbers:
        columns["stream"] = stream_ids(points[plan.factors], plan.common_random_numbers)[positions]
    columns |= {name: points[name].array.take(positions) for name in points}
    measured = _values(rows, "number", "vector")
    metrics = [*plan.metrics, *(name for name in measured if name not in plan.metrics)]
    columns |= {name: measured.get(name, np.full(len(rows), np.nan)) for name in metrics}
    columns |= {n: v for n, v in _values(rows, "tuning", "choice").items() if n not in columns}
    columns |= {name: rows[name].to_pandas() for name in ("seconds", "warning", "error")}
    table = pd.DataFrame(columns).astype(dict.fromkeys(("method", "warning", "error"), "str"))
    failed = table["error"].notna().to_numpy()
    return Results(
        table=plan.description(points).on(table),
        factors=plan.factors,
        metrics=metrics,
        methods=list(plan.methods),
        seed=plan.seed,
        replicates=plan.replicates,
        versions={name: ", ".join(found) for name, found in versions.items()} or plan.versions,
        descriptions=plan.descriptions,
        folder=folder,
        missing=len(points) * plan.replicates * len(plan.methods) - len(table),
        tracebacks=rows["traceback"].filter(failed).to_pandas().set_axis(table.index[failed]),
    )


def _values(rows: pa.Table, *kinds: str) -> dict[str, pd.Series]:
    """The stored columns of these kinds, by name; a name stored under two kinds is one column."""
    found: dict[str, pd.Series] = {}
    for stored_name in sorted(rows.column_names):
        kind, _, name = stored_name.partition(":")
        if kind in kinds and rows[stored_name].null_count < len(rows):
            column = rows[stored_name].to_pandas()
            found[name] = column.astype(object).fillna(found[name]) if name in found else column
    return dict(sorted(found.items()))
