"""A refinement's part of a report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _simdoe.figures import panels
from _simdoe.names import CHOSEN
from _simdoe.words import listing, percent

if TYPE_CHECKING:
    from ...reporting.page import Report, Section
    from .refinement import Refinement


def add_section(found: Refinement, report: Report, heading: str) -> None:
    contrast = found.contrast
    first, second, doubt = map(percent, found.shares)
    quantity, wins = contrast.words(found.results)
    report.finding(
        f"By mean {quantity}, {contrast.first} is {wins} over {first} of the ranges and "
        f"{contrast.second} over {second}; {doubt} is undecided."
    )
    table = found.results.table
    datasets = table[table["method"] == contrast.first]
    chosen = datasets[CHOSEN].sum() if CHOSEN in datasets else 0
    way = "higher" if contrast.better(found.results) == "higher" else "lower"
    rule = f", where {way} is better" if wins == "better" else ", which has no declared direction"
    ranges = listing((f"{name} in {factor}" for name, factor in found._space.varying.items()), 20)
    section = report.section(heading)
    section.text(
        f"A Gaussian process was fitted to {contrast} in {quantity}{rule}. "
        f"The ranges are {ranges}. Of the {len(datasets):,} data sets, {chosen:,} were chosen for "
        "their results, and count in no mean over the design. The expected share of the ranges on "
        f"the wrong side of the estimated boundary is {percent(found.misplaced)}."
    )
    sample = found._surface.sample
    if lost := int(sample.tried.sum() - sample.counts.sum()):
        section.note(
            f"{lost:,} data sets lack a finite value for one method or both. The contrast is that "
            "of the others, and no winner is named where most are missing."
        )
    caption = "The share of the ranges that each method wins, by pointwise 95% intervals."
    section.table("boundary-shares", found.shares.reset_index(), caption)

    def draw(part: Section) -> None:
        (ax,) = panels(1, height=4.6, width=6.2)
        caption = (
            f"Where {contrast.first} or {contrast.second} has the {wins} mean {quantity}, "
            "with a pointwise 95% band. Points are shown whatever their values of the other ranges."
        )
        part.figure("boundary-map", found.plot(ax=ax), caption)

    section.later(draw)
