"""A metric with several elements, such as one for each coefficient."""

import pandas as pd

from _simdoe.figures import color, legend, literal, marker, panels
from _simdoe.words import counted, listing

from ..claims.metrics import MOST_ELEMENTS
from ..claims.record import Subject
from ..findings import PAIRS
from ..page import Report, Section
from .shared import later, tabulate


def add_elements(report: Report, metric: str, subjects: list[Subject]) -> None:
    section = report.section(f"The elements of {metric}")
    ordered = sorted(subjects, key=_element)
    differing = [
        each.name for each in ordered if any(c.found and c.kind in PAIRS for c in each.claims)
    ]
    if differing:
        elements = counted(len(subjects), "element")
        section.text(f"Methods differ in {len(differing)} of the {elements}: {listing(differing)}.")
    section.text(
        f"{subjects[0].name} varies most over the design, and has the sections that follow. To "
        "choose another element, name it among the metrics."
    )
    if len(subjects) == MOST_ELEMENTS:
        section.note(f"Elements after the first {MOST_ELEMENTS} are not analysed.")
    later(
        section,
        "The elements' means",
        _add_means,
        metric,
        [each for each in ordered if not each.table.empty],
    )


def _element(subject: Subject) -> int:
    return int(subject.name.rpartition("[")[2][:-1])


def _add_means(section: Section, metric: str, subjects: list[Subject]) -> None:
    if not subjects:
        return
    means = pd.concat(
        {_element(each): each.means for each in subjects}, names=["element"]
    ).reset_index("element")
    means = means[["element", "method", "value", "mcse", "low", "high"]].rename(
        columns={"value": "mean"}
    )
    (ax,), order, handles = panels(1, height=3.2, width=8), subjects[0].description.methods, {}
    for method, part in means.groupby("method", sort=False):
        place = order.index(method)
        at = part["element"] + 0.6 * ((place + 0.5) / len(order) - 0.5)
        ax.vlines(at, part["low"], part["high"], color=color(place), lw=1)
        (handles[method],) = ax.plot(at, part["mean"], marker(place), ms=3.5, color=color(place))
    ax.set(xlabel="element", ylabel=literal(f"mean {metric}"))
    ax.locator_params(axis="x", integer=True)
    legend(ax, handles.values(), handles, loc="upper left", bbox_to_anchor=(1, 1))
    caption = f"The mean of each element of {metric} over the design, with 95% intervals."
    section.figure(f"{metric}-elements", ax, caption)
    tabulate(section, f"{metric}-elements", means.reset_index(drop=True), caption)
