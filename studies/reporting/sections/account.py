"""The study in words: its size, the caveats on its findings, and a methods paragraph."""

from importlib.metadata import version

import pandas as pd

from _simdoe.description import Description
from _simdoe.weights import of_design
from _simdoe.words import counted, level, listing, span

from ...results import Results
from ..claims.record import PAIRS
from ..findings import Statement
from ..page import Report
from ..provenance import remarks
from .shared import say

_USED = {
    PAIRS: "Methods were compared by their differences on the "
    "same data sets, with t tests that allow for skewness.",
    ("bias", "coverage", "size", "power"): "Performance measures follow Morris, White and "
    "Crowther (2019), with Monte Carlo errors from influence values and Wilson's intervals for "
    "rates.",
    ("factor",): "The factors' effects were tested in an ANOVA meta-model, and their shares of the "
    "variance are ω².",
    ("ratio",): "A ratio was judged by the share of its two factors' effect on the mean that it "
    "loses.",
    ("missing",): "Missing values were left out, and a method was called better only if that "
    "would also hold with each of them replaced by the worst value seen.",
}


def design_of(table: pd.DataFrame, factors: list[str]) -> str:
    """The size and kind of the study, in a phrase."""
    datasets = counted(len(table[["point", "replicate"]].drop_duplicates()), "data set")
    sampled = [name for name in Description.of(table).sampled or () if name in factors]
    fixed = [name for name in factors if name not in sampled]
    place = counted(table["point"].nunique(), "design point" if sampled else "scenario")
    if sampled:
        place += (
            f" that sample {listing(sampled)}{f', crossed with {listing(fixed)}' if fixed else ''}"
        )
    elif fixed:
        place += f" that vary {listing(fixed)}"
    return f"{counted(table['method'].nunique(), 'method')} on {datasets}, in {place}"


def add_methods(
    report: Report, results: Results, factors: list[str], caveats: list[Statement]
) -> None:
    table, claims = of_design(results.table), report.claims
    sentences = [f"We ran {report.subtitle}.", f"We evaluated {listing(results.methods, most=50)}."]
    if factors:
        sentences.append(
            f"The design varied {'; '.join(f'{n} {_range(table[n])}' for n in factors)}."
        )
    if results.goal:
        sentences.append(f"Each point ran until {results.goal.rule}.")
    if results.description.stopped:
        sentences.append("Intervals for means were lengthened for the bias of stopping.")
    if (counts := results.counts).nunique() > 1:
        sentences.append(
            f"The points had {span(counts)} replicates, and counted equally in every mean."
        )
    sentences += [text for _, text in remarks(results).values()]
    if results.seed is not None:
        sentences.append(f"The seed was {results.seed}, and all methods saw the same data sets.")
    if failures := int(table["error"].count()) if "error" in table else 0:
        sentences.append(f"{counted(failures, 'fit')} failed.")
    sentences += [text for kinds, text in _USED.items() if claims["kind"].isin(kinds).any()]
    if claims["pvalue"].notna().any():
        sentences.append(
            "The tests about each metric or estimand share a family-wise error rate of 5%."
        )
    sentences.append(f"The analysis used simdoe {version('simdoe')}.")
    section = report.section("Methods paragraph")
    say(section, caveats, "caveat")
    if results.description.sampled is None and table["point"].nunique() > 1:
        section.note(
            "Nothing said whether the design points are a sample, so they were taken as fixed "
            "scenarios. If they stand for whole ranges, name those factors with the option sampled."
        )
    section.note("A draft to adapt for a paper. Add how the data were generated.")
    section.text(" ".join(sentences))


def _range(values: pd.Series) -> str:
    levels = values.dropna().drop_duplicates()
    if levels.dtype.kind not in "iuf":
        return f"over {listing(levels)}"
    if len(levels) <= 6:
        return f"over {listing(map(level, sorted(levels)))}"
    return f"from {level(levels.min())} to {level(levels.max())}"
