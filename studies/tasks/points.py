"""A design point's identity: its values, never its position or its spelling."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _simdoe.names import CHOSEN

_SMALLEST_ID = 10**14  # 15 digits pass unharmed through R, Excel and a float


def identified(design: pd.DataFrame, labels: Collection[str] = ()) -> pd.DataFrame:
    """The design with floats at 12 digits, indexed by point id.

    The `labels` are no part of an id. They only put rows in order that are otherwise equal.
    """
    columns = {name: _plain(name, design[name].reset_index(drop=True)) for name in design.columns}
    points = pd.DataFrame(columns, index=range(len(design)))
    order = np.arange(len(points))
    if labels:
        # A point of the design comes before its chosen twin, and so keeps its id.
        names = sorted(labels, key=lambda name: (name == CHOSEN, name))
        order = np.lexsort([_spelled(points[name]) for name in names])
    keyed = points.iloc[order].drop(columns=list(labels))
    points.index = pd.Index(identities(keyed, keyed.columns)[np.argsort(order)], name="point")
    if not points.index.is_unique:
        raise ValueError("Two different points hash to one id. Change a value of either slightly.")
    return points


def ordered(points: pd.DataFrame) -> pd.DataFrame:
    """Points in the order of the results table: by value, then by id."""
    return points.sort_index().sort_values(list(points.columns), kind="stable")


def identities(points: pd.DataFrame, columns: Iterable[str]) -> NDArray[np.int64]:
    """Hash each row's values in `columns`, with its number among wholly equal rows."""
    cells = {name: _spelled(points[name]) for name in sorted(points.columns)}
    kept = [name in set(columns) for name in cells]
    seen: Counter[tuple[str, ...]] = Counter()
    ids = np.empty(len(points), dtype=np.int64)
    rows = zip(*cells.values(), strict=True) if cells else [()] * len(points)
    for position, row in enumerate(rows):
        values = ",".join([cell for cell, keep in zip(row, kept, strict=True) if keep])
        digest = hashlib.sha256(f"{{{values}}}#{seen[row]}".encode()).digest()
        ids[position] = _SMALLEST_ID + int.from_bytes(digest[:8], "big") % (9 * _SMALLEST_ID)
        seen[row] += 1
    return ids


def stream_ids(points: pd.DataFrame, shared: Collection[str]) -> NDArray[np.int64]:
    """Each point's stream: its own id, or one hashed without the `shared` factors."""
    if not shared:
        return points.index.to_numpy()
    streams = identities(points, [name for name in points if name not in shared])
    # Equal rows are sorted by id, so their order is not the one that numbered them.
    return streams[pd.Index(identities(points, points.columns)).get_indexer(points.index)]


def _plain(name: str, column: pd.Series) -> pd.Series:
    """One column as numbers, booleans or text; an order of text levels is kept."""
    if column.isna().any():
        raise ValueError(
            f"Factor {name!r} is missing (NaN) in row {column.isna().argmax()} of the design. "
            "Give it a value or drop the row."
        )
    kind = pd.api.types.infer_dtype(np.asarray(column))
    if kind == "string":
        return column if column.dtype == "category" else column.astype("str")
    if (
        kind == "integer"
        and not -(2**63) <= np.asarray(column).min() <= np.asarray(column).max() < 2**63
    ):
        raise ValueError(f"Factor {name!r} has integers beyond 64 bits. Write them as floats.")
    if kind in ("boolean", "integer"):
        return column.astype(bool if kind == "boolean" else np.int64)
    if kind in ("floating", "mixed-integer-float"):
        values, positions = np.unique(column.to_numpy(dtype=float), return_inverse=True)
        return pd.Series(np.array([_rounded(value) for value in values.tolist()])[positions])
    raise ValueError(
        f"Factor {name!r} holds {kind} values, but a factor is all numbers, all text or all "
        "booleans. Name the levels with text, and look up their meaning inside simulate."
    )


def _rounded(value: float) -> float:
    # Through 15 digits first, so that a value and R's printing of it round the same way.
    return value if value.is_integer() else float(f"{float(f'{value:.15g}'):.12g}")


def _spelled(column: pd.Series) -> list[str]:
    """Each cell as `"name":value` in JSON, with 100.0 spelled as 100."""
    positions, levels = pd.factorize(column)
    label = json.dumps(column.name)
    texts = [f"{label}:{_json(level)}" for level in levels.tolist()]
    return [texts[position] for position in positions.tolist()]


def _json(value: float | str) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return json.dumps(value)
