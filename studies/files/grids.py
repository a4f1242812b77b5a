"""A file as a grid of text cells: null where empty, and indexed by the file's row numbers."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .values import EITHER_MARK, is_number

HEAD_ROWS = 60
# A tie goes to the earlier one, since decimal commas can pass for separators.
_SEPARATORS = ("\t", ";", ",", "|")


def delimited_grid(path: Path, encoding: str) -> tuple[pd.DataFrame, str]:
    """The cells of a text file, and its separator."""
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as file:
            text = file.read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"It can't be read as text ({error}). Save it as 'CSV UTF-8', or name its encoding."
        ) from None
    try:
        separator, width = _layout(text)
        head = list(itertools.islice(_rows(text, separator), HEAD_ROWS))
        if f'{separator} "' in text[:100_000]:  # Arrow takes a quote after a space for text
            text = _requoted(text, separator)
    except csv.Error as error:
        raise ValueError(f"It isn't a table of separated values: {error}.") from None

    # Titles may be shorter or longer than the table's rows, which Arrow won't have.
    start = next((row for row, cells in enumerate(head) if len(cells) == width), 0)
    body = _body(text, separator, width, start)
    if start and is_number(pd.Series(head[start], dtype="str")).any():  # the header is above
        if len(head[start - 1]) == width - 1 and _has_row_names(text, start):
            head[start - 1].insert(0, "")
        above = [dict(enumerate(cells)) for cells in head[:start]]
        body = pd.concat([pd.DataFrame(above, index=range(1, start + 1), dtype="str"), body])
    return _trimmed(body), separator


def _rows(text: str, separator: str) -> Any:
    lines = (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _layout(text: str) -> tuple[str, int]:
    """The separator under which most rows have one width, and that width."""
    best, most = (",", 1), 0
    for separator in _SEPARATORS:
        rows = itertools.islice(_rows(text[:1_000_000], separator), HEAD_ROWS)
        try:
            widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
        except csv.Error:  # under a wrong separator, a wide table's row is one overlong cell
            continue
        count, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 1))
        if count > most and 2 * count >= widths[1]:
            best, most = (separator, width), count
    return best


def _requoted(text: str, separator: str) -> str:
    again = io.StringIO()
    csv.writer(again, delimiter=separator, lineterminator="\n").writerows(_rows(text, separator))
    return again.getvalue()


def _has_row_names(text: str, start: int) -> bool:
    """R's write.table starts each row with a quoted name that has no place in the header."""
    return all(line.startswith('"') for line in text[:100_000].split("\n")[start - 1 : start + 1])


def _body(text: str, separator: str, width: int, start: int) -> pd.DataFrame:
    skipped, misfits = [], []

    def on_misfit(row: Any) -> str:
        skipped.append(row.number)
        if row.number > start and row.text.strip(f'{separator}" \t'):
            misfits.append(row)
            return "error"
        return "skip"

    names = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader((text if text.endswith("\n") else text + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_misfit,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=["NA"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid:
        if not misfits:
            raise
        row = misfits[0]
        raise ValueError(
            f"Row {row.number} has {row.actual_columns} fields where the others have {width}: "
            f"{row.text[:80]!r}. Remove it if it is a note or is cut short, and quote values "
            f"that contain {separator!r}."
        ) from None
    numbers = np.delete(np.arange(len(table) + len(skipped) + 1), [0, *skipped])
    grid = table.to_pandas().set_axis(range(width), axis=1).set_axis(numbers)
    return grid.loc[start + 1 :]


def sheet_grid(path: Path, sheet: str | None, fits: Callable[[pd.DataFrame], bool]) -> pd.DataFrame:
    """The cells of the named sheet, or of the only one that has a table, or that `fits`."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"It has no sheet {sheet!r}, only {book.sheet_names}.")
        visible = [
            about.name
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
        ]
        names = visible if sheet is None else [sheet]
        merges = path.suffix.lower() != ".ods"
        sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
        grids = {found.name: _sheet_cells(found) for found in sheets}
    except CalamineError as error:
        raise ValueError(f"It can't be read as a workbook: {error}.") from None
    grids = {name: grid for name, grid in grids.items() if not grid.empty}
    tables = {name: grid for name, grid in grids.items() if min(grid.shape) > 1} or grids
    fitting = {name: grid for name, grid in tables.items() if fits(grid)} or tables
    if len(fitting) > 1:
        raise ValueError(f"It has the sheets {list(fitting)}. Name the sheet to read.")
    return next(iter(fitting.values()), pd.DataFrame())


def _sheet_cells(sheet: Any) -> pd.DataFrame:
    cells = sheet.to_python(skip_empty_area=False)
    # A cell merged downward holds its value for every row, as a merged factor level does.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = cells[top][left]
    text = [[_cell_text(value) for value in row] for row in cells]
    return _trimmed(pd.DataFrame(text, index=range(1, len(text) + 1), dtype="str"))


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A further zero keeps a cell's 1.234 from being taken for a thousand and more.
    return f"{text}0" if text[-4:-3] == "." and re.fullmatch(EITHER_MARK, text) else text


def _trimmed(grid: pd.DataFrame) -> pd.DataFrame:
    """Without spaces around cells, and without empty rows and columns."""
    columns, filled = {}, np.zeros(len(grid), dtype=bool)
    for name, values in grid.items():
        cells = pc.utf8_trim_whitespace(pa.array(values, pa.large_string(), from_pandas=True))
        present = np.asarray(pc.binary_length(cells).fill_null(0)) > 0
        if present.any():
            columns[name] = pd.array(
                cells if present.all() else pc.if_else(present, cells, None), "str"
            )
            filled |= present
    grid = pd.DataFrame(columns, index=grid.index)
    return grid if filled.all() else grid[filled]
