"""The one reader of tables, for designs and results alike."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from _simdoe.names import names

from .grids import HEAD_ROWS, delimited_grid, sheet_grid
from .values import is_number, is_word, label, typed

_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_TOTALS = r"(?i:(?:grand )?totals?|sum|mean|average|overall):?"


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Iterable[str] = (),
    text: Iterable[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read a table from CSV, TSV, Parquet or a workbook, with every digit of its numbers.

    The separator and the decimal mark are found from the content. Titles above the header, empty
    rows, repeated headers and R's row numbers are dropped. Columns `name[1]`, `name[2]`, ...
    become one column of vectors. Where a file has two readings, a `ValueError` names the cell.

    `columns` are the names that the caller will use: they are matched whatever their letter
    case, and doubtful cells in other columns are then left as text. `text` names columns to
    keep as text. `decimal` ("." or ",") and `sheet` settle what the file leaves open.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "design.csv").write_text('"";"N";"rho"\\n"1";100;0,25\\n"2";200;0,5')
    ...     read_table(Path(folder, "design.csv"), columns=["n", "rho"])
         n   rho
    0  100  0.25
    1  200  0.50
    """
    path, columns, text = Path(path), names(columns), names(text)
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in PARQUET:
            table = pd.read_parquet(path)
            table = table.reset_index(drop=table.index.names == [None])
            return _vectors_gathered(respelt(table, columns), columns)
        if suffix in _WORKBOOKS:
            separator = ""
            grid = sheet_grid(path, sheet, lambda grid: _mentions(grid, columns))
        elif suffix in _DELIMITED:
            grid, separator = delimited_grid(path, encoding)
        else:
            known = ", ".join(_DELIMITED + PARQUET + _WORKBOOKS)
            raise ValueError(f"Its name doesn't tell its format. It should end in one of {known}.")
        table = respelt(_under_header(grid), columns + text)
        checked = set(columns or table.columns)
        table = typed(table, separator=separator, decimal=decimal, text=set(text), checked=checked)
        return _vectors_gathered(table.reset_index(drop=True), columns)
    except ValueError as error:
        raise ValueError(f"Can't read {path}. {error}") from None


def folded(name: object) -> str:
    """A name without its letter case."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def respelt(table: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    """Spell columns as `wanted` does, where only the letter case differs."""
    renamed: dict[str, str] = {}
    for name in wanted:
        if name not in table.columns:
            alike = [c for c in table.columns if folded(c) == folded(name) and c not in wanted]
            if len(alike) > 1:
                raise ValueError(f"{name!r} could be any of the columns {alike}. Spell it as one.")
            for column in alike:
                renamed.setdefault(column, name)
    return table.rename(columns=renamed)


def _mentions(grid: pd.DataFrame, columns: list[str]) -> bool:
    """Whether some row near the top could be a header with two of the columns."""
    wanted = set(map(folded, columns))
    rows = grid.head(HEAD_ROWS).to_numpy()
    return any(len(wanted.intersection(map(folded, row))) > 1 for row in rows)


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    if grid.empty:
        raise ValueError("It is empty.")
    row = _header_row(grid.head(HEAD_ROWS))
    header, body = grid.loc[row], grid.loc[row + 1 :]
    # Files that were joined end to end repeat their header.
    column = header.last_valid_index()
    again = body[body[column] == header[column]]
    if len(again):
        body = body.drop(again.index[(again.fillna("") == header.fillna("")).all(axis=1)])
    if body.empty:
        raise ValueError("It has a header but no rows of data.")

    named = {}
    for position, name in header.items():
        cells = body[position]
        if pd.notna(name):
            named[position] = " ".join(label(name).split())
        elif position == grid.columns[0]:
            if not cells.dropna().str.fullmatch(r"[0-9]+(\.[0-9]+)?").all():
                named[position] = "row"
        elif cells.notna().any():
            raise ValueError(
                f"Column {position + 1} has a value in row {cells.first_valid_index()} but no name "
                f"in the header, row {row}. Name the column or remove it."
            )
    table = body[list(named)].set_axis(list(named.values()), axis=1)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise ValueError(
            f"The header, row {row}, has {name!r} twice. Give each column its own name, in one row."
        )
    _check_ends(table)
    return table


def _header_row(head: pd.DataFrame) -> int:
    """The first row that is as full as any row without numbers; titles are less full."""
    numbers = is_number(pd.Series(head.to_numpy().ravel(), dtype="str")).to_numpy()
    wordy = ~numbers.reshape(head.shape).any(axis=1)
    # The first column doesn't count, as R leaves the name of its row names empty.
    filled = head.iloc[:, 1:].notna().sum(axis=1)
    row = int((filled >= max(filled[wordy], default=0)).idxmax())
    if is_number(head.loc[row].dropna()).iloc[0]:
        raise ValueError(f"Row {row} has numbers where the columns' names should be. Add a header.")
    return row


def _check_ends(table: pd.DataFrame) -> None:
    """Refuse a row of units under the header, and a total or a note under the data."""
    if len(table) < 3 or table.shape[1] < 2:
        return
    first, last = table.iloc[0], table.iloc[-1]
    inner = table.iloc[1:-1].head(HEAD_ROWS)
    if not is_number(first).any():
        units = first.index[is_word(first) if is_word(first).any() else first.notna()]
        if sum(is_number(inner[name].dropna()).mean() == 1 for name in units) > 1:
            raise ValueError(
                f"Row {first.name} has text above columns of numbers, like units or a second "
                "header. Keep one row of names."
            )
    gaps = (last.isna() & inner.notna().all()).sum()
    words = last[is_word(last)]
    is_new = any((table[name] == word).sum() == 1 for name, word in words.items())
    is_total = gaps and words.str.fullmatch(_TOTALS).any()
    if is_new and (is_total or (gaps > 1 and last.count() == 1)):
        raise ValueError(f"Row {last.name}, {words.iloc[0]!r}, is a total or a note. Remove it.")


def _vectors_gathered(table: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    groups = defaultdict(list)
    for column in table.columns:
        if element := re.fullmatch(r"(.+)\[[0-9]+\]", str(column)):
            groups[element[1]].append(column)
    for name, found in groups.items():
        parts = [f"{name}[{j + 1}]" for j in range(len(found))]
        numeric = all(table[part].dtype.kind in "iuf" for part in found)
        if name in table or set(parts) != set(found) or set(parts) & set(wanted) or not numeric:
            continue
        matrix = table[parts].to_numpy(dtype=float)
        # Shorter vectors were padded at the end.
        lengths = (~np.isnan(matrix) * np.arange(1, len(parts) + 1)).max(axis=1)
        cells = [row[:n] if n else None for row, n in zip(matrix, lengths, strict=True)]
        table = table.drop(columns=found[1:]).rename(columns={found[0]: name})
        table[name] = pd.Series(cells, dtype=object)
    return respelt(table, wanted)
