"""The study in words: its size, the caveats on its findings, and a methods paragraph."""

from importlib.metadata import version

import pandas as pd

from ...reading.outside import PAIRED_BY_ORDER
from ...results import Results
from ..formats import counted, listing, number
from .draft import Draft, datasets_of, is_grid


def design_of(table: pd.DataFrame, factors: list[str]) -> str:
    """The size and kind of the study, in a phrase."""
    datasets = datasets_of(table, factors)
    points = counted(datasets["point"].nunique(), "design point")
    kind = " in a full factorial" if len(factors) > 1 and is_grid(datasets, factors) else ""
    over = f"{kind} over {listing(factors)}" if factors else ""
    methods = counted(table["method"].nunique(), "method")
    return f"{methods} on {counted(len(datasets), 'data set')}, at {points}{over}"


def add_caveats(draft: Draft, results: Results, factors: list[str]) -> None:
    table = results.table
    if len(results.methods) > 1 and PAIRED_BY_ORDER in results.descriptions.values():
        draft.report.finding(
            "The table has no column of replicates, so each method's first row at a point was "
            "taken to be from the same data set, and so on. If that is not so, name the column."
        )
    if draft.undirected:
        draft.report.finding(
            f"It was not said whether lower or higher is better for {listing(draft.undirected)}, "
            "so no method is called better there. To say it, use the option lower-is-better or "
            "higher-is-better."
        )
    if lacking := [name for name in factors if table[name].hasnans]:
        rows = counted(int(table[lacking].isna().any(axis=1).sum()), "row")
        draft.report.finding(
            f"A value of {listing(lacking)} is missing in {rows}, which the means include but the "
            "analyses of factors leave out."
        )


def add_methods(draft: Draft, results: Results, factors: list[str]) -> None:
    table = results.table
    sentences = [f"We ran {design_of(table, factors)}."]
    sentences.append(f"We evaluated {listing(results.methods, most=50)}.")
    if factors:
        ranges = [f"{name} {_range(table[name])}" for name in factors]
        sentences.append(f"The design varied {'; '.join(ranges)}.")
    if results.seed is not None:
        sentences.append(f"The seed was {results.seed}, and all methods saw the same data sets.")
    if failures := int(results.summary()["failures"].sum()):
        sentences.append(f"We left out {counted(failures, 'failed fit')}.")
    sentences += [*draft.methods, f"The analysis used simdoe {version('simdoe')}."]
    section = draft.report.section("Methods paragraph")
    section.note("A draft to adapt for a paper. Add how the data were generated.")
    section.text(" ".join(sentences))


def _range(values: pd.Series) -> str:
    levels = values.dropna().drop_duplicates()
    if levels.dtype.kind not in "iuf":
        return f"over {listing(levels)}"
    if len(levels) <= 6:
        return f"over {listing(number(level, 6) for level in sorted(levels))}"
    return f"from {number(levels.min())} to {number(levels.max())}"
