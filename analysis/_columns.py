"""Checks on the columns of a user's table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _simdoe.names import did_you_mean


def names(columns: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    return [columns] if isinstance(columns, str) else list(columns)


def require(table: pd.DataFrame, columns: str | Iterable[str]) -> None:
    """Raise a `ValueError`, with the nearest name, unless the table has every column."""
    present = [str(column) for column in table.columns]
    for column in names(columns):
        if column not in table.columns:
            mend = did_you_mean(column, present) or f"Its columns are {present}."
            raise ValueError(f"The table has no column {column!r}. {mend}")


def numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """A column as floats, with NaN for missing values; text and infinities are refused."""
    require(table, column)
    try:
        values = table[column].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column!r} must hold one number in each row: {error}") from None
    if np.isinf(values).any():
        row = table.index[np.isinf(values).argmax()]
        raise ValueError(f"Column {column!r} is infinite in row {row}. Drop or mend that row.")
    return values


def require_one_method(table: pd.DataFrame, factors: list[str]) -> None:
    """Refuse a long table, in which rows of different methods would pass for replicates."""
    if "method" in table and "method" not in factors and table["method"].nunique() > 1:
        raise ValueError(
            "The table mixes several methods. Pass one method's rows, or a table with one row for "
            "each data set, such as the contrasts."
        )
